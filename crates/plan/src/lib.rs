//! Turns a statement into an immutable, parameterised [`Plan`].
//!
//! Binding resolves names and types into a logical tree, whose expressions name columns by ids that
//! are unique in the statement. Rewriting turns subqueries into joins and moves filters down.
//! Optimizing orders the joins, picks each table's access path, pushes what it can to the
//! coprocessor, drops unused columns, and turns ids into positions.

mod access;
mod bind;
mod columns;
mod describe;
mod environment;
mod errors;
mod listed;
mod logical;
mod nested;
mod optimize;
mod physical;
mod rewrite;
mod write;

pub use access::KeyAccess;
pub use bind::{Binder, invalid_view};
pub use describe::Description;
pub use environment::{Environment, Need, Purpose, Settings};
pub use listed::{ListedRows, ListedValue};
pub use physical::{
    Action, Answer, AnyTest, CommonTable, Join, JoinMethod, LookUp, Node, Operation, Plan,
    PointGet, Reader, Recursion, RowLock, Stage, Subquery, TableUse,
};
pub use write::{
    Assignments, Chosen, Field, FileRows, Insert, InsertRows, OnDuplicate, Write, WriteKind,
};
