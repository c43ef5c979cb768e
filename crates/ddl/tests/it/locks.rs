//! Statements against open transactions, and against each other.

use std::thread::scope;
use std::time::Duration;

use reckon_ddl::{Ddl, Done};
use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_txn::LockMode::{self, IntentionExclusive, IntentionShared};
use reckon_txn::{LockTarget, LockWait, Transaction};

use crate::harness::{Server, context, run, wait_until};

fn with_table() -> Server {
    let server = Server::new();
    server.run("create table t (a int, b int, key k (a, b))").unwrap();
    server
}

fn using_table(server: &Server, mode: LockMode) -> Transaction {
    let (mut user, table) = (server.transactions.begin(), server.table("t").id);
    user.lock(
        LockTarget::Table(table),
        mode,
        &LockWait { timeout: Duration::ZERO, ledger: Ledger::server() },
    )
    .unwrap();
    user
}

/// Lines the statements up behind a writer of `t`, runs `meanwhile`, and lets them go.
fn queued<const N: usize>(
    server: &Server,
    statements: [&str; N],
    meanwhile: impl FnOnce(),
) -> [Result<Done, u16>; N] {
    scope(|threads| {
        let writer = using_table(server, IntentionExclusive);
        let running = statements.map(|sql| {
            let before = server.transactions.lock_waits();
            let thread = threads.spawn(move || server.run(sql));
            wait_until(|| server.transactions.lock_waits() > before);
            thread
        });
        meanwhile();
        drop(writer);
        running.map(|thread| thread.join().unwrap().map_err(|error| error.code()))
    })
}

#[test]
fn only_an_index_build_goes_on_beside_a_reader() {
    let statements = [
        "drop table t",
        "truncate t",
        "rename table t to u",
        "alter table t comment 'x'",
        "drop index k on t",
        "drop database test",
        "alter table t add key (b), drop key k",
        "create index i on t (b)",
    ];
    for (mode, builds) in [(IntentionShared, Ok(())), (IntentionExclusive, Err(1205))] {
        let (server, cx) = (with_table(), context());
        let _user = using_table(&server, mode);
        let outcomes = statements.map(|sql| {
            let impatient = Ddl { lock_timeout: Duration::ZERO, ..server.ddl(&cx) };
            run(impatient, sql).map(drop).map_err(|error| error.code())
        });
        assert_eq!((&outcomes[..7], outcomes[7]), (&[Err(1205); 7][..], builds));
    }
}

#[test]
fn builds_on_one_table_take_turns() {
    let server = with_table();
    let builds = ["create index i on t (a)", "create index j on t (b)", "create index i on t (b)"];
    let outcomes = queued(&server, builds, || {});
    assert_eq!(outcomes.map(|outcome| outcome.err()), [None, None, Some(1061)]);
    let table = server.table("t");
    assert_eq!(Vec::from_iter(table.indexes.iter().map(|index| &*index.name)), ["k", "i", "j"]);
}

#[test]
fn a_statement_follows_its_name_to_the_table_that_has_it_after_the_wait() {
    let server = with_table();
    let [truncated, built] = queued(&server, ["truncate t", "create index i on t (b)"], || {});
    let table = server.table("t");
    assert_ne!(truncated.unwrap().dropped, [table.storage()]);
    assert_eq!((built.err(), table.indexes.len()), (None, 2));

    let [_, altered, dropped] = queued(
        &server,
        ["rename table t to u", "alter table t comment 'x'", "drop table t"],
        || {},
    );
    assert_eq!((altered, dropped), (Err(1146), Err(1051)));
    assert_eq!(server.table("u").id, table.id);
}

#[test]
fn dropping_a_database_takes_a_table_that_came_during_the_wait() {
    let server = with_table();
    let [dropped] = queued(&server, ["drop database test"], || {
        server.run("create table late (a int)").unwrap();
    });
    assert_eq!(dropped.unwrap().affected_rows, 2);
    assert_eq!(server.catalog.schema().databases().count(), 0);
}
