#![cfg(target_os = "linux")]

mod churn;
mod lifecycle;
mod sampling;

use std::hint::black_box;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reckon_profiler::{Options, Profile, Profiler, Stack};

/// A process has one profiler, so the tests take turns.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Samples as fast as any kernel will, and resolves a label to its number.
fn start(sample_unregistered_threads: bool) -> Arc<Profiler> {
    let profiler =
        Profiler::start(Options { frequency_hz: 1000, sample_unregistered_threads }).unwrap();
    profiler.set_resolver(|label| Some(vec![("id", label.to_string())]));
    profiler
}

#[allow(unsafe_code)]
fn thread_cpu() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Uses this much CPU, partly in libc and the kernel.
#[inline(never)]
fn burn(milliseconds: u64) {
    let end = thread_cpu() + Duration::from_millis(milliseconds);
    while thread_cpu() < end {
        for size in 0..5000 {
            black_box(vec![1u8; size]);
        }
    }
}

fn calls(stack: &Stack, function: &str) -> bool {
    stack.functions.iter().any(|name| name.ends_with(function))
}

fn samples_labelled(profile: &Profile, id: Option<&str>) -> u64 {
    let mut profile = profile.clone();
    profile.retain(|labels| labels.get("id") == id);
    profile.samples()
}
