//! The server's log, which also gets the warnings and errors of libraries that use the `log` crate.

use log::{Level, Metadata, Record};
use tracing::level_filters::LevelFilter;

pub(crate) fn start(level: LevelFilter) {
    tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    if log::set_logger(&Libraries).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

struct Libraries;

impl log::Log for Libraries {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record) {
        let (library, message) = (record.target(), record.args());
        match record.level() {
            // These are about a client's handshake, so anyone could fill the log with them.
            _ if library.starts_with("rustls") => tracing::debug!(library, "{message}"),
            Level::Error => tracing::error!(library, "{message}"),
            Level::Warn => tracing::warn!(library, "{message}"),
            _ => {}
        }
    }

    fn flush(&self) {}
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use log::Log;

    use super::*;

    #[test]
    fn a_librarys_warnings_and_errors_reach_the_log() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let log = tracing_subscriber::fmt().with_writer(Arc::new(file.reopen().unwrap())).finish();
        tracing::subscriber::with_default(log, || {
            for library in ["engine", "rustls::conn"] {
                for level in Level::iter() {
                    let mut record = Record::builder();
                    record.target(library).level(level);
                    Libraries.log(&record.args(format_args!("no room")).build());
                }
            }
        });
        let text = std::fs::read_to_string(file.path()).unwrap();
        let levels = text.lines().filter_map(|line| line.split_whitespace().nth(1));
        assert_eq!(Vec::from_iter(levels), ["ERROR", "WARN"]);
        assert_eq!(text.matches(r#"no room library="engine""#).count(), 2, "{text}");
    }
}
