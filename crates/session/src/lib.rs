//! Runs statements. A [`Server`] holds what all connections share, and a [`Session`] is one
//! connection's state. Neither knows of sockets: results go to a
//! [`ResultSink`](reckon_types::ResultSink).

mod access;
mod analyze;
mod auto_analyze;
mod cluster;
mod cluster_tables;
mod ddl;
mod detached;
mod dispatch;
mod environment;
mod errors;
mod follower;
mod held_rows;
mod hints;
mod load;
mod lock_waits;
mod maintenance;
mod memory;
mod named_locks;
mod on_behalf;
mod plan_cache;
mod planned;
mod prepared;
mod previous;
mod regions;
mod resources;
mod savepoints;
mod server;
mod session;
mod set;
mod show;
mod statement;
mod table_locks;
mod transaction;
mod variables;

pub use cluster::ClusterOptions;
pub use held_rows::HeldRows;
pub use server::{Server, ServerOptions, VERSION, stored_memory_limit};
pub use session::{Client, Session};
pub use variables::variable_reference;
