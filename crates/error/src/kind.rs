//! What an error means to the server itself.

use serde::{Deserialize, Serialize};

/// Code that reacts to an error asks for its kind, never for its number or its message. Those are
/// for clients: unrelated errors share numbers, and a user may raise any number and text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// It fails the statement, and nothing reacts to it.
    Other,
    /// The whole transaction must be rolled back: it met a deadlock, or lost its locks.
    Aborted,
    LockWaitTimeout,
    PeerUnreachable,
    /// A row breaks a key or a constraint. `IGNORE` skips it.
    Violation,
    /// The object to be created is there already.
    Exists,
    /// There is no such object.
    Missing,
    UnknownFunction {
        name: String,
    },
    /// The account lacks a privilege.
    Denied,
    /// Stored bytes do not decode.
    Damaged,
    /// A string does not fit its column.
    TooLong,
    /// A JSON value cannot be read as the type that is asked for.
    InvalidCast,
}
