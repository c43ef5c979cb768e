//! Follows connections and their statements, and passes what they cost to [`keep`](crate::keep).

pub(crate) mod activity;
mod background;
pub(crate) mod collector;
pub(crate) mod connection;
pub(crate) mod handle;
mod pending;
pub(crate) mod progress;
pub(crate) mod recorder;
pub(crate) mod registry;
