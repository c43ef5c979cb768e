//! Clients that each want more memory than their share, in a way of their own.

use anyhow::Result;
use mysql::prelude::Queryable;

use crate::client::Client;

/// It takes about 100 MiB.
const SORT: &str = "SELECT id, pad FROM big WHERE id < 160000 ORDER BY pad";
/// Enough of any of the hoards to fill the largest limit alone.
const HOARD_ITEMS: usize = 4000;
const HOARD_ITEM_BYTES: usize = 300_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hog {
    Sort,
    SpillingSort,
    Aggregate,
    Window,
    /// 4.5 MB of text, whose tree and plan would take some 600 MiB.
    LargePrepare,
    Variables,
    PreparedStatements,
    Transaction,
}

impl Hog {
    /// It holds its memory between statements, and so may lose its connection.
    pub(super) fn hoards(self) -> bool {
        matches!(self, Self::Variables | Self::PreparedStatements | Self::Transaction)
    }

    /// Goes on until it is done, or until the first error.
    pub(super) fn run(self, client: &mut Client) -> Result<()> {
        match self {
            Self::Sort => client.run(&format!("SET tidb_enable_tmp_storage_on_oom = OFF; {SORT}")),
            Self::SpillingSort => client.run(&format!("SET tidb_mem_quota_query = 128 << 20; {SORT}")),
            Self::Aggregate => client.run("SELECT JSON_LENGTH(JSON_ARRAYAGG(pad)) FROM big"),
            Self::Window => client
                .run("SELECT JSON_LENGTH(JSON_ARRAYAGG(pad) OVER (ORDER BY id)) FROM big WHERE id < 5000"),
            Self::LargePrepare => {
                client.0.prep(format!("SELECT 1 FROM n WHERE n IN (0{})", ",n+1".repeat(1_125_000)))?;
                Ok(())
            }
            Self::Variables => (0..HOARD_ITEMS)
                .try_for_each(|n| client.run(&format!("SET @v{n} = REPEAT('x', {HOARD_ITEM_BYTES})"))),
            Self::PreparedStatements => {
                let text = "x".repeat(HOARD_ITEM_BYTES);
                let prepare = |n| format!("PREPARE s{n} FROM 'SELECT \"{text}\"'");
                (0..HOARD_ITEMS).try_for_each(|n| client.run(&prepare(n)))
            }
            Self::Transaction => {
                client.run("CREATE TEMPORARY TABLE hoard (a MEDIUMBLOB); BEGIN")?;
                let insert = format!("INSERT INTO hoard VALUES (REPEAT('x', {HOARD_ITEM_BYTES}))");
                (0..HOARD_ITEMS).try_for_each(|_| client.run(&insert))
            }
        }
    }
}
