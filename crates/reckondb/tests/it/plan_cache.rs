//! A kept plan is right for every value, and is dropped when what it depends on changes.

use mysql::prelude::Queryable;

use crate::harness::{Client, Server};

fn from_cache(client: &mut Client, sql: &str) -> bool {
    client.run(sql);
    client.text("SELECT @@last_plan_from_cache") == "1"
}

#[test]
fn a_plan_serves_other_literals_until_something_changes() {
    let server = Server::start();
    let mut client = server.connect();
    client.run("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9)); CREATE DATABASE other; CREATE TABLE other.t LIKE t");
    for sql in [
        "INSERT INTO t VALUES (#, 'a#')",
        "SELECT s FROM t WHERE id = #",
        "UPDATE t SET s = 'b#' WHERE id = #",
        "DELETE FROM t WHERE id IN (#, 7) AND s <> '#'",
    ] {
        assert!(!from_cache(&mut client, &sql.replace('#', "1")), "{sql}");
        assert!(from_cache(&mut client, &sql.replace('#', "234")), "{sql}");
    }
    let query = "SELECT s FROM t WHERE id = 5";
    for change in [
        "ALTER TABLE t ADD INDEX (s)",
        "ANALYZE TABLE t",
        "SET sql_mode = ''",
        "SET NAMES latin1",
        "USE other",
    ] {
        client.run(change);
        assert!(!from_cache(&mut client, query), "{change}");
        assert!(from_cache(&mut client, query), "{change}");
    }
    client.run("SET tidb_session_plan_cache_size = 4");
    (0..8).for_each(|n| client.run(&format!("SELECT 1 AS c{n} FROM t")));
    assert!(!from_cache(&mut client, query));
    client.run("SET tidb_enable_non_prepared_plan_cache = OFF");
    assert!(!from_cache(&mut client, query));
}

#[test]
fn what_a_digest_hides_still_tells_statements_apart() {
    let server = Server::start();
    let mut client = server.connect();
    client
        .run("CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (2), (3); CREATE TABLE T (a INT)");
    assert_eq!(client.text("SELECT a + 1 FROM t WHERE a > 0 LIMIT 1"), "2");
    assert_eq!(client.text("SELECT a + 5 FROM t WHERE a > 1 LIMIT 2"), "7; 8");
    assert_eq!(client.text("SELECT a + 5 FROM T WHERE a > 1 LIMIT 2"), "");
    for value in ["1", "'x'"] {
        client.run(&format!("SET @v = {value}"));
        assert_eq!(client.text("SELECT @v FROM t WHERE a = 1"), value.trim_matches('\''));
    }
}

const COLUMNS: [&str; 8] = ["id", "tiny", "big", "d", "s", "latin", "bin", "day"];
const VALUES: [&str; 24] = [
    "0",
    "1",
    "2",
    "3",
    "127",
    "128",
    "300",
    "-1",
    "9223372036854775807",
    "18446744073709551615",
    "1.5",
    "2.00",
    "1e0",
    "''",
    "'1'",
    "'a'",
    "'A '",
    "'é'",
    "'€'",
    "'字'",
    "'a long text'",
    "'2020-01-02'",
    "x'61'",
    "NULL",
];
const SHAPES: [&str; 9] = [
    "SELECT * FROM t WHERE $ = # ORDER BY id",
    "SELECT id FROM t WHERE $ < # OR $ <=> # ORDER BY id",
    "SELECT COUNT(*) FROM t WHERE $ BETWEEN # AND # AND $ <> #",
    "SELECT id FROM t WHERE $ IN (#, #) ORDER BY id",
    "INSERT INTO t ($) VALUES (#)",
    "INSERT INTO t ($) VALUES (#), (#)",
    "UPDATE t SET $ = # WHERE id >= #",
    "DELETE FROM t WHERE $ = #",
    "SELECT * FROM t ORDER BY id",
];

/// The rows or the error, then the affected rows and the warnings.
fn outcome(client: &mut Client, sql: &str) -> String {
    let result = client.try_rows(sql).map_err(|error| error.to_string());
    let affected = client.0.affected_rows();
    format!(
        "{result:?} {affected} {:?}",
        client.0.query::<(String, u16, String), _>("SHOW WARNINGS")
    )
}

#[test]
fn any_values_give_the_same_with_the_cache_as_without() {
    let seed = fastrand::u64(..);
    println!("seed {seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let servers = [Server::start(), Server::start()];
    let [mut cached, mut plain] = servers.each_ref().map(Server::connect);
    plain.run("SET tidb_enable_non_prepared_plan_cache = OFF");
    for round in 0..60 {
        for client in [&mut cached, &mut plain].into_iter().filter(|_| round % 30 == 0) {
            client.run(&format!(
                "DROP TABLE IF EXISTS t; SET sql_mode = {}; CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, \
                 tiny TINYINT, big BIGINT UNSIGNED, d DECIMAL(4, 1), s VARCHAR(3), latin CHAR(3) CHARSET latin1, \
                 bin VARBINARY(3), day DATE, KEY (tiny), UNIQUE (big), KEY (s), KEY (latin), KEY (bin)); \
                 INSERT INTO t VALUES (1, 1, 1, 1.5, 'a', 'é', 'a', '2020-01-02'), (2, 127, ~0, 2, '€', 'A', '', NULL)",
                if round == 0 { "DEFAULT" } else { "''" }
            ));
        }
        let shape = SHAPES[round % SHAPES.len()].replace('$', random.choice(COLUMNS).unwrap());
        for _ in 0..20 {
            let mut sql = shape.clone();
            while sql.contains('#') {
                sql = sql.replacen('#', random.choice(VALUES).unwrap(), 1);
            }
            assert_eq!(outcome(&mut cached, &sql), outcome(&mut plain, &sql), "{sql}");
        }
    }
    let reused = "SELECT SUM(plan_cache_hits) FROM information_schema.statements_summary";
    assert!(cached.number(reused) > 100.0 && plain.number(reused) == 0.0);
}
