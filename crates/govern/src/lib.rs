//! Holds statements to the server's limits.

mod memory;

pub use memory::{MemoryGuard, MemorySize, parse_bytes};
