mod definitions;
mod digests;
mod expressions;
mod limits;
mod passwords;
mod queries;
mod render;
mod statements;

use reckon_error::Error;
use reckon_sql::ast::Statement;
use reckon_sql::{Dialect, parse_first};

#[track_caller]
fn parse(sql: &str) -> Statement {
    match parse_first(sql.as_bytes(), &Dialect::default()) {
        Ok(parsed) => parsed.statement,
        Err(error) => panic!("{sql}: {error}"),
    }
}

#[track_caller]
fn fail(sql: &str) -> Error {
    match parse_first(sql.as_bytes(), &Dialect::default()) {
        Ok(_) => panic!("{sql}: accepted"),
        Err(error) => error,
    }
}

/// The statements of `outcomes.txt`, each with its error number, or 0 if it parses.
fn outcomes() -> Vec<(u16, &'static str)> {
    let lines = include_str!("outcomes.txt").lines();
    let cases = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let cases = cases.map(|line| line.split_once(' ').unwrap());
    cases.map(|(code, sql)| (code.parse().unwrap_or(0), sql)).collect()
}
