//! Every nanosecond is booked once, under the statement that spent it.

use mysql::prelude::Queryable;

use crate::fixtures::{ENDLESS, assert_near};
use crate::harness::{Client, Server, eventually};

/// Waits until `TOP_SQL` has that many executions of a digest, and gives their CPU time.
#[track_caller]
fn cpu_of(client: &mut Client, digest: &str, executions: u64) -> f64 {
    let rows = format!("FROM information_schema.top_sql WHERE sql_digest = '{digest}'");
    let count = format!("SELECT COALESCE(SUM(exec_count), 0) {rows}");
    eventually("the executions show", || client.number(&count) >= executions as f64);
    assert_eq!(client.number(&count), executions as f64);
    client.number(&format!("SELECT SUM(cpu_ns) {rows}"))
}

#[cfg(target_os = "linux")]
mod against_the_kernel {
    use super::*;
    use crate::fixtures::in_parallel;

    /// The kernel counts in hundredths of a second, so the load must be long beside that.
    const LOAD_NS: f64 = 2e9;

    fn process_cpu_ns(server: &Server) -> f64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.pid())).unwrap();
        let user_and_system = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
        user_and_system.map(|ticks| ticks.parse::<f64>().unwrap() * 1e7).sum()
    }

    /// The process's CPU time, all rows and the `unattributed` ones, just as a second is reported.
    fn totals(server: &Server, client: &mut Client, marker: &str) -> [f64; 3] {
        client.run(marker);
        let digest = client.digest(marker);
        cpu_of(client, &digest, 1);
        let process = process_cpu_ns(server);
        let sums = client.rows(
            "SELECT SUM(cpu_ns), SUM(IF(digest_text = 'unattributed', cpu_ns, 0))
             FROM information_schema.top_sql",
        );
        [process, sums[0][0].parse().unwrap(), sums[0][1].parse().unwrap()]
    }

    #[track_caller]
    fn assert_all_is_attributed(before: [f64; 3], after: [f64; 3]) {
        let [process, rows, unattributed] = [0, 1, 2].map(|at| after[at] - before[at]);
        assert_near("all rows", rows, process, 0.03);
        println!("unattributed: {unattributed}");
        assert!(unattributed < process * 0.05, "{unattributed} of {process} is unattributed");
    }

    #[test]
    fn short_connections_are_accounted_for() {
        let server = Server::start();
        let mut client = server.connect();
        let before = totals(&server, &mut client, "SELECT 1 AS start");
        while process_cpu_ns(&server) - before[0] < LOAD_NS {
            server.connect();
        }
        assert_all_is_attributed(before, totals(&server, &mut client, "SELECT 1 AS finish"));
    }

    #[test]
    fn the_rows_of_a_mixed_load_add_up() {
        const LOAD: [&str; 4] = [
            "SELECT b FROM t WHERE id = #",
            "UPDATE t SET b = b + 1 WHERE id = #",
            "SELECT SUM(b) FROM t WHERE b <> #",
            "SELECT SUM(b) FROM t FORCE INDEX (idx) WHERE a BETWEEN # AND # + 100",
        ];
        let server = Server::start();
        let mut client = server.connect();
        client.create_numbers(4);
        let before = totals(&server, &mut client, "SELECT 1 AS start");
        let ledgers = in_parallel(&server, LOAD.len() as u64 + 1, |number, client| {
            let (mut executions, mut cpu_ns) = (0, 0.0);
            while executions < 3 || process_cpu_ns(&server) - before[0] < LOAD_NS {
                executions += 1;
                let key = (executions % 900).to_string();
                match LOAD.get(number as usize) {
                    Some(sql) => cpu_ns += client.figure(&sql.replace('#', &key), "cpu_ns"),
                    None => server.connect().run("DO 1"),
                }
            }
            (executions, cpu_ns)
        });
        assert_all_is_attributed(before, totals(&server, &mut client, "SELECT 1 AS finish"));
        for (sql, (executions, cpu_ns)) in LOAD.iter().zip(ledgers) {
            let digest = client.digest(&sql.replace('#', "1"));
            assert_near(sql, cpu_of(&mut client, &digest, executions), cpu_ns, 0.01);
        }
    }
}

#[test]
fn text_execute_and_the_binary_protocol_share_one_digest_and_one_plan() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(1);
    let statements = [
        "SELECT b FROM t WHERE id = ?",
        "SELECT b FROM t WHERE a > ? ORDER BY a LIMIT 3",
        "UPDATE t SET b = b + 1 WHERE id = ?",
    ];
    for sql in statements {
        client.run(&format!("PREPARE named FROM '{sql}'"));
        let binary = client.0.prep(sql).unwrap();
        for key in 0..10 {
            client.run(&sql.replace('?', &key.to_string()));
            client.run(&format!("SET @key = {key}; EXECUTE named USING @key"));
            client.0.exec_drop(&binary, (key,)).unwrap();
        }
    }
    for sql in statements {
        let digest = client.digest(sql);
        let cpu_ns = cpu_of(&mut client, &digest, 30);
        let summary = client.text(&format!(
            "SELECT SUM(exec_count), COUNT(DISTINCT plan_digest), SUM(sum_cpu_time)
             FROM information_schema.statements_summary_history WHERE digest = '{digest}'"
        ));
        assert_eq!(summary, format!("30 1 {cpu_ns}"), "{sql}");
    }
}

#[test]
fn each_statement_of_a_packet_has_its_own_cost() {
    let server = Server::start();
    let mut client = server.connect();
    let statements =
        ["SELECT 1 AS first", "DO BENCHMARK(1000000, 1 + RAND())", "SELECT 1 AS third"];
    client.run(&statements.join("; "));
    let [first, heavy, third] = statements.map(|sql| {
        let digest = client.digest(sql);
        cpu_of(&mut client, &digest, 1)
    });
    assert!(
        first > 0.0 && third > 0.0 && heavy > 10.0 * first.max(third),
        "{first} {heavy} {third}"
    );
}

#[test]
fn only_another_plan_makes_another_plan_digest() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(1);
    for access in ["FORCE INDEX (idx)", "IGNORE INDEX (idx)"] {
        let sql = |list| format!("SELECT b FROM t {access} WHERE a IN ({list})");
        for list in ["1, 2", "700, 8", "5, 5", "1, 2, 3, 4, 5, 6, 7", "-1, NULL, 4"] {
            client.run(&sql(list));
        }
        client.0.exec_drop(sql("?, ?, ?"), (1, 2, 3)).unwrap();
    }
    let digest = client.digest("SELECT b FROM t WHERE a IN (1, 2)");
    cpu_of(&mut client, &digest, 12);
    let rows = format!("WHERE sql_digest = '{digest}'");
    let plans = format!(
        "SELECT plan LIKE '%IndexLookUp%', exec_count FROM information_schema.top_sql_plans {rows} ORDER BY 1"
    );
    assert_eq!(client.text(&plans), "0 6; 1 6");
    let counts = format!(
        "SELECT SUM(exec_count) FROM information_schema.top_sql {rows} GROUP BY plan_digest"
    );
    assert_eq!(client.text(&counts), "6; 6");
}

#[test]
fn sleeping_and_waiting_for_a_lock_cost_no_cpu() {
    let server = Server::start();
    let (mut holder, mut client) = (server.connect(), server.connect());
    holder.run("CREATE TABLE t (id INT PRIMARY KEY); BEGIN; INSERT INTO t VALUES (1)");
    client.run("SET innodb_lock_wait_timeout = 1; SELECT SLEEP(1)");
    assert_eq!(client.error("INSERT INTO t VALUES (1)"), 1205);
    holder.run("ROLLBACK");
    for (sql, executions) in [("SELECT SLEEP(1)", 1), ("INSERT INTO t VALUES (1)", 2)] {
        let digest = client.digest(sql);
        let cpu_ns = cpu_of(&mut client, &digest, executions);
        assert!(cpu_ns < 3e7, "{sql} took {cpu_ns} ns");
    }
}

#[test]
fn a_running_statement_shows_second_by_second_and_counts_at_its_end() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(4);
    let (digest, running) = (client.digest(ENDLESS), server.begin(server.connect(), ENDLESS));
    let rows = format!("FROM information_schema.top_sql WHERE sql_digest = '{digest}'");
    let busy_seconds = format!("SELECT COUNT(DISTINCT time) {rows} AND cpu_ns > 0");
    eventually("its pool job shows", || {
        client.number(&busy_seconds) >= 3.0
            && client.number(&format!("SELECT SUM(cpu_ns) {rows}")) > 5e8
    });
    assert_eq!(client.text(&format!("SELECT SUM(exec_count), MIN(user) {rows}")), "0 root");

    client.run(&format!("KILL QUERY {}", running.id));
    let ledger = running.end().0.last_query_info()["cpu_ns"].as_f64().unwrap();
    assert_near("its rows", cpu_of(&mut client, &digest, 1), ledger, 0.01);
}

#[test]
fn the_history_survives_a_restart() {
    let mut server = Server::start();
    let mut cpu_ns = 0.0;
    for executions in 1..=2 {
        cpu_ns += server.connect().figure("SELECT 1 AS remembered", "cpu_ns");
        server.stop_and_restart();
        let sums = server.connect().text(
            "SELECT SUM(exec_count), SUM(cpu_ns) FROM information_schema.top_sql_history
             WHERE digest_text = 'select ? as `remembered`'",
        );
        assert_eq!(sums, format!("{executions} {cpu_ns}"));
    }
}

#[test]
fn what_runs_while_it_is_off_is_left_out() {
    let server = Server::start();
    let mut client = server.connect();
    client.run("SET GLOBAL tidb_enable_top_sql = OFF; SELECT 1; SELECT 2");
    client.run("SET GLOBAL tidb_enable_top_sql = ON; SELECT 3");
    let digest = client.digest("SELECT 1");
    cpu_of(&mut client, &digest, 1);
}
