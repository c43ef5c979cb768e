//! Errors and warnings that carry MySQL's numbers.
//!
//! Each crate declares the errors that it raises with [`sql_errors!`], so an error gets its MySQL
//! identity and its [`Kind`] in one place, and reaches the client unchanged.

mod kind;

use std::borrow::Cow;
use std::fmt;

use reckon_meter::{Interrupt, OverLimit};
use serde::{Deserialize, Serialize};

pub use crate::kind::Kind;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error as a client sees it. One pointer wide, so that `Result` stays cheap on hot paths.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error(Box<Identity>);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Identity {
    kind: Kind,
    code: u16,
    sql_state: Cow<'static, str>,
    message: String,
}

/// MySQL's limit. It also keeps a huge literal from being echoed back whole.
const MAX_MESSAGE_BYTES: usize = 512;

impl Error {
    /// Whatever its number, the server gives it no meaning. Prefer a constructor declared with
    /// [`sql_errors!`].
    #[cold]
    pub fn new(code: u16, sql_state: &'static str, message: String) -> Self {
        Self::of_kind(Kind::Other, code, sql_state, message)
    }

    /// For [`sql_errors!`].
    #[cold]
    pub fn of_kind(kind: Kind, code: u16, sql_state: &'static str, mut message: String) -> Self {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        message.shrink_to_fit();
        Self(Box::new(Identity { kind, code, sql_state: sql_state.into(), message }))
    }

    /// The same error in other words.
    #[cold]
    pub fn reworded(&self, message: String) -> Self {
        let mut error = Self::of_kind(self.kind().clone(), self.code(), "", message);
        error.0.sql_state.clone_from(&self.0.sql_state);
        error
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.0.kind == kind
    }

    /// For the client. The server decides by the [`kind`](Self::kind).
    pub fn code(&self) -> u16 {
        self.0.code
    }

    pub fn sql_state(&self) -> &str {
        &self.0.sql_state
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ERROR {} ({}): {}", self.code(), self.sql_state(), self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// How `SHOW WARNINGS` grades a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    Note,
    Warning,
    Error,
}

/// Declares error constructors. Every argument is anything that can be displayed.
///
/// An error that the server reacts to names its [`Kind`] after `as`, with the arguments that are that
/// kind's fields.
///
/// ```
/// reckon_error::sql_errors! {
///     pub unknown_column(name, clause) = 1054, "42S22", "Unknown column '{name}' in '{clause}'";
///     pub unknown_function(name) as UnknownFunction { name } = 1305, "42000", "No function {name}";
/// }
/// let error = unknown_column("x", "field list");
/// assert_eq!(error.to_string(), "ERROR 1054 (42S22): Unknown column 'x' in 'field list'");
/// assert!(unknown_function("f").is(reckon_error::Kind::UnknownFunction { name: "f".into() }));
/// ```
#[macro_export]
macro_rules! sql_errors {
    (@kind) => { $crate::Kind::Other };
    (@kind $kind:ident $($field:ident)*) => { $crate::Kind::$kind { $($field: $field.to_string()),* } };
    ($(
        $(#[$attribute:meta])*
        $visibility:vis $name:ident($($argument:ident),*) $(as $kind:ident $({ $($field:ident),* })?)?
            = $code:literal, $state:literal, $text:literal;
    )*) => {$(
        $(#[$attribute])*
        #[cold]
        $visibility fn $name($($argument: impl ::std::fmt::Display),*) -> $crate::Error {
            let kind = $crate::sql_errors!(@kind $($kind $($($field)*)?)?);
            $crate::Error::of_kind(kind, $code, $state, format!($text $(, $argument = $argument)*))
        }
    )*};
}

sql_errors! {
    /// For whatever would change a result or a guarantee and is not implemented.
    pub unsupported(feature) = 1235, "42000", "This version of ReckonDB doesn't yet support '{feature}'";
    /// A broken invariant: a fault of the server, never of its input.
    pub internal(reason) = 1815, "HY000", "Internal error: {reason}";
    /// Stored bytes that do not decode.
    pub corrupt(what) as Damaged = 1877, "HY000", "Stored data is damaged: {what}";
    pub wrong_arguments(function) = 1210, "HY000", "Incorrect arguments to {function}";
    killed() = 1317, "70100", "Query execution was interrupted";
    timed_out() = 3024, "HY000", "Query execution was interrupted, maximum statement execution time exceeded";
    out_of_memory() = 8175, "HY000", "The statement was cancelled for its use of memory";
    connection_holds_too_much(bytes, limit) = 8175, "HY000",
        "The connection would keep {bytes} bytes of memory in its variables, prepared statements, cursors, savepoints, locks and temporary tables. It may keep {limit}: tidb_mem_quota_query, or about half of tidb_server_memory_limit if that is less";
    server_out_of_memory() = 8176, "HY000", "The statement was cancelled as the largest when the server reached tidb_server_memory_limit";
}

/// The error with which a cancelled statement ends. Its session may say more.
impl From<Interrupt> for Error {
    fn from(interrupt: Interrupt) -> Self {
        match interrupt {
            Interrupt::Killed => killed(),
            Interrupt::TimedOut => timed_out(),
            Interrupt::OverQuota => out_of_memory(),
            Interrupt::OverServerQuota => server_out_of_memory(),
        }
    }
}

impl From<OverLimit> for Error {
    fn from(over: OverLimit) -> Self {
        connection_holds_too_much(over.wanted_bytes, over.limit_bytes)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_message_is_cut_between_characters() {
        let error = super::corrupt("€".repeat(1000));
        assert!((510..=512).contains(&error.message().len()));
        assert!(error.message().ends_with('€'));
    }
}
