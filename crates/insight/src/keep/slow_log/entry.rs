//! One entry of the slow log, in MySQL's layout.
//!
//! Readers know a line by how it begins. So every line of a statement begins with a space, which no
//! other line does, and names are percent-encoded into one word. Neither can then forge anything.

use std::fmt::{self, Display, Write};
use std::iter;
use std::str::FromStr;

use jiff::Timestamp;
use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reckon_sql::Digest;

use crate::identity::Client;
use crate::report::{Outcome, Report};

const FIRST_LINE: &str = "# Time: ";
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.').remove(b'$');
const ENCODED_IN_HOSTS: &AsciiSet = &ENCODED.remove(b':');

/// An entry to write.
pub(crate) struct SlowQuery {
    pub(crate) end: Timestamp,
    pub(crate) connection_id: u32,
    pub(crate) host: String,
    pub(crate) client: Client,
    pub(crate) report: Report,
    pub(crate) outcome: Outcome,
    pub(crate) plan_from_cache: bool,
    pub(crate) sql: String,
}

impl Display for SlowQuery {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let SlowQuery { client, report, outcome, .. } = self;
        let totals = &report.totals;
        let name = |name| utf8_percent_encode(name, ENCODED);
        let seconds = |ns: u64| format!("{}.{:09}", ns / 1_000_000_000, ns % 1_000_000_000);
        let yes_or_no = |is_so| if is_so { "Yes" } else { "No" };
        let user = name(&client.user);
        let host = without_port(&self.host);
        let host = utf8_percent_encode(host, ENCODED_IN_HOSTS);

        writeln!(f, "{FIRST_LINE}{:.6}", self.end)?;
        writeln!(f, "# User@Host: {user}[{user}] @ {host} [{host}]  Id: {}", self.connection_id)?;
        let mut line = |fields: &[(&str, &dyn Display)]| {
            let fields = fields.iter().map(|(key, value)| format!("{key}: {value}"));
            writeln!(f, "# {}", fields.collect::<Vec<_>>().join("  "))
        };
        line(&[
            ("Query_time", &seconds(report.wall.as_nanos() as u64)),
            ("Rows_sent", &outcome.result_rows),
            ("Rows_examined", &totals.processed_keys),
            ("Rows_affected", &outcome.affected_rows),
        ])?;
        line(&[
            ("Cpu_time", &seconds(totals.cpu_ns)),
            ("Request_units", &totals.request_units()),
            ("Mem_peak_bytes", &totals.mem_peak_bytes),
            ("Disk_peak_bytes", &totals.disk_peak_bytes),
        ])?;
        line(&[
            ("Skipped_keys", &totals.skipped_keys),
            ("Read_bytes", &totals.read_bytes),
            ("Written_keys", &totals.written_keys),
            ("Written_bytes", &totals.written_bytes),
            ("Cop_tasks", &totals.cop_tasks),
            ("Cop_requests", &totals.cop_requests),
        ])?;
        line(&[
            ("Succeeded", &yes_or_no(!outcome.failed)),
            ("Plan_from_cache", &yes_or_no(self.plan_from_cache)),
            ("Resource_group", &name(&client.group)),
        ])?;
        for (key, digest) in [("Digest", report.sql_digest), ("Plan_digest", report.plan_digest)] {
            digest.map_or(Ok(()), |digest| line(&[(key, &digest)]))?;
        }
        if let Some(schema) = &client.schema {
            writeln!(f, "use {};", name(schema))?;
        }
        writeln!(f, "SET timestamp={};", (self.end - report.wall).as_second())?;
        write_statement(f, &self.sql)
    }
}

fn write_statement(f: &mut fmt::Formatter, sql: &str) -> fmt::Result {
    f.write_char(' ')?;
    for character in sql.chars() {
        match character {
            '\n' => f.write_str("\n ")?,
            '\t' => f.write_char('\t')?,
            // Some readers end a line at these, and terminals obey them.
            _ if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') => {
                f.write_char(' ')?;
            }
            _ => f.write_char(character)?,
        }
    }
    f.write_str(";\n")
}

fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((address, _)) if address.ends_with(']') || !address.contains(':') => {
            address.trim_matches(['[', ']'])
        }
        _ => host,
    }
}

/// An entry that has been read.
#[derive(Default)]
pub(crate) struct LoggedQuery {
    fields: Vec<(String, String)>,
    pub(crate) sql: String,
}

impl LoggedQuery {
    /// The value of a `Key: value` field, or of `User`, `Host` or `Schema`.
    pub(crate) fn get<T: FromStr>(&self, key: &str) -> Option<T> {
        let (_, value) = self.fields.iter().find(|(name, _)| name == key)?;
        percent_decode_str(value).decode_utf8_lossy().parse().ok()
    }

    fn read_line(&mut self, line: &str) {
        let mut set = |key: &str, value: &str| self.fields.push((key.into(), value.into()));
        if let Some(account) = line.strip_prefix("# User@Host: ") {
            if let [user, _, _, host, id] = account.split(['[', ']']).collect::<Vec<_>>()[..] {
                set("User", user);
                set("Host", host);
                set("Id", id.trim_start_matches("  Id: "));
            }
        } else if let Some(fields) = line.strip_prefix("# ") {
            let fields = fields.split("  ").filter_map(|field| field.split_once(": "));
            fields.for_each(|(key, value)| set(key, value));
        } else if let Some(schema) = line.strip_prefix("use ") {
            set("Schema", schema.trim_end_matches(';'));
        } else if let Some(sql) = line.strip_prefix(' ') {
            self.sql.extend([sql, "\n"]);
        }
    }
}

/// Leaves out an entry that stops short of its final `;`.
pub(super) fn parse(lines: impl Iterator<Item = String>) -> impl Iterator<Item = LoggedQuery> {
    let mut lines = lines.peekable();
    let entries = iter::from_fn(move || {
        let mut entry = LoggedQuery::default();
        entry.read_line(&lines.find(|line| line.starts_with(FIRST_LINE))?);
        while let Some(line) = lines.next_if(|line| !line.starts_with(FIRST_LINE)) {
            entry.read_line(&line);
        }
        Some(entry)
    });
    entries.filter_map(|mut entry| {
        entry.sql.truncate(entry.sql.strip_suffix(";\n")?.len());
        Some(entry)
    })
}

/// Where the first entry begins that follows a line's end.
pub(super) fn next_start(log: &[u8]) -> Option<usize> {
    memmem::find(log, format!("\n{FIRST_LINE}").as_bytes()).map(|at| at + 1)
}

/// The entries with this digest, last first.
pub(super) fn search_back(log: &[u8], digest: Digest) -> impl Iterator<Item = LoggedQuery> {
    let mark = format!("\n# Digest: {digest}\n");
    let first_line = format!("\n{FIRST_LINE}");
    // Searching forward is the faster by far.
    let marks: Vec<_> = memmem::find_iter(log, &mark).collect();
    marks.into_iter().rev().filter_map(move |mark| {
        let start = memmem::rfind(&log[..mark], first_line.as_bytes()).map_or(0, |at| at + 1);
        let end = next_start(&log[mark..]).map_or(log.len(), |at| mark + at);
        parse(String::from_utf8_lossy(&log[start..end]).lines().map(str::to_owned)).next()
    })
}
