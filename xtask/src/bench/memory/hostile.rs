//! Statements that try to take all memory, each in a way of its own.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use mysql::prelude::Queryable;

use super::{ALLOWANCE_BYTES, Bench, QUOTA_BYTES};
use crate::bench::{mib, print_header, print_row};
use crate::client::Client;

const OVER_QUOTA: u16 = 8175;
const TRANSACTION_TOO_LARGE: u16 = 8004;

fn statements() -> Vec<(&'static str, String)> {
    let joins: String = (1..60).map(|n| format!(" JOIN n t{n} ON t{n}.n = t{}.n", n / 2)).collect();
    let fixed = [
        (
            "Skewed three-way join",
            "SELECT COUNT(*), MAX(a.pad < b.pad AND b.pad < c.pad) FROM big a JOIN big b ON a.skewed = b.skewed
             JOIN big c ON b.skewed = c.twin WHERE a.id < 4",
        ),
        (
            "Recursive CTE, wide rows",
            "WITH RECURSIVE r AS (SELECT 0 AS depth, n, CAST(REPEAT('x', 2000) AS BINARY(2000)) AS pad FROM n
             UNION SELECT depth + 1, n, pad FROM r WHERE depth < 150) SELECT COUNT(*), MAX(pad) FROM r",
        ),
        ("One huge partition", "SELECT pad, LAG(pad) OVER (ORDER BY id) FROM big"),
        (
            "GROUP_CONCAT",
            "SELECT /*+ SET_VAR(group_concat_max_len = 4000000000) */ LENGTH(GROUP_CONCAT(pad ORDER BY twin)) FROM big",
        ),
        ("JSON_ARRAYAGG", "SELECT JSON_LENGTH(JSON_ARRAYAGG(pad)) FROM big"),
        ("REPEAT, once", "SELECT LENGTH(REPEAT(pad, 250000)) FROM big WHERE id = 1"),
        ("REPEAT, in every row", "SELECT REPEAT(pad, 1000) FROM big LIMIT 2000"),
        ("Wide rows, multiplied", "SELECT MAX(CONCAT(w.a, n.n)) FROM n, wide w WHERE w.id < 4"),
        ("ANALYZE of wide rows", "ANALYZE TABLE wide"),
        ("Huge transaction", "UPDATE big SET pad = REVERSE(pad)"),
    ];
    let mut all = Vec::from(fixed.map(|(name, sql)| (name, sql.to_owned())));
    all.push(("Planning 60 tables", format!("SELECT COUNT(*) FROM n t0{joins}")));
    all.push(("Parsing 60 MB", format!("SELECT 1 IN (0{})", ",n+1".repeat(15_000_000))));
    all.push(("Parsing 20 MB", format!("SELECT 1 IN (0{})", ",n+1".repeat(5_000_000))));
    all
}

impl Bench {
    pub(super) fn hostile(&mut self) -> Result<()> {
        print_header(&["Under 32 MiB", "Ends in", "Resident rise"]);
        let table = "SELECT BIT_XOR(CRC32(pad)) FROM big";
        let before = self.server.connect()?.text(table)?;
        for (name, sql) in statements() {
            self.try_one(name, |client| client.fingerprint(&sql).map(drop))?;
        }
        self.try_one("A client that stops reading", |client| {
            let rows = client.0.query_iter("SELECT * FROM big")?;
            sleep(Duration::from_secs(3));
            drop(rows);
            Ok(())
        })?;
        let is_undone = self.server.connect()?.text(table)? == before;
        self.expect(is_undone, "the huge transaction is undone".into());
        self.large_insert()
    }

    /// It must fit in the default quota.
    fn large_insert(&self) -> Result<()> {
        let rows =
            (0..1_400_000).map(|id| format!("({id},{},'some text of 20 chars',12.5)", id % 9999));
        let sql = format!("INSERT INTO dumped VALUES {}", rows.collect::<Vec<_>>().join(","));
        let mut client = self.server.connect()?;
        client.run(
            "CREATE TABLE dumped (id INT PRIMARY KEY, a INT, s VARCHAR(40), d DECIMAL(8, 2))",
        )?;
        client.run(&sql)?;
        let peak = client.ledger()?.get("mem_peak_bytes")?;
        println!("\nAn INSERT of {} bytes peaked at {}.", sql.len(), mib(peak));
        Ok(())
    }

    fn try_one(&mut self, name: &str, run: impl FnOnce(&mut Client) -> Result<()>) -> Result<()> {
        let mut client = self.connect(QUOTA_BYTES)?;
        let (outcome, rise) = self.rise(|| run(&mut client))?;
        let ending = match outcome.map_err(crate::client::server_error) {
            Ok(()) => "its answer".into(),
            Err(error) => {
                let error = error?;
                let is_fair = [OVER_QUOTA, TRANSACTION_TOO_LARGE].contains(&error.code);
                self.expect(is_fair, format!("{name}: {error}"));
                match error.message.split_once("held by ") {
                    Some((_, holder)) => {
                        format!(
                            "{}, naming {}",
                            error.code,
                            holder.split(" (").next().unwrap_or("")
                        )
                    }
                    None => error.code.to_string(),
                }
            }
        };
        client.run("SELECT 1")?;
        self.expect(rise <= QUOTA_BYTES + ALLOWANCE_BYTES, format!("{name}: the bound"));
        print_row(&[name.into(), ending, mib(rise)]);
        Ok(())
    }
}
