//! Statements that MySQL has and this server lacks. They are known by their leading words alone,
//! so that a client learns what is missing and is not told that its syntax is wrong.

use reckon_error::{Result, unsupported};

use super::Parser;
use crate::token::Kind::*;

/// A first word, and the phrases that may follow it. `-` stands for anything.
const STATEMENTS: &[(&str, &str)] = &[
    ("ALTER", "EVENT, FUNCTION, PROCEDURE, INSTANCE, SERVER"),
    ("ALTER", "TABLESPACE, UNDO TABLESPACE, LOGFILE GROUP"),
    ("BINLOG", "-"),
    ("CACHE", "INDEX"),
    ("CALL", "-"),
    ("CHANGE", "REPLICATION SOURCE, REPLICATION FILTER"),
    ("CLONE", "-"),
    ("CREATE", "TRIGGER, EVENT, FUNCTION, AGGREGATE FUNCTION, PROCEDURE"),
    ("CREATE", "SERVER, TABLESPACE, UNDO TABLESPACE, LOGFILE GROUP"),
    ("CREATE", "FULLTEXT INDEX, SPATIAL INDEX, SPATIAL REFERENCE SYSTEM"),
    ("DROP", "TRIGGER, EVENT, FUNCTION, PROCEDURE, SERVER"),
    ("DROP", "TABLESPACE, UNDO TABLESPACE, LOGFILE GROUP, SPATIAL REFERENCE SYSTEM"),
    ("GET", "DIAGNOSTICS, CURRENT DIAGNOSTICS, STACKED DIAGNOSTICS"),
    ("HANDLER", "-"),
    ("HELP", "-"),
    ("IMPORT", "TABLE"),
    ("INSTALL", "PLUGIN, COMPONENT"),
    ("LOAD", "XML, INDEX"),
    ("LOCK", "INSTANCE"),
    ("PURGE", "BINARY LOGS"),
    ("REPAIR", "TABLE, -"),
    ("RESET", "PERSIST, REPLICA, BINARY LOGS"),
    ("RESIGNAL", "-"),
    ("RESTART", "-"),
    ("RESTORE", "DATABASE"),
    ("SET", "PERSIST_ONLY"),
    ("SHOW", "ENGINE, OPEN TABLES, PROFILE, PROFILES, PARSE_TREE"),
    ("SHOW", "CREATE TRIGGER, CREATE EVENT, CREATE FUNCTION"),
    ("SHOW", "CREATE PROCEDURE, FUNCTION CODE, PROCEDURE CODE, BINARY LOGS, BINARY LOG STATUS"),
    ("SHOW", "BINLOG EVENTS, RELAYLOG EVENTS, REPLICAS, REPLICA STATUS"),
    ("SHUTDOWN", "-"),
    ("SIGNAL", "-"),
    ("START", "REPLICA, GROUP_REPLICATION"),
    ("STOP", "REPLICA, GROUP_REPLICATION"),
    ("UNINSTALL", "PLUGIN, COMPONENT"),
    ("UNLOCK", "INSTANCE"),
    ("XA", "-"),
];

impl Parser<'_> {
    pub(super) fn refuse_unsupported_statement(&self) -> Result<()> {
        for (first, choices) in STATEMENTS.iter().filter(|(first, _)| self.at_word(first)) {
            for words in choices.split(", ") {
                if words == "-" {
                    return Err(unsupported(first));
                }
                if self.words_follow(words) {
                    return Err(unsupported(format_args!("{first} {words}")));
                }
            }
        }
        self.refuse_stored_object()
    }

    pub(super) fn words_follow(&self, words: &str) -> bool {
        let mut ahead = self.lexer.clone();
        words.split(' ').all(|word| {
            let token = ahead.next_token();
            self.sql[token.start..token.end].eq_ignore_ascii_case(word.as_bytes())
        })
    }

    /// `CREATE DEFINER = u TRIGGER` and the like.
    fn refuse_stored_object(&self) -> Result<()> {
        let mut ahead = self.lexer.clone();
        if !matches!(self.kind(), CREATE | ALTER)
            || !matches!(ahead.next_token().kind, OR | ALGORITHM | DEFINER | SQL)
        {
            return Ok(());
        }
        loop {
            let object = match ahead.next_token().kind {
                object @ (TRIGGER | EVENT | FUNCTION | PROCEDURE) => object.spelling(),
                SPATIAL => "SPATIAL REFERENCE SYSTEM",
                TABLE | VIEW | Semicolon | Eof => return Ok(()),
                _ => continue,
            };
            return Err(unsupported(format_args!("{} {object}", self.kind().spelling())));
        }
    }
}
