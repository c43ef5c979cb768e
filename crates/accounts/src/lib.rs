//! Users, roles, passwords and privileges. `docs/accounts.md` is the manual.
//!
//! [`Accounts`] holds them all, and changes them one whole statement at a time. A login gives a
//! session its [`Rights`], which answer every question about a privilege without a lock, and are
//! worked out again after any change.

mod account;
mod accounts;
mod change;
mod errors;
mod grants;
mod login;
mod password;
mod pattern;
mod rights;
mod root;
mod sha_crypt;
mod show;
mod socket_owner;
mod stored;
mod tables;

pub use accounts::Accounts;
pub use change::Caller;
pub use login::{Origin, Prover};
pub use password::Plugin;
pub use rights::Rights;
pub use root::may_be_open_root;
pub use show::show_privileges;
pub use socket_owner::socket_owner;
