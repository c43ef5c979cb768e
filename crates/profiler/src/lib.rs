#![doc = include_str!("../README.md")]
// Where there is no sampler, nothing makes samples.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod collector;
mod drain;
mod error;
mod flamegraph;
mod label;
mod pprof;
mod profile;
mod profiler;
mod recent;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "sampler/unavailable.rs"
)]
mod sampler;
mod symbols;

pub use error::Unavailable;
pub use label::{defer_label, set_label};
pub use profile::{Labels, Profile, Stack};
pub use profiler::{Options, Profiler, Subscription, ThreadGuard};

/// The data behind every lock here is valid between any two statements, so poison means nothing.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
