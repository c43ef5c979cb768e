//! The status port: the dashboard, profiles, metrics and health over HTTP. `docs/status-port.md`
//! lists its routes.
//!
//! One thread serves every request. Whatever takes long, as rendering a profile does, runs on a
//! small pool beside it.

mod connections;
mod dashboard;
mod database;
mod guard;
mod http_error;
mod login;
mod metrics;
mod places;
mod profiles;
mod routes;
mod server;
mod state;

pub use database::Database;
pub use server::{Serving, StatusOptions, StatusServer};
