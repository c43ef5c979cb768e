use reckon_sql::ast::*;

use crate::parse;

fn ddl(sql: &str) -> Ddl {
    let Statement::Ddl(ddl) = parse(sql) else { panic!("{sql}") };
    *ddl
}

fn table(elements: &str) -> CreateTable {
    let Ddl::CreateTable(table) = ddl(&format!("CREATE TABLE t {elements}")) else { panic!() };
    *table
}

#[test]
fn synonyms_make_one_tree() {
    let pairs = [
        ("a BOOL", "a TINYINT(1)"),
        ("a SERIAL", "a BIGINT UNSIGNED NOT NULL AUTO_INCREMENT UNIQUE"),
        ("a INT KEY", "a INTEGER, PRIMARY KEY (a)"),
        ("a FLOAT(25)", "a DOUBLE PRECISION"),
        ("a NCHAR VARYING(3)", "a VARCHAR(3) CHARSET 'UTF8MB3'"),
        ("a LONG VARBINARY", "a MEDIUMBLOB"),
        ("a INT ZEROFILL", "a INT UNSIGNED ZEROFILL"),
        ("a INT, CONSTRAINT k UNIQUE (a)", "a INT, UNIQUE INDEX k (a ASC)"),
    ];
    for (short, long) in pairs {
        assert_eq!(table(&format!("({short})")), table(&format!("({long})")));
    }
    assert_eq!(
        ddl("CREATE INDEX i ON t (a) LOCK NONE"),
        ddl("ALTER TABLE t ADD KEY i (a), LOCK = NONE")
    );
    assert_eq!(ddl("DROP INDEX `PRIMARY` ON t"), ddl("ALTER TABLE t DROP PRIMARY KEY"));
    assert_eq!(ddl("ALTER TABLE t MODIFY a INT"), ddl("ALTER TABLE t CHANGE a a INT"));
}

#[test]
fn defaults_keep_their_text() {
    let columns =
        table("(a INT DEFAULT -1 NOT NULL, b INT DEFAULT ( a + 1 ), c DATETIME(3) DEFAULT now(3))")
            .columns;
    assert!(matches!(&columns[0].default, Some(ColumnDefault::Literal(d)) if d.text == "-1"));
    assert!(matches!(&columns[1].default, Some(ColumnDefault::Expr(d)) if d.text == "a + 1"));
    assert_eq!(columns[2].default, Some(ColumnDefault::Now(3)));
    assert_eq!((columns[0].nullable, columns[1].nullable), (Some(false), None));
}

#[test]
fn keys_and_options() {
    let table = table(
        "(a TEXT, KEY k (a(4) DESC) INVISIBLE, FOREIGN KEY (a) REFERENCES p (b) ON DELETE SET NULL)
         /*! ENGINE = innodb */ AUTO_INCREMENT 7, DEFAULT CHARSET = Latin1 ROW_FORMAT = DYNAMIC",
    );
    let [Constraint::Index(index), Constraint::ForeignKey(key)] = &table.constraints[..] else {
        panic!()
    };
    assert_eq!(
        index.parts,
        [KeyPart { column: "a".into(), expr: None, prefix: Some(4), descending: true }]
    );
    assert!(index.invisible);
    assert_eq!(
        (key.on_delete, key.on_update),
        (ReferenceAction::SetNull, ReferenceAction::NoAction)
    );
    let encoding = Encoding { charset: Some("latin1".into()), collation: None };
    let engine = Some("innodb".into());
    assert_eq!(
        table.options,
        TableOptions {
            engine,
            encoding,
            auto_increment: Some(7),
            comment: None,
            tuning: vec![("ROW_FORMAT", "DYNAMIC".into())]
        }
    );
}
