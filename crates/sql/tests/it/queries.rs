use reckon_sql::ast::*;

use crate::{parse, render};

fn query(sql: &str) -> Query {
    let Statement::Query(query) = parse(sql) else { panic!("{sql}") };
    *query
}

fn select(sql: &str) -> Select {
    let QueryBody::Select(select) = query(sql).body else { panic!("{sql}") };
    *select
}

#[test]
fn joins_group_as_in_mysql() {
    let cases = [
        ("a, b JOIN c ON 1, d", "((a Inner (b Inner c ON 1)) Inner d)"),
        ("a JOIN b JOIN c ON 1", "((a Inner b) Inner c ON 1)"),
        ("a JOIN b JOIN c ON 1 ON 2", "(a Inner (b Inner c ON 1) ON 2)"),
        ("a JOIN (b JOIN c ON 1)", "(a Inner (b Inner c ON 1))"),
        ("a LEFT JOIN b CROSS JOIN c ON 1 ON 2", "(a Left (b Inner c ON 1) ON 2)"),
        ("a JOIN b RIGHT JOIN c ON 1", "((a Inner b) Right c ON 1)"),
        ("a STRAIGHT_JOIN b NATURAL LEFT JOIN c", "((a Straight b) Left c Natural)"),
        ("{ OJ a LEFT OUTER JOIN b USING (x) }", r#"(a Left b Using(["x"]))"#),
        ("(((SELECT 1)) x, (b))", "([1] x Inner b)"),
        ("((SELECT 1) UNION (SELECT 2)) x", "[(1 Union 2)] x"),
    ];
    for (from, shape) in cases {
        assert_eq!(
            render::query(&query(&format!("SELECT * FROM {from}"))),
            format!("* FROM {shape}")
        );
    }
}

#[test]
fn set_operations_group_as_in_mysql() {
    let cases = [
        (
            "SELECT 1 UNION SELECT 2 INTERSECT SELECT 3 EXCEPT TABLE t",
            "((1 Union (2 Intersect 3)) Except * FROM t)",
        ),
        (
            "(SELECT 1 LIMIT 5) UNION VALUES ROW(1), ROW(2) LIMIT 6",
            "([1 LIMIT 5] Union 2 rows) LIMIT 6",
        ),
        ("((SELECT 1 LIMIT 5))", "1 LIMIT 5"),
        ("(SELECT 1 LIMIT 5) LIMIT 6", "[1 LIMIT 5] LIMIT 6"),
    ];
    for (sql, shape) in cases {
        assert_eq!(render::query(&query(sql)), shape);
    }
}

#[test]
fn items_keep_the_names_that_mysql_gives_them() {
    let long = format!("f('{}')", "é".repeat(200));
    let items =
        select(&format!("SELECT 1  + 2, t.`a b`, 'x', null, (+1.0), Count(*) n, 3 'm', {long}"))
            .items;
    let names = items.into_iter().map(|item| match item {
        SelectItem::Expr { alias, text, .. } => alias.unwrap_or(text),
        SelectItem::Wildcard(_) => panic!(),
    });
    assert_eq!(
        names.collect::<Vec<_>>(),
        ["1  + 2", "a b", "x", "NULL", "1.0", "n", "m", &long[..255]]
    );
}

#[test]
fn trailing_clauses() {
    let q =
        query("SELECT a INTO @x FROM t LIMIT ?, ? FOR UPDATE OF t SKIP LOCKED LOCK IN SHARE MODE");
    assert_eq!(q.into, ["x"]);
    assert_eq!(
        q.limit,
        Some(Limit { offset: Some(Expr::Parameter(0)), count: Expr::Parameter(1) })
    );
    let locks: Vec<_> = q.locks.iter().map(|l| (l.exclusive, l.of.len(), l.wait)).collect();
    assert_eq!(locks, [(true, 1, LockWait::SkipLocked), (false, 0, LockWait::Wait)]);
}

#[test]
fn a_malformed_hint_is_reported_and_fails_nothing() {
    let call = |name: &str, args: [&str; 2]| Hint::Call {
        name: name.into(),
        args: args.map(Into::into).into(),
    };
    let hints = select("SELECT /*+ use_index(d.t, `i``x`), SET_VAR(a='b c') oops(' */ 1").hints;
    let expected = [
        call("USE_INDEX", ["d.t", "i`x"]),
        call("SET_VAR", ["a", "b c"]),
        Hint::Malformed("oops('".into()),
    ];
    assert_eq!(hints, expected);
    assert_eq!(select("SELECT 1 /*+ a() */").hints, []);
}

#[test]
fn insert_set_is_a_column_list_and_a_row() {
    let tail = "AS n ON DUPLICATE KEY UPDATE a = n.a";
    assert_eq!(
        parse(&format!("INSERT t SET a = 1, b = DEFAULT {tail}")),
        parse(&format!("INSERT INTO t (a, b) VALUES (1, DEFAULT) {tail}"))
    );
}

#[test]
fn the_forms_of_delete() {
    assert_eq!(parse("DELETE a.*, d.b FROM a, d.b"), parse("DELETE FROM a, d.b.* USING a, d.b"));
    let Statement::Delete(single) = parse("DELETE FROM t x ORDER BY a LIMIT 1") else { panic!() };
    assert!(single.targets.is_empty() && single.limit.is_some());
    assert!(matches!(single.from, TableRef::Table { alias: Some(alias), .. } if alias == "x"));
}
