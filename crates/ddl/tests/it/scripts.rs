//! Replays the files in `tests/scripts`. A line that starts with `> ` is a statement, and what
//! follows is its answer. The answers are MySQL 8.4's, except in `differences.txt`.

use reckon_ddl::Asker;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_sql::ast::Statement;
use reckon_types::{SqlMode, TimeZone};

use crate::harness::{Server, context, lines, parse, run};

struct Session {
    server: Server,
    sql_mode: SqlMode,
    time_zone: TimeZone,
}

impl Session {
    fn answer(&mut self, sql: &str) -> Result<Vec<String>> {
        let setting = |name| sql.strip_prefix(name).map(|value| value.trim_matches('\''));
        if let Some(modes) = setting("set sql_mode = ") {
            self.sql_mode = SqlMode::parse(modes)?;
        } else if let Some(zone) = setting("set time_zone = ") {
            self.time_zone = TimeZone::parse(zone)?;
        } else if let Statement::Show(show) = parse(sql)? {
            let (cx, schema) = (&self.context(), &self.server.catalog.schema());
            let asker = Asker { cx, schema, database: Some("test"), quotes_all_names: true };
            let table = self.server.metadata().show(&show, &asker)?;
            return Ok(lines(&table.unwrap(), &self.time_zone));
        } else if let Some(rest) = sql.strip_prefix("select * from information_schema.") {
            return Ok(self.select(rest));
        } else {
            return self.change(sql);
        }
        Ok(Vec::new())
    }

    /// `TABLE where column = 'value'`. Rows come in the table's own order, whatever follows.
    fn select(&self, from: &str) -> Vec<String> {
        let words: Vec<_> = from.split(' ').collect();
        let tables = self.server.metadata().information_schema();
        let table = tables.iter().find(|table| table.name() == words[0]).unwrap();
        let mut rows = lines(table, &self.time_zone);
        let heading = rows.remove(0);
        if let [_, "where", column, "=", value, ..] = words[..] {
            let at = heading.split('|').position(|name| name == column).unwrap();
            rows.retain(|row| row.split('|').nth(at) == Some(value.trim_matches('\'')));
        }
        [vec![heading], rows].concat()
    }

    fn context(&self) -> Context {
        Context { sql_mode: self.sql_mode, time_zone: self.time_zone.clone(), ..context() }
    }

    fn change(&self, sql: &str) -> Result<Vec<String>> {
        let cx = self.context();
        let done = run(self.server.ddl(&cx), sql)?;
        let status = format!("ok {} {}", done.affected_rows, done.info).trim_end().to_owned();
        let warnings = cx.warnings.take().into_iter().map(|(level, warning)| {
            let level = format!("{level:?}").to_lowercase();
            format!("{level} {}: {}", warning.code(), warning.message())
        });
        Ok(Some(status).filter(|status| status != "ok 0").into_iter().chain(warnings).collect())
    }
}

fn replay(script: &str) {
    let mut session =
        Session { server: Server::new(), sql_mode: SqlMode::DEFAULT, time_zone: TimeZone::UTC };
    let mut wrong = Vec::new();
    for case in script.strip_prefix("> ").unwrap().trim_end().split("\n> ") {
        let (sql, expected) = case.split_once('\n').unwrap_or((case, ""));
        let actual = match session.answer(sql) {
            Ok(lines) => lines.join("\n"),
            Err(error) => format!("error {}: {}", error.code(), error.message()),
        };
        if actual != expected {
            wrong.push(format!("> {sql}\nexpected:\n{expected}\nactual:\n{actual}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

macro_rules! scripts {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            replay(include_str!(concat!("../scripts/", stringify!($name), ".txt")));
        }
    )*};
}

scripts!(alter, columns, databases, differences, information_schema, keys);
