//! A minute as it is stored: a format byte, then its rows in postcard's encoding.
//!
//! These types exist so that no change to those in memory can change the stored bytes.

use std::borrow::Cow;

use reckon_error::{Result, corrupt, internal};
use reckon_sql::Digest;
use serde::{Deserialize, Serialize};

use super::costs::{Cost, Interval, SeriesRef, Subject, SubjectRef};
use crate::identity::{Digests, cut};

const FORMAT: u8 = 1;
/// Every minute repeats its texts, so shorter ones make for a longer history.
const MAX_TEXT_BYTES: usize = 1024;

#[derive(Serialize, Deserialize)]
struct StoredRow<'a> {
    #[serde(borrow)]
    subject: StoredSubject<'a>,
    cpu_ns: u64,
    executions: u64,
    duration_ns: u64,
    processed_keys: u64,
    mem_peak_bytes: u64,
    request_units: f64,
}

#[derive(Serialize, Deserialize)]
enum StoredSubject<'a> {
    Statement {
        sql_digest: [u8; 32],
        plan_digest: Option<[u8; 32]>,
        #[serde(borrow)]
        normalized: Cow<'a, str>,
        user: &'a str,
        schema: Option<&'a str>,
        group: &'a str,
    },
    Others,
    Background(&'a str),
}

pub(crate) fn encode(minute: &Interval) -> Result<Vec<u8>> {
    let rows: Vec<_> = minute.rows.iter().map(|(subject, cost)| store_row(subject, cost)).collect();
    postcard::to_extend(&rows, vec![FORMAT]).map_err(internal)
}

pub(crate) fn decode(start_second: i64, bytes: &[u8]) -> Result<Interval> {
    let mut rows = Vec::new();
    visit(bytes, |subject, cost| rows.push((subject.into(), *cost)))?;
    Ok(Interval { start_second, rows })
}

/// Shows `visit` every row of a minute, or none if it cannot be read.
pub(crate) fn visit(bytes: &[u8], mut visit: impl FnMut(SubjectRef, &Cost)) -> Result<()> {
    let Some((&FORMAT, rows)) = bytes.split_first() else {
        return Err(corrupt("a minute of Top SQL's history has an unknown format"));
    };
    let rows: Vec<StoredRow> = postcard::from_bytes(rows)
        .map_err(|error| corrupt(format_args!("a minute of Top SQL's history: {error}")))?;
    rows.iter().map(load_row).for_each(|(subject, cost)| visit(subject, &cost));
    Ok(())
}

fn store_row<'a>(subject: &'a Subject, cost: &Cost) -> StoredRow<'a> {
    let subject = match subject {
        Subject::Statement(series) => StoredSubject::Statement {
            sql_digest: series.digests.sql.0,
            plan_digest: series.digests.plan.map(|digest| digest.0),
            normalized: cut(&series.normalized, MAX_TEXT_BYTES).into(),
            user: &series.client.user,
            schema: series.client.schema.as_deref(),
            group: &series.client.group,
        },
        Subject::Others => StoredSubject::Others,
        Subject::Background(name) => StoredSubject::Background(name),
    };
    StoredRow {
        subject,
        cpu_ns: cost.cpu_ns,
        executions: cost.executions,
        duration_ns: cost.duration_ns,
        processed_keys: cost.processed_keys,
        mem_peak_bytes: cost.mem_peak_bytes,
        request_units: cost.request_units,
    }
}

fn load_row<'a>(row: &'a StoredRow) -> (SubjectRef<'a>, Cost) {
    let subject = match row.subject {
        StoredSubject::Statement {
            sql_digest,
            plan_digest,
            ref normalized,
            user,
            schema,
            group,
        } => {
            let digests = Digests { sql: Digest(sql_digest), plan: plan_digest.map(Digest) };
            SubjectRef::Statement(SeriesRef { digests, normalized, user, schema, group })
        }
        StoredSubject::Others => SubjectRef::Others,
        StoredSubject::Background(name) => SubjectRef::Background(name),
    };
    let cost = Cost {
        cpu_ns: row.cpu_ns,
        executions: row.executions,
        duration_ns: row.duration_ns,
        processed_keys: row.processed_keys,
        mem_peak_bytes: row.mem_peak_bytes,
        request_units: row.request_units,
    };
    (subject, cost)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::identity::{Client, Series};

    #[test]
    fn the_stored_bytes_stay_as_they_are() {
        let digests = Digests { sql: Digest([7; 32]), plan: Some(Digest([9; 32])) };
        let series = Series::new(digests, &Client::new("u", Some("s"), "g"), "q");
        let cost = Cost {
            cpu_ns: 300,
            executions: 2,
            duration_ns: 3,
            processed_keys: 4,
            mem_peak_bytes: 5,
            request_units: 2.0,
        };
        let subjects =
            [Subject::Statement(series), Subject::Others, Subject::Background("j".into())];
        let minute = Interval { start_second: 60, rows: subjects.map(|it| (it, cost)).into() };

        let figures = b"\xAC\x02\x02\x03\x04\x05\0\0\0\0\0\0\0\x40";
        let statement = [&[0][..], &[7; 32], &[1], &[9; 32], b"\x01q\x01u\x01\x01s\x01g"].concat();
        let bytes =
            [&[1, 3][..], &statement, figures, &[1], figures, b"\x02\x01j", figures].concat();
        assert_eq!(encode(&minute).unwrap(), bytes);
        assert!(decode(60, &bytes).unwrap().rows == minute.rows);
        for length in 0..bytes.len() {
            assert_eq!(decode(60, &bytes[..length]).err().map(|error| error.code()), Some(1877));
        }
    }
}
