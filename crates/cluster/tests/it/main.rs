//! The store, on the MongoDB that `cargo xtask cluster up` starts.

mod on_cluster;
mod relay;
