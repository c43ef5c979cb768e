//! The ANALYZE TABLE statement, and MySQL's reply to it.

use std::sync::Arc;

use reckon_catalog::{SystemTable, Table, same_name};
use reckon_copr::AnalyzeFigures;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_sql::ast::{AnalyzeTable, AnalyzeTarget};
use reckon_stats::{Options, Subject};

use crate::{Settings, Statistics, errors, options};

/// Finds a table by its database and name, and keeps its definition from changing.
type OpenTable<'a> = dyn FnMut(&str, &str) -> Result<Option<Arc<Table>>> + 'a;

/// One execution of the statement.
pub struct Analyze<'a> {
    pub statistics: &'a Statistics,
    pub cx: &'a Arc<Context>,
    pub settings: Settings,
    /// The current database.
    pub database: Option<&'a str>,
    pub connection_id: u32,
    /// Over all the tables read so far. It is kept when the statement fails.
    pub figures: AnalyzeFigures,
}

/// `Msg_type` and `Msg_text`.
type Message = (&'static str, String);

impl Analyze<'_> {
    pub fn run(
        &mut self,
        statement: &AnalyzeTable,
        open: &mut OpenTable,
    ) -> Result<Arc<SystemTable>> {
        let options = options::checked(statement)?;
        let (histograms, operation) = match &statement.target {
            AnalyzeTarget::UpdateHistogram(_) | AnalyzeTarget::DropHistogram(_) => {
                (true, "histogram")
            }
            _ => (false, "analyze"),
        };
        let mut rows: Vec<(String, Message)> = Vec::new();
        if histograms && statement.tables.len() > 1 {
            let text = "Only one table can be specified while modifying histogram statistics.";
            return Ok(reply(operation, vec![(String::new(), ("Error", text.into()))]));
        }
        for name in &statement.tables {
            let database = name.schema.as_deref().or(self.database);
            let database = database.ok_or_else(errors::no_database_selected)?;
            let full_name = format!("{database}.{}", name.name);
            let messages = match open(database, &name.name)? {
                Some(table) => self.run_on(&table, &statement.target, options)?,
                None => {
                    let missing = match self.statistics.catalog.schema().view(database, &name.name)
                    {
                        Some(_) => ("Error", format!("'{full_name}' is not BASE TABLE")),
                        None => ("Error", format!("Table '{full_name}' doesn't exist")),
                    };
                    let failed = (!histograms).then(|| ("status", "Operation failed".into()));
                    [missing].into_iter().chain(failed).collect()
                }
            };
            rows.extend(messages.into_iter().map(|message| (full_name.clone(), message)));
        }
        Ok(reply(operation, rows))
    }

    fn run_on(
        &mut self,
        table: &Arc<Table>,
        target: &AnalyzeTarget,
        options: Options,
    ) -> Result<Vec<Message>> {
        let (mut subjects, scope): (Vec<Subject>, String) = match target {
            AnalyzeTarget::UpdateHistogram(names) => {
                return self.update_histograms(table, names, options);
            }
            AnalyzeTarget::DropHistogram(names) => return self.drop_histograms(table, names),
            AnalyzeTarget::AllColumns => (
                Subject::columns(table).chain(Subject::keys(table)).collect(),
                "all columns".into(),
            ),
            AnalyzeTarget::Columns(names) => {
                let named = |name: &String| {
                    column(table, name).ok_or_else(|| errors::unknown_column(name, &table.name))
                };
                let subjects = names.iter().map(named).chain(Subject::keys(table).map(Ok));
                (subjects.collect::<Result<_>>()?, format!("columns {}", names.join(", ")))
            }
            AnalyzeTarget::Indexes(names) if names.is_empty() => {
                (Subject::keys(table).collect(), "all indexes".into())
            }
            AnalyzeTarget::Indexes(names) => {
                let subjects = names.iter().map(|name| key(table, name));
                (subjects.collect::<Result<_>>()?, format!("index {}", names.join(", ")))
            }
        };
        subjects.sort_unstable();
        subjects.dedup();
        self.analyze_table(table, &subjects, &scope, options)?;
        Ok(vec![("status", "OK".into())])
    }

    fn update_histograms(
        &mut self,
        table: &Arc<Table>,
        names: &[String],
        options: Options,
    ) -> Result<Vec<Message>> {
        let names = in_reply_order(names)?;
        let subjects: Vec<_> = names.iter().filter_map(|name| column(table, name)).collect();
        if !subjects.is_empty() {
            self.analyze_table(
                table,
                &subjects,
                &format!("columns {}", names.join(", ")),
                options,
            )?;
        }
        let message = |name| match column(table, name) {
            Some(_) => ("status", format!("Histogram statistics created for column '{name}'.")),
            None => ("Error", format!("The column '{name}' does not exist.")),
        };
        Ok(names.into_iter().map(message).collect())
    }

    fn drop_histograms(&self, table: &Table, names: &[String]) -> Result<Vec<Message>> {
        let message = |name| {
            Ok(
                match column(table, name).map(|subject| self.remove(table, subject)).transpose()? {
                    Some(true) => {
                        ("status", format!("Histogram statistics removed for column '{name}'."))
                    }
                    _ => ("Error", format!("No histogram statistics found for column '{name}'.")),
                },
            )
        };
        in_reply_order(names)?.into_iter().map(message).collect()
    }

    pub(crate) fn add_figures(&mut self, table: AnalyzeFigures) {
        self.figures = AnalyzeFigures {
            peak_scans: self.figures.peak_scans.max(table.peak_scans),
            peak_collectors: self.figures.peak_collectors.max(table.peak_collectors),
            merged_tasks: self.figures.merged_tasks + table.merged_tasks,
            ..table
        };
    }
}

fn column(table: &Table, name: &str) -> Option<Subject> {
    table.column_position(name).map(|at| Subject::Column(table.columns[at].id))
}

fn key(table: &Table, name: &str) -> Result<Subject> {
    let key = table.key_named(name).ok_or_else(|| errors::unknown_key(name, &table.name))?;
    Ok(Subject::of_key(table, key))
}

fn in_reply_order(names: &[String]) -> Result<Vec<&str>> {
    let mut names: Vec<&str> = names.iter().map(String::as_str).collect();
    names.sort_by_cached_key(|name| name.to_lowercase());
    match names.windows(2).find(|pair| same_name(pair[0], pair[1])) {
        Some(pair) => Err(errors::duplicate_column(pair[1])),
        None => Ok(names),
    }
}

/// The result of a statement that reports on each of its tables.
pub fn reply(operation: &'static str, rows: Vec<(String, Message)>) -> Arc<SystemTable> {
    SystemTable::of(rows)
        .column("Table", |(table, _)| table.clone())
        .column("Op", move |_| operation)
        .column("Msg_type", |(_, (kind, _))| *kind)
        .column("Msg_text", |(_, (_, text))| text.clone())
        .finish()
}
