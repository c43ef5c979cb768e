//! What a session keeps from one statement to the next. Each part reserves the memory that it holds.

pub(crate) mod memory;
pub(crate) mod named_locks;
pub(crate) mod plan_cache;
pub(crate) mod prepared;
pub(crate) mod previous;
pub(crate) mod table_locks;
pub(crate) mod transaction;
