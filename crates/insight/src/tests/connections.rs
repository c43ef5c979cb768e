use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use reckon_meter::Interrupt;

use super::*;
use crate::Counters;

#[test]
fn kill_query_stops_one_statement_and_kill_the_connection() {
    let server = Server::new();
    let closes = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&closes);
    let close = move || _ = counted.fetch_add(1, Relaxed);
    let connection = server.insight.connect("here".into(), Box::new(close));
    let check_next = || connection.start_statement().ledger().check();

    assert!(server.insight.kill(connection.id(), true));
    let running = connection.start_statement();
    assert_eq!(running.ledger().check(), Ok(()));
    assert!(server.insight.kill(connection.id(), true));
    assert_eq!(running.ledger().check(), Err(Interrupt::Killed));
    drop(running);
    assert_eq!((check_next(), closes.load(Relaxed)), (Ok(()), 0));

    assert!(server.insight.kill(connection.id(), false));
    assert_eq!((check_next(), closes.load(Relaxed)), (Err(Interrupt::Killed), 1));
    server.read("PROCESSLIST").assert_one(&[("COMMAND", &"Killed")]);
    let id = connection.id();
    drop(connection);
    assert!(!server.insight.kill(id, false));
}

#[test]
fn the_servers_own_connection_is_no_client_and_outlives_a_kill() {
    let server = Server::new();
    let internal = server.insight.internal();
    assert_eq!(server.insight.connection_count(), 0);
    server.read("PROCESSLIST").assert_one(&[("USER", &"system user"), ("COMMAND", &"Daemon")]);
    assert!(server.insight.kill(internal.id(), false));
    let running = internal.start_statement();
    assert_eq!(running.ledger().check(), Ok(()));
    server.insight.interrupt_all();
    assert_eq!(running.ledger().check(), Err(Interrupt::Killed));
}

#[test]
fn the_process_list_shows_the_running_statement_live() {
    let server = Server::new();
    let idle = server.connect();
    let busy = server.connect();
    let text = format!("SELECT '{}'", "é".repeat(200));
    let running = start(&busy, &sql(&text), None);
    let held = vec![1_u8; 1 << 20];
    burn_cpu(5);

    let rows = server.read("PROCESSLIST");
    rows.with("ID", idle.id()).assert_one(&[("COMMAND", &"Sleep"), ("INFO", &"NULL"), ("MEM", &0)]);
    let row = rows.with("ID", busy.id());
    row.assert_one(&[("HOST", &"127.0.0.1:5000"), ("DB", &"shop"), ("DIGEST", &sql(&text).digest)]);
    assert!(row.sum("MEM") >= held.len() as u64 && row.sum("CPU_NS") >= 5 * MILLISECOND_NS);
    for (full, characters) in [(false, 100), (true, 209)] {
        let shown = Rows::of(&server.insight.process_list(full)).with("Command", "Query");
        assert_eq!(shown.texts("Info")[0].chars().count(), characters);
    }
    drop(running);
}

#[test]
fn a_statement_is_booked_though_it_is_dropped_after_its_connection() {
    let mut server = Server::new();
    let running = start(&server.connect(), &sql("SELECT 1"), None);
    assert_eq!(server.insight.counters().running, 1);
    drop(running);
    server.connect().start_statement().finish(Outcome::default());
    let counters = Counters { uptime_seconds: 0, ..server.insight.counters() };
    let expected =
        Counters { connections_total: 2, statements: 2, errors: 1, ..Counters::default() };
    assert_eq!(counters, expected);
    server.tick();
    assert_eq!(server.read("TOP_SQL").sum("EXEC_COUNT"), 2);
}

#[test]
fn idle_connections_are_not_visited_until_they_run_again() {
    let mut server = Server::new();
    let connections: Vec<_> = (0..2000).map(|_| server.connect()).collect();
    let select = sql("SELECT 1");
    connections.iter().for_each(|connection| _ = run(connection, &select));
    let long = start(&connections[0], &select, None);
    server.tick_much_later();
    assert_eq!(server.insight.recorder.watched_processes().len(), 1);
    drop(long);
    run(&connections[1], &select);
    server.tick();
    assert_eq!(server.read("TOP_SQL").sum("EXEC_COUNT"), 2002);
}
