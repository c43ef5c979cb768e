//! What went wrong in a conversion.

use reckon_error::{Error, Level};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub error: Error,
    /// A note stays a note in strict mode, and an error is one in every mode.
    pub level: Level,
}

impl Problem {
    pub(super) fn warning(error: Error) -> Option<Self> {
        Some(Self { error, level: Level::Warning })
    }

    pub(super) fn note(error: Error) -> Option<Self> {
        Some(Self { error, level: Level::Note })
    }
}

/// As much of a value as a message shows.
pub(super) fn excerpt(text: &[u8]) -> String {
    const MAX_CHARS: usize = 128;
    String::from_utf8_lossy(&text[..text.len().min(4 * MAX_CHARS)])
        .chars()
        .take(MAX_CHARS)
        .collect()
}
