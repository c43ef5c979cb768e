//! Every way to read a table gives the rows that a plain scan gives.

use fastrand::Rng;
use mysql::prelude::Queryable;

use crate::harness::{Client, Server, cells};

/// A column's name, its type, values that it holds, and others that it is compared with.
type Column = (&'static str, &'static str, &'static [&'static str], &'static [&'static str]);

const COLUMNS: &[Column] = &[
    (
        "i",
        "INT",
        &["-2147483648", "-1", "0", "1", "2", "7"],
        &["1.5", "-0.5e0", "'2'", "'1x'", "18446744073709551615"],
    ),
    (
        "u",
        "BIGINT UNSIGNED",
        &["0", "1", "9007199254740993", "18446744073709551615"],
        &["-1", "9007199254740992e0", "1e30"],
    ),
    (
        "d",
        "DECIMAL(5,2)",
        &["-1.25", "0", "1.5", "999.99"],
        &["1.499", "1.5e0", "'1.50'", "100000"],
    ),
    ("f", "DOUBLE", &["-1e300", "-0e0", "0", "0.1", "2"], &["'0.1'", "1"]),
    (
        "s",
        "VARCHAR(4)",
        &["''", "'a'", "'A'", "'á'", "'a '", "'ab'", "'1'"],
        &["1", "'abcdefg'", "x'61'"],
    ),
    (
        "p",
        "VARCHAR(4) COLLATE utf8mb4_bin",
        &["''", "'a'", "'A'", "'a '", "'a\\t'"],
        &["'a  '", "0"],
    ),
    (
        "day",
        "DATE",
        &["'1000-01-01'", "'2024-02-29'", "'2024-03-01'"],
        &["'2024-02-29 00:00:01'", "20240229"],
    ),
    (
        "at",
        "TIMESTAMP(1)",
        &["'1971-01-01'", "'2024-02-29 10:00:00.5'", "'2024-03-01'"],
        &["'1900-01-01'", "'2024-02-29 10:00:00.51'", "'9999-01-01'"],
    ),
];
const INDEXES: usize = 6;
const ROWS: usize = 120;

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn ordered_names(rng: &mut Rng, columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| format!("{}{}", column.0, pick(rng, &["", " DESC"]))).collect()
}

/// Returns the columns of each index. The first is unique.
fn create_table(rng: &mut Rng, client: &mut Client) -> Vec<Vec<Column>> {
    let mut parts: Vec<_> =
        COLUMNS.iter().map(|(name, kind, ..)| format!("{name} {kind}")).collect();
    let mut indexes = Vec::new();
    for number in 0..INDEXES {
        let mut columns = COLUMNS.to_vec();
        rng.shuffle(&mut columns);
        columns.truncate(rng.usize(1..=3));
        let names = ordered_names(rng, &columns).join(", ");
        parts.push(format!("{} k{number} ({names})", if number == 0 { "UNIQUE" } else { "KEY" }));
        indexes.push(columns);
    }
    client.run("DROP TABLE IF EXISTS t; SET time_zone = '+05:30'");
    client.run(&format!("CREATE TABLE t (id INT PRIMARY KEY, {}); BEGIN", parts.join(", ")));
    for id in 0..ROWS {
        // The last rows stay in the transaction's write buffer.
        if id == ROWS * 3 / 4 {
            client.run("COMMIT; SPLIT TABLE t BY (10), (50), (100); BEGIN");
        }
        let values: Vec<_> = COLUMNS
            .iter()
            .map(|column| if rng.u8(..4) == 0 { "NULL" } else { pick(rng, column.2) })
            .collect();
        if let Err(error) =
            client.try_rows(&format!("INSERT INTO t VALUES ({id}, {})", values.join(", ")))
        {
            assert!(error.to_string().contains("Duplicate entry"), "{error}");
        }
    }
    indexes
}

/// A predicate with a `?` for each value. `slots` gets the column that each is compared with.
fn predicate(rng: &mut Rng, column: Column, slots: &mut Vec<Column>) -> String {
    const FORMS: &[&str] = &[
        "# = ?",
        "# = ?",
        "# < ?",
        "? <= #",
        "# > ?",
        "# <> ?",
        "# <=> ?",
        "# IN (?, ?, ?)",
        "# NOT IN (?)",
        "# BETWEEN ? AND ?",
        "# IS NULL",
        "# IS NOT NULL",
        "(# <= ? OR # = ?)",
        "(# IS NULL OR # >= ? AND # < ?)",
    ];
    let form = pick(rng, FORMS);
    slots.extend(form.matches('?').map(|_| column));
    form.replace('#', column.0)
}

fn query(rng: &mut Rng, index: &[Column], slots: &mut Vec<Column>) -> String {
    let mut filtered = index[..rng.usize(..=index.len())].to_vec();
    filtered.extend(rng.bool().then(|| pick(rng, COLUMNS)));
    let mut terms: Vec<_> = filtered.iter().map(|column| predicate(rng, *column, slots)).collect();
    terms.push(pick(rng, &["TRUE", "TRUE", "id > 20", "id IN (1, 2, 3, 60, 110)"]).into());
    let skipped = rng.usize(..=index.len());
    let mut order = ordered_names(rng, &index[skipped..]);
    order.push(pick(rng, &["id", "id DESC"]).into());
    let (items, limit) =
        (pick(rng, &["id", "id, s, at"]), pick(rng, &["", "LIMIT 3", "LIMIT 5, 20"]));
    format!(
        "SELECT {items} FROM t <hint> WHERE {} ORDER BY {} {limit}",
        terms.join(" AND "),
        order.join(", ")
    )
}

fn value(rng: &mut Rng, column: &Column) -> &'static str {
    match rng.u8(..12) {
        0 => "NULL",
        1..4 => pick(rng, column.3),
        _ => pick(rng, column.2),
    }
}

#[test]
fn indexes_and_cached_plans_agree_with_a_scan() {
    let seed = std::env::var("RECKON_SEED")
        .map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("RECKON_SEED={seed}");
    let (server, rng) = (Server::start(), &mut Rng::with_seed(seed));
    let (mut client, mut rows_seen) = (server.connect(), 0);
    for _ in 0..3 {
        let indexes = create_table(rng, &mut client);
        for number in (0..INDEXES).cycle().take(36) {
            let mut slots = Vec::new();
            let sql = query(rng, &indexes[number], &mut slots);
            let hints = [
                String::new(),
                format!("FORCE INDEX (k{number})"),
                format!("FORCE INDEX (k{})", rng.usize(..INDEXES)),
            ];
            for (name, hint) in hints.iter().enumerate() {
                client.run(&format!("PREPARE q{name} FROM '{}'", sql.replace("<hint>", hint)));
            }
            client.run(&format!(
                "SET tidb_max_chunk_size = {0}, tidb_index_lookup_size = {0}",
                pick(rng, &[3, 1024])
            ));
            for _ in 0..3 {
                let values: Vec<_> = slots.iter().map(|column| value(rng, column)).collect();
                let text =
                    values.iter().fold(sql.clone(), |text, value| text.replacen('?', value, 1));
                let expected = client.rows(&text.replace("<hint>", "USE INDEX ()"));
                rows_seen += expected.len();
                for hint in &hints {
                    let text = text.replace("<hint>", hint);
                    assert_eq!(client.rows(&text), expected, "{text}");
                }
                // A parameter need not have its literal's type, so it gets a scan of its own.
                let names: Vec<_> = (0..values.len()).map(|slot| format!("@v{slot}")).collect();
                names
                    .iter()
                    .zip(&values)
                    .for_each(|(name, value)| client.run(&format!("SET {name} = {value}")));
                let using = if names.is_empty() {
                    String::new()
                } else {
                    format!("USING {}", names.join(", "))
                };
                client
                    .run(&format!("PREPARE scan FROM '{}'", sql.replace("<hint>", "USE INDEX ()")));
                let expected = client.rows(&format!("EXECUTE scan {using}"));
                for (name, hint) in hints.iter().enumerate() {
                    assert_eq!(
                        client.rows(&format!("EXECUTE q{name} {using}")),
                        expected,
                        "{hint}: {text}"
                    );
                }
            }
        }
    }
    let plans_reused =
        client.number("SELECT SUM(plan_cache_hits) FROM information_schema.statements_summary");
    assert!(
        rows_seen > 100 && plans_reused > 50.0,
        "{rows_seen} rows, {plans_reused} reused plans"
    );
}

#[test]
fn a_decimal_with_the_digits_of_its_arm_survives_the_binary_protocol() {
    let server = Server::start();
    let mut client = server.connect();
    let statement = client.0.prep("SELECT IF(?, 2, 3.50)").unwrap();
    for (condition, expected) in [(1, "2"), (0, "3.50")] {
        assert_eq!(client.0.exec_map(&statement, (condition,), cells).unwrap(), [[expected]]);
    }
}
