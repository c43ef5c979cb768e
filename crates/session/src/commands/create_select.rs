//! CREATE TABLE ... SELECT. An INSERT inside it fills the table before anyone can see it.

use reckon_error::Result;
use reckon_sql::ast::{self, CreateTable, OnDuplicate, Query};
use reckon_types::Completion;

use super::ddl;
use crate::frame::Frame;
use crate::{admission, run, transaction};

pub(crate) fn run(
    frame: &mut Frame,
    statement: &ast::Ddl,
    definition: &CreateTable,
    query: &(OnDuplicate, Box<Query>),
) -> Result<Completion> {
    let _schema_lock = ddl::begin(frame, statement)?;
    let Some(filling) = ddl::with_runner(frame, |it| it.start_filling(definition, query))? else {
        return Ok(Completion::default());
    };
    let inserted = frame.inside(|inner| run::run(inner, &filling.insert));
    let inserted = admission::apply_rules(frame, inserted);
    if !definition.temporary {
        match inserted {
            Ok(_) => transaction::commit(frame)?,
            Err(_) => frame.session.transaction = None,
        }
    }
    let inserted = inserted?;
    ddl::with_runner(frame, |it| it.finish_filling(filling))?;
    ddl::count_temporary_tables(frame);
    Ok(inserted)
}
