//! What the system tables have in common.

use std::sync::Arc;

use reckon_catalog::{SeenBy, SystemTable, SystemTableBuilder};
use reckon_error::Result;
use reckon_sql::Digest;
use reckon_types::DataType;

use crate::collect::recorder::Recorder;

/// A statement's text is for its own user.
pub(super) const OWN_USER: SeenBy = SeenBy::Owner { user: "USER" };
pub(super) const MICROSECONDS: DataType = DataType::DateTime { fsp: 6 };

pub(super) fn view<I: IntoIterator<IntoIter: Send + 'static>>(
    name: &str,
    seen_by: SeenBy,
    recorder: &Arc<Recorder>,
    rows: impl Fn(&Recorder) -> Result<I> + Send + Sync + 'static,
) -> SystemTableBuilder<I::Item> {
    let recorder = Arc::clone(recorder);
    SystemTable::build(name, seen_by, move || rows(&recorder))
}

/// The kinds of column that several views have.
pub(super) trait Columns<Row>: Sized {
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
