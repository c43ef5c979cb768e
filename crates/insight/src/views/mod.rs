//! The system tables.

mod by_digest;
mod plans;
mod process_list;
mod slow_query;
mod statements;
mod top_sql;

use std::sync::Arc;

use reckon_catalog::{SystemTable, SystemTableBuilder};
use reckon_error::Result;
use reckon_sql::Digest;
use reckon_types::DataType;

pub(crate) use self::process_list::show as show_process_list;
pub(crate) use self::slow_query::latest as latest_slow_runs;
use crate::insight::Shared;

const INFORMATION_SCHEMA: &str = "information_schema";
const MICROSECONDS: DataType = DataType::DateTime { fsp: 6 };

pub(crate) fn all(shared: &Arc<Shared>) -> Vec<(&'static str, Arc<SystemTable>)> {
    vec![
        (INFORMATION_SCHEMA, top_sql::seconds(shared)),
        (INFORMATION_SCHEMA, top_sql::recent(shared)),
        (INFORMATION_SCHEMA, top_sql::history(shared)),
        (INFORMATION_SCHEMA, plans::table(shared)),
        (INFORMATION_SCHEMA, statements::current(shared)),
        (INFORMATION_SCHEMA, statements::history(shared)),
        (INFORMATION_SCHEMA, process_list::table(shared)),
        (INFORMATION_SCHEMA, slow_query::table(shared)),
        ("performance_schema", by_digest::table(shared)),
    ]
}

fn view<I: IntoIterator<IntoIter: Send + 'static>>(
    name: &str,
    shared: &Arc<Shared>,
    rows: impl Fn(&Shared) -> Result<I> + Send + Sync + 'static,
) -> SystemTableBuilder<I::Item> {
    let shared = Arc::clone(shared);
    SystemTable::build(name, move || rows(&shared))
}

/// The kinds of column that several views have.
trait Columns<Row>: Sized {
    fn text(self, name: &str, get: fn(&Row) -> Option<&str>) -> Self;

    fn digest(self, name: &str, get: fn(&Row) -> Option<Digest>) -> Self;

    /// Empty for a statement without a plan, and NULL where there is no statement.
    fn plan_digest(self, get: fn(&Row) -> Option<Option<Digest>>) -> Self;
}

impl<Row: 'static> Columns<Row> for SystemTableBuilder<Row> {
    fn text(self, name: &str, get: fn(&Row) -> Option<&str>) -> Self {
        self.typed_column(name, DataType::TEXT, move |row| get(row).map(str::to_owned))
    }

    fn digest(self, name: &str, get: fn(&Row) -> Option<Digest>) -> Self {
        self.typed_column(name, DataType::varchar(64), move |row| get(row).map(hex))
    }

    fn plan_digest(self, get: fn(&Row) -> Option<Option<Digest>>) -> Self {
        let text = move |row: &Row| get(row).map(|plan| plan.map(hex).unwrap_or_default());
        self.typed_column("PLAN_DIGEST", DataType::varchar(64), text)
    }
}

fn hex(digest: Digest) -> String {
    digest.to_string()
}
