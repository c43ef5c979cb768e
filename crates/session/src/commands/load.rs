//! LOAD DATA ... STAGED, which fills a hidden copy of its table and publishes that.

use reckon_error::Result;
use reckon_sql::ast;
use reckon_types::Completion;

use super::query::{self, Destination};
use super::{ddl, table_locks};
use crate::frame::Frame;
use crate::planning;

/// It commits the open transaction first, as DDL does.
pub(crate) fn staged(
    frame: &mut Frame,
    tree: &ast::Statement,
    name: &ast::TableName,
) -> Result<Completion> {
    // Whatever can be refused at once is, before the table is locked and copied.
    query::check_local_files(frame)?;
    planning::plan_anew(frame, tree)?;
    frame.cx.warnings.truncate(0);
    let rebuild = ast::Ddl::AlterTable { name: name.clone(), actions: Vec::new() };
    let _schema_lock = table_locks::begin_ddl(frame, &rebuild)?;
    let staging = ddl::with_runner(frame, |runner| runner.start_staging(name))?;
    let loaded = query::run_into(frame, tree, Destination::Stage(&staging.copy()));
    frame.session.transaction = None;
    let loaded = loaded?;
    let done = ddl::with_runner(frame, |it| it.finish_staging(staging, loaded.affected_rows))?;
    ddl::finish(frame, done).map(|_| loaded)
}
