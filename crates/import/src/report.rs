//! What an import tells its user.

/// What an import did.
pub struct Report {
    pub summary: String,
    /// Whatever was skipped, changed or assumed.
    pub notes: Vec<String>,
}

/// The client library's error without the Rust syntax that it prints around it.
pub(crate) fn client_error(error: mysql::Error) -> anyhow::Error {
    match error {
        mysql::Error::MySqlError(error) => {
            anyhow::anyhow!("{} (error {})", error.message, error.code)
        }
        mysql::Error::IoError(error) => error.into(),
        mysql::Error::CodecError(error) => error.into(),
        mysql::Error::DriverError(error) => error.into(),
        other => other.into(),
    }
}

/// The start of a text, in quotes, for a message.
pub(crate) fn excerpt(text: &str) -> String {
    let kept = text.floor_char_boundary(60);
    format!("{:?}{}", &text[..kept], if kept < text.len() { "..." } else { "" })
}

/// `1 row`, `2 rows`
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
