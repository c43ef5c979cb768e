//! The server's errors, as the command line prints them.

use anyhow::anyhow;

/// An operator has no use for the number that a client would get.
pub(crate) fn without_number(error: reckon_error::Error) -> anyhow::Error {
    anyhow!("{}", error.message())
}
