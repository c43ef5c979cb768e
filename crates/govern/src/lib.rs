//! Holds statements to the server's limits.

mod groups;
mod memory;

pub use groups::{Governor, GroupUsage, Member, Oversight, Pattern, group_in_use};
pub use memory::{MemoryGuard, MemorySize};
