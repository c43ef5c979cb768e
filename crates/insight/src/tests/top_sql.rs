use std::sync::mpsc;
use std::thread;

use reckon_meter::{Job, NextRound, Worker, process_cpu_ns};

use super::*;

#[test]
fn a_statement_across_ticks_is_booked_once_and_in_the_seconds_that_it_spent() {
    let mut server = Server::new();
    let connection = server.connect();
    let scan = sql("SELECT * FROM t WHERE a = 1");
    let running = start(&connection, &scan, plan("scan"));
    for keys in [10, 0, 30] {
        burn_cpu(5);
        read_keys(&running, keys);
        server.tick();
    }
    assert_eq!(server.read("TOP_SQL").sum("EXEC_COUNT"), 0);
    server.read("TOP_SQL_PLANS").assert_one(&[("PLAN", &"scan"), ("EXEC_COUNT", &0)]);
    read_keys(&running, 2);
    let report = running.finish(Outcome::default());
    drop(connection);
    server.tick();

    let rows = server.read("TOP_SQL").with("SQL_DIGEST", scan.digest);
    assert_eq!(rows.numbers("PROCESSED_KEYS"), [10, 0, 30, 2]);
    assert_eq!(rows.numbers("EXEC_COUNT"), [0, 0, 0, 1]);
    assert!(rows.numbers("CPU_NS")[..3].iter().all(|&ns| ns >= 5 * MILLISECOND_NS));
    assert_eq!(rows.sum("CPU_NS"), report.totals.cpu_ns);
    let request_units: f64 = rows.texts("RU").iter().map(|ru| ru.parse::<f64>().unwrap()).sum();
    assert!((request_units - report.totals.request_units()).abs() < 1e-9);
    rows.with("TIME", "2030-01-01 00:00:03").assert_one(&[
        ("KIND", &"statement"),
        ("DIGEST_TEXT", &"select * from `t` where `a` = ?"),
        ("PLAN_DIGEST", &Digest::of(b"scan")),
        ("USER", &"root"),
        ("SCHEMA_NAME", &"shop"),
        ("RESOURCE_GROUP", &"default"),
        ("DURATION_NS", &report.wall.as_nanos()),
    ]);
}

#[test]
fn parsing_and_planning_go_to_the_statement_and_plan_that_result() {
    let mut server = Server::new();
    let connection = server.connect();
    let prepared = sql("SELECT ?");
    let mut running = connection.start_statement();
    let early = |server: &mut Server, running: &Running| {
        // However slow this machine is, the statement has only just begun.
        let process = &server.insight.recorder.processes()[0];
        process.activity.lock().since = Instant::now() + Duration::from_secs(3600);
        read_keys(running, 1);
        server.tick();
    };
    early(&mut server, &running);
    running.set_sql(sql("EXECUTE s"));
    early(&mut server, &running);
    running.set_sql(Arc::clone(&prepared));
    early(&mut server, &running);
    running.set_plan(plan("dual"), true);
    let report = running.finish(Outcome::default());
    server.tick();
    server.read("TOP_SQL").with("KIND", "statement").assert_one(&[
        ("SQL_DIGEST", &prepared.digest),
        ("PLAN_DIGEST", &Digest::of(b"dual")),
        ("CPU_NS", &report.totals.cpu_ns),
        ("PROCESSED_KEYS", &3),
    ]);
}

#[test]
fn a_statement_that_stays_without_a_plan_shows_all_the_same() {
    let mut server = Server::new();
    let connection = server.connect();
    let mut running = connection.start_statement();
    running.set_sql(sql("ANALYZE TABLE t"));
    read_keys(&running, 7);
    server.tick_much_later();
    let rows = server.read("TOP_SQL").with("KIND", "statement");
    rows.assert_one(&[("PLAN_DIGEST", &""), ("PROCESSED_KEYS", &7), ("EXEC_COUNT", &0)]);
}

#[test]
fn preparing_costs_cpu_but_is_no_execution() {
    let mut server = Server::new();
    let connection = server.connect();
    let outcome =
        Outcome { is_execution: false, slow_threshold: Duration::ZERO, ..Outcome::default() };
    let report = start(&connection, &sql("SELECT ?"), None).finish(outcome);
    server.tick();
    let rows = server.read("TOP_SQL").with("KIND", "statement");
    rows.assert_one(&[("CPU_NS", &report.totals.cpu_ns), ("EXEC_COUNT", &0)]);
    assert_eq!(server.read("STATEMENTS_SUMMARY").len() + server.read("SLOW_QUERY").len(), 0);
}

#[test]
fn the_costliest_keep_their_rows_and_the_rest_are_summed() {
    let mut server = Server::new();
    server.insight.set_top_sql_series(2);
    let connection = server.connect();
    connection.command_finished();
    let mut costs = Vec::new();
    for number in 0..5000 {
        let sql = numbered_sql(number, "q");
        costs.push((run(&connection, &sql).totals.cpu_ns, sql.digest.to_string()));
    }
    server.tick();
    costs.sort_by(|a, b| b.cmp(a));
    let rows = server.read("TOP_SQL");
    assert_eq!(rows.with("KIND", "statement").texts("SQL_DIGEST"), [&costs[0].1, &costs[1].1]);
    let rest_ns: u64 = costs[2..].iter().map(|(cpu_ns, _)| cpu_ns).sum();
    let others = rows.with("KIND", "others");
    others.assert_one(&[("CPU_NS", &rest_ns), ("EXEC_COUNT", &4998), ("SQL_DIGEST", &"NULL")]);
}

#[test]
fn all_rows_add_up_to_the_process_though_pool_time_arrives_late() {
    let mut server = Server::new();
    let before_ns = process_cpu_ns();
    let connection = server.connect();
    connection.command_finished();
    let running = start(&connection, &sql("SELECT 1"), None);
    for _ in 0..20 {
        let (worked, has_worked) = mpsc::channel();
        let (go_on, may_go_on) = mpsc::channel();
        let ledger = Arc::clone(running.ledger());
        let pool = thread::spawn(move || {
            let job = Job::start(&ledger);
            burn_cpu(20);
            let usage = job.finish();
            worked.send(()).unwrap();
            may_go_on.recv().unwrap();
            usage
        });
        has_worked.recv().unwrap();
        server.tick();
        go_on.send(()).unwrap();
        running.ledger().charge(pool.join().unwrap());
        server.tick();
    }
    running.finish(Outcome::default());
    server.tick();

    let spent_ns = process_cpu_ns() - before_ns;
    let booked_ns = server.read("TOP_SQL").sum("CPU_NS");
    // One job may be counted twice. Without the running balance, all twenty would be.
    assert!(booked_ns.abs_diff(spent_ns) < 40 * MILLISECOND_NS, "{booked_ns} of {spent_ns}");
}

#[test]
fn other_threads_are_booked_by_account_or_by_name() {
    let mut server = Server::new();
    let (worked, has_worked) = mpsc::channel();
    let worker = Worker::new("a-worker", "chores");
    let announce = worked.clone();
    let round = move || {
        burn_cpu(20);
        announce.send(()).unwrap();
        NextRound::WhenWoken
    };
    worker.start(NextRound::Now, round).unwrap();
    has_worked.recv().unwrap();
    let threads = ["status", "stranger"].map(|name| {
        let worked = worked.clone();
        let (keep_going, until_stopped) = mpsc::channel::<()>();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            burn_cpu(20);
            worked.send(()).unwrap();
            until_stopped.recv().unwrap_err();
        });
        has_worked.recv().unwrap();
        (keep_going, thread.unwrap())
    });
    let connection = server.connect();
    burn_cpu(20);
    drop(connection);
    server.tick();
    server.tick();
    for (keep_going, thread) in threads {
        drop(keep_going);
        thread.join().unwrap();
    }
    let rows = server.read("TOP_SQL").with("KIND", "background");
    let milliseconds = |name| rows.with("DIGEST_TEXT", name).sum("CPU_NS") / MILLISECOND_NS;
    assert!(["status", "chores"].iter().all(|name| (20..30).contains(&milliseconds(*name))));
    assert!(milliseconds("connections") >= 20 && milliseconds("unattributed") >= 15, "{rows:?}");
}

#[test]
fn switching_takes_effect_at_once_and_leaves_the_summary_on() {
    let mut server = Server::new();
    let connection = server.connect();
    let on = sql("SELECT a");
    let off = sql("SELECT b");
    run(&connection, &on);
    server.insight.set_top_sql(false);
    run(&connection, &off);
    server.insight.set_top_sql(true);
    run(&connection, &on);
    server.tick();
    let rows = server.read("TOP_SQL").with("KIND", "statement");
    assert_eq!(rows.with("SQL_DIGEST", on.digest).sum("EXEC_COUNT"), 2);
    assert_eq!(rows.with("SQL_DIGEST", off.digest).len(), 0);
    assert_eq!(server.read("STATEMENTS_SUMMARY").sum("EXEC_COUNT"), 3);
}

#[test]
fn seconds_last_an_hour_and_minutes_survive_restarts() {
    let mut server = Server::new();
    let select = sql("SELECT 1");
    let mut cpu_ns = 0;
    let mut run_one = |server: &Server| cpu_ns += run(&server.connect(), &select).totals.cpu_ns;
    for _ in 0..3 {
        run_one(&server);
        server.collect(25);
        server.report();
    }
    // Twice in the second minute, with statements that no tick has seen.
    for _ in 0..2 {
        run_one(&server);
        server.restart();
    }
    assert_eq!(server.read("TOP_SQL").len(), 0);
    run_one(&server);
    server.collect(3599);
    server.tick();
    assert_eq!(server.read("TOP_SQL").sum("EXEC_COUNT"), 1);
    server.tick();
    assert_eq!(server.read("TOP_SQL").sum("EXEC_COUNT"), 0);

    let minutes = server.read("TOP_SQL_HISTORY").with("DIGEST_TEXT", "select ?");
    assert_eq!(minutes.texts("TIME"), ["2030-01-01 00:00:00", "2030-01-01 00:01:00"]);
    assert_eq!(minutes.numbers("EXEC_COUNT"), [3, 3]);
    assert_eq!(minutes.sum("CPU_NS"), cpu_ns);
}

#[test]
fn a_plan_that_replaces_one_half_as_costly_is_marked() {
    let server = Server::new();
    let connection = server.connect();
    connection.command_finished();
    let runs = [
        ("SELECT worse", [("seek", 0), ("scan", 20), ("scan", 20)]),
        ("SELECT better", [("scan", 20), ("seek", 0), ("seek", 0)]),
        ("SELECT back", [("scan", 20), ("seek", 0), ("scan", 20)]),
        ("SELECT alike", [("scan", 20), ("other scan", 25), ("other scan", 25)]),
    ];
    for (text, plans) in runs {
        for (name, milliseconds) in plans {
            let running = start(&connection, &sql(text), plan(name));
            burn_cpu(milliseconds);
            running.finish(Outcome::default());
        }
    }
    let plans = server.read("TOP_SQL_PLANS");
    let regressed = plans.with("REGRESSED", 1);
    assert_eq!((plans.len(), regressed.len()), (8, 2));
    for text in ["SELECT worse", "SELECT back"] {
        let row = regressed.with("SQL_DIGEST", sql(text).digest);
        row.assert_one(&[("PLAN", &"scan"), ("EXEC_COUNT", &2)]);
    }
}
