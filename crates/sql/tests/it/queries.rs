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

fn hints(comment: &str) -> Vec<Hint> {
    select(&format!("SELECT /*+ {comment} */ 1")).hints
}

#[test]
fn a_hint_prints_as_text_that_parses_to_the_same_hint() {
    let cases = [
        ("max_execution_time( 50 )", "MAX_EXECUTION_TIME(50)"),
        ("MEMORY_QUOTA(2 kb)", "MEMORY_QUOTA(2048)"),
        ("RESOURCE_GROUP('a b')", "RESOURCE_GROUP(`a b`)"),
        ("SET_VAR(sql_mode='')", "SET_VAR(sql_mode = ``)"),
        ("SET_VAR(a=-1.5)", "SET_VAR(a = `-1.5`)"),
        ("USE_INDEX(`d`.t i 'j``')", "USE_INDEX(d.t, i, `j`````)"),
        ("INDEX(`d.t`)", "FORCE_INDEX(`d.t`)"),
        ("NO_INDEX(t, PRIMARY)", "IGNORE_INDEX(t, PRIMARY)"),
        ("HASH_JOIN(a,b)", "HASH_JOIN(a, b)"),
        ("INL_JOIN(é)", "INL_JOIN(é)"),
        ("LEADING(b, d.a)", "LEADING(b, d.a)"),
        ("JOIN_FIXED_ORDER()", "STRAIGHT_JOIN()"),
        ("leading()", "LEADING()"),
        ("max_execution_time(soon)", "MAX_EXECUTION_TIME(soon)"),
        ("bka(t1, ')')", "BKA(t1, ')')"),
        ("oops('", "oops('"),
    ];
    for (written, printed) in cases {
        let parsed = hints(written);
        assert_eq!(Vec::from_iter(parsed.iter().map(Hint::to_string)), [printed]);
        assert_eq!(hints(printed), parsed);
    }
}

#[test]
fn a_malformed_hint_is_reported_and_fails_nothing() {
    let table = TableName { schema: Some("d".into()), name: "t".into() };
    let expected = [
        Hint::Index { kind: IndexHintKind::Use, table, indexes: vec!["i`x".into()] },
        Hint::SetVar { variable: "a".into(), value: "b c".into() },
        Hint::WrongArguments { name: "SET_VAR".into(), arguments: "a".into() },
        Hint::Unknown { name: "BKA".into(), arguments: "t".into() },
        Hint::Malformed("oops('".into()),
    ];
    assert_eq!(
        hints("use_index(d.t, `i``x`), SET_VAR(a='b c') SET_VAR(a) bka(t) oops('"),
        expected
    );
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
