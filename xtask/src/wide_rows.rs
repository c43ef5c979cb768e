//! Tables of 4 KiB rows, which move many bytes for little CPU time. The server makes their contents,
//! and no compression shrinks those.

use anyhow::Result;

use crate::client::Client;

pub(crate) const ROWS_PER_MIB: u64 = 256;
const NUMBERS: u64 = 1024;

/// Call it once for a server, before anything else here.
pub(crate) fn create_numbers(client: &mut Client) -> Result<()> {
    let numbers = Vec::from_iter((0..NUMBERS).map(|n| format!("({n})")));
    client.run(&format!(
        "CREATE TABLE numbers (n INT PRIMARY KEY); INSERT INTO numbers VALUES {}",
        numbers.join(",")
    ))
}

/// A derived table whose column `i` counts from 0 to below `count`, which is at most 2^20.
pub(crate) fn counting(count: u64) -> String {
    format!(
        "(SELECT a.n * {NUMBERS} + b.n AS i FROM numbers a, numbers b
          WHERE a.n < {} AND a.n * {NUMBERS} + b.n < {count}) counting",
        count.div_ceil(NUMBERS)
    )
}

pub(crate) fn create(client: &mut Client, table: &str) -> Result<()> {
    client.run(&format!("CREATE TABLE {table} (id BIGINT PRIMARY KEY, n INT, pad BLOB)"))
}

/// One statement. `id` is an expression of the row's number, `i`.
pub(crate) fn insert(client: &mut Client, table: &str, rows: u64, id: &str) -> Result<()> {
    let pad = ["RANDOM_BYTES(1024)"; 4].join(", ");
    client
        .run(&format!("INSERT INTO {table} SELECT {id}, 0, CONCAT({pad}) FROM {}", counting(rows)))
}

/// Creates the table, and fills it in ordinary commits. Returns the bytes of its keys and values.
pub(crate) fn load(client: &mut Client, table: &str, rows: u64) -> Result<u64> {
    const COMMIT_ROWS: u64 = 4 * ROWS_PER_MIB;
    create(client, table)?;
    let mut bytes = 0;
    for first in (0..rows).step_by(COMMIT_ROWS as usize) {
        insert(client, table, COMMIT_ROWS.min(rows - first), &format!("{first} + i"))?;
        bytes += client.ledger()?.get("written_bytes")?;
    }
    Ok(bytes)
}
