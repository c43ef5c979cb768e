//! The operators that reach storage.

mod lock_rows;
mod look_up;
mod point_get;
mod reader;

pub(crate) use lock_rows::LockRows;
pub(crate) use look_up::LookUp;
pub(crate) use point_get::PointGet;
pub(crate) use reader::Reader;
