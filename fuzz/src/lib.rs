//! What reads untrusted bytes. In each module `run` must not panic on any input, and tells whether
//! the input was accepted; `seeds` gives valid inputs to start from.
//!
//! The server's tests include these files too, and feed them mangled seeds.

pub mod json;
pub mod packets;
pub mod rows;
pub mod sql;

use std::fs;
use std::path::Path;

/// Puts the seeds where `cargo fuzz run` looks for its corpus.
pub fn plant(target: &str, seeds: Vec<Vec<u8>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}
