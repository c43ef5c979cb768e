//! The ordered key-value boundary.
//!
//! A store may be a network round trip away. So callers read a [`Snapshot`] in batches and ranges,
//! and hand a [`Store`] one atomic [`WriteBatch`] with its preconditions, or a larger commit in
//! [`Parts`]. No engine type crosses the boundary.
//!
//! [`EmbeddedStore`] keeps the data in a local folder, and [`MemoryStore`] is the reference model.
//! Every store must pass [`conformance`].

mod batch;
mod boundary;
pub mod conformance;
mod coordinator;
mod counter;
mod direction;
mod embedded;
mod entries;
mod errors;
mod health;
mod key;
mod memory;
mod pages;
mod parts;
mod sort;

pub use batch::{MAX_KEY_BYTES, MAX_VALUE_BYTES, Write, WriteBatch};
pub use boundary::{CommitError, Limits, ReadLimit, Scanned, Snapshot, Store, Version};
pub use coordinator::{ChangeLock, Coordinator, SingleNode, Term};
pub use counter::{Counter, CounterStep};
pub use direction::Direction;
pub use embedded::{EmbeddedOptions, EmbeddedStore, StoppedStore, write_backup};
pub use entries::Entries;
pub use health::{FileUse, Health};
pub use key::{Key, KeyRange};
pub use memory::MemoryStore;
pub use pages::for_each_page;
pub use parts::{LARGEST_PART, Parts};
