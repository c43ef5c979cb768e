//! Each limit, from both sides.

use reckon_types::SqlMode;

use crate::harness::{Server, context, run};

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(item)).join(", ")
}

fn columns(count: usize) -> String {
    list(count, |n| format!("c{n} int"))
}

#[track_caller]
fn assert_limit(most: usize, code: u16, definition: impl Fn(usize) -> String) {
    let create = |size| Server::new().run(&format!("create table {}", definition(size)));
    create(most).unwrap();
    assert_eq!(create(most + 1).unwrap_err().code(), code);
}

#[test]
fn counts() {
    assert_limit(1017, 1117, |n| format!("t ({})", columns(n)));
    assert_limit(64, 1069, |n| {
        format!("t (a int primary key, {})", list(n - 1, |_| "key (a)".into()))
    });
    assert_limit(16, 1070, |n| {
        format!("t ({}, key ({}))", columns(n), list(n, |n| format!("c{n}")))
    });
}

#[test]
fn lengths_count_characters() {
    let text = |chars| "é".repeat(chars);
    assert_limit(64, 1059, |n| format!("{} (a int)", text(n)));
    assert_limit(64, 1059, |n| format!("t ({0} int, key ({0}), unique ({0}))", text(n)));
    assert_limit(64, 1059, |n| format!("t (a int, key {} (a))", text(n)));
    assert_limit(2048, 1628, |n| format!("t (a int) comment '{}'", text(n)));
    assert_limit(1024, 1629, |n| format!("t (a int comment '{}')", text(n)));
    assert_limit(1024, 1688, |n| format!("t (a int, key (a) comment '{}')", text(n)));
}

#[test]
fn a_long_comment_is_cut_outside_strict_mode() {
    let (server, mut cx) = (Server::new(), context());
    cx.sql_mode = SqlMode::EMPTY;
    run(server.ddl(&cx), &format!("create table t (a int) comment '{}'", "é".repeat(3000)))
        .unwrap();
    assert_eq!((&server.table("t").comment, cx.warnings.count()), (&"é".repeat(2048), 1));
}
