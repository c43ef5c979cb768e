//! In each case, what is to be hidden stands between `«` and `»`.

use reckon_sql::{Dialect, mask_passwords, mask_unparsed, normalize, parse_first};

/// The text to give, and the text to expect.
fn split(case: &str) -> (String, String) {
    let parts = case.split(['«', '»']).enumerate();
    let masked = parts.map(|(at, part)| if at % 2 == 0 { part } else { "<secret>" });
    (case.replace(['«', '»'], ""), masked.collect())
}

#[test]
fn a_statement_that_parses_loses_only_its_passwords() {
    let dialect = Dialect::default();
    for case in [
        "CREATE USER 'u'@'h' IDENTIFIED BY «'p'», 'v' IDENTIFIED WITH 'x' AS «0x70» COMMENT 'c'",
        "ALTER USER u IDENTIFIED WITH x AS ((«x'70'»))",
        "set password for 'u' = «'p'» replace «\"q\"»",
        "SET PASWORD = «'p'»",
        "SET @password = _utf8mb4«'p'» «'q'»",
        "UPDATE mysql.user SET authentication_string = PASSWORD(«'p'») WHERE user = 'u'",
        "SELECT OLD_PASSWORD(«'p'»), 'kept'",
        "PREPARE s FROM «'ALTER USER u IDENTIFIED BY ''p'''»",
        r"PREPARE s FROM «'CREATE\nUSER u IDNTFD BY \'p\''»",
        "PREPARE s FROM «'SET  PASSWROD = \"p\"'»",
        "SET @s = CONCAT(«'CREATE USER '», «'u'», «' IDENTIFIED BY '», QUOTE(«'p'»))",
        "SELECT «'ALTER USER u IDENTIFIED BY \"p\"'» INTO @s",
        "CREATE USER u «/*!99999 IDENTIFIED BY 'p' */» ACCOUNT LOCK",
        "DO 1 «-- SET PASSWORD = 'p'»",
        "PREPARE s FROM 'SELECT password FROM t WHERE a = ''kept'''",
        "SET sql_mode = 'kept' /* kept */",
        "UPDATE t SET password = 'kept'",
        "CREATE TABLE t (password TEXT) COMMENT = 'kept'",
    ] {
        let (sql, expected) = split(case);
        parse_first(sql.as_bytes(), &dialect).expect(case);
        let masked = mask_passwords(sql.as_bytes(), &dialect).text();
        assert_eq!(String::from_utf8_lossy(&masked), expected);
    }
}

#[test]
fn a_text_that_does_not_parse_loses_all_that_could_be_a_password() {
    let dialect = Dialect::default();
    for case in [
        "CREATE USER «'u'» IDENTIFED BY «'p', v IDENTIFIED BY 'q'»",
        "CREATE USER u IDNTFD BY «'p'»",
        "CREATE USER u IDENTIFIED «p»",
        "create user u indentified by «bare words»",
        "CREATE USER u IDENTIFIED BY «#p»",
        "CREATE USER u IDENTIFIED BY «`p`»",
        "CREATE USER u IDENTIFIED BY «'it's; p'»",
        "CREATE USER «'u IDENTIFIED BY 'p'»",
        "CREATE USER u«@'% IDENTIFIED BY 'p'»",
        "CREATE USER u «'p'»",
        "CREATE USER u WITH PASSWORD «'p'»",
        "altr user u identified by «'never closed»",
        "SET PASSWORD «FOR u = PASSWORD('p')»",
        "SET PWD = «'it's p'»",
        "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD «= 'p'»",
        "PREPARE s FROM «'CREATE USER u IDENTIFIED BY 'p''»",
        "SELECT 1 FORM t; SET PASSWORD «= p»",
        "SELECT «'open; SET PASSWORD = 'p'»",
        "DO «/* SET PASSWORD = 'p'»",
        "UPDATE t SET password = «'v'», identifier = 2 WERE a ODER BY b",
    ] {
        let (sql, expected) = split(case);
        parse_first(sql.as_bytes(), &dialect).expect_err(case);
        let masked = mask_unparsed(sql.as_bytes(), &dialect).text();
        assert_eq!(String::from_utf8_lossy(&masked), expected);
    }
}

#[test]
fn hiding_its_strings_does_not_change_the_digest_of_a_text() {
    let dialect = Dialect::default();
    let sql = b"SELECT 'a', _latin1'b' FORM t WHERE password IN ('c','d') AND e='never closed";
    let masked = mask_unparsed(sql, &dialect).with_placeholders();
    assert_eq!(normalize(&masked, &dialect), normalize(sql, &dialect));
}

#[test]
fn a_syntax_error_quotes_no_password() {
    for (sql, near) in [
        ("CREATE USER u IDENTIFED BY 'p'", "IDENTIFED BY <secret>"),
        ("CREATE USER u@localhost 'p'", "<secret>"),
        ("SET PASSWORD = PASSWORD('p')", "<secret>"),
        ("CREATE USER u IDENTIFIED BY 'it's p'", "<secret>"),
        ("SELEC 1; SET PASSWORD = 'p'", "SELEC 1; SET PASSWORD <secret>"),
        ("SELECT password FROM t WERE a = 'kept'", "a = 'kept'"),
        ("CREATE TABLE t (password CHAR(9), a FOO)", "FOO)"),
    ] {
        let error = parse_first(sql.as_bytes(), &Dialect::default()).unwrap_err();
        assert!(error.message().ends_with(&format!("near '{near}' at line 1")), "{error}");
    }
}
