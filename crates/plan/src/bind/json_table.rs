//! `JSON_TABLE`, a lateral table over no input.

use reckon_error::{Result, unsupported};
use reckon_expr::{Expr, JsonColumn, JsonRows, JsonTable};
use reckon_operators::Step;
use reckon_sql::ast::{self, JsonFallback, Literal};
use reckon_types::NumberFormat;

use super::binder::Binder;
use super::block::QueryBlock;
use super::clause::Clause;
use super::output::{BoundQuery, Output};
use crate::logical::Logical;

impl Binder<'_> {
    pub(super) fn json_table(
        &mut self,
        table: &ast::JsonTable,
        block: &mut QueryBlock,
    ) -> Result<Logical> {
        let document = self.laterally(|binder| {
            binder.expr(&mut QueryBlock::default(), Clause::Value, &table.document)
        })?;
        let mut columns = Vec::new();
        let rows = self.json_rows(&table.rows, &mut columns)?;
        let output = |JsonColumn { name, data_type, format, .. }: &JsonColumn| {
            // MySQL takes ZEROFILL here, and prints no zeros.
            let format = NumberFormat { zerofill: false, ..*format };
            let like = Expr { format, ..Expr::column(0, data_type.clone(), true) };
            let id = self.columns.add_named(&like, format!("{}.{name}", table.alias));
            Output::unattached(id, name.clone())
        };
        let outputs: Vec<_> = columns.iter().map(output).collect();
        let step = Step::JsonTable(Box::new(JsonTable { document, rows, columns }));
        let plan = Logical::Dual.step(step, outputs.iter().map(|output| output.id).collect());
        BoundQuery { plan, outputs }.into_table(&table.alias, &[], block)
    }

    /// Adds the columns of `written` to `all`.
    fn json_rows(&self, written: &ast::JsonRows, all: &mut Vec<JsonColumn>) -> Result<JsonRows> {
        let mut rows = JsonRows::new(&written.path)?;
        for column in &written.columns {
            let column = match column {
                ast::JsonColumn::Nested(nested) => {
                    rows.nested.push(self.json_rows(nested, all)?);
                    continue;
                }
                ast::JsonColumn::Ordinality(name) => JsonColumn::ordinality(name),
                ast::JsonColumn::Path { name, data_type, path, fallbacks } => {
                    let (data_type, format) = self.env.column_type(name, data_type, self.cx)?;
                    let column = JsonColumn::new(name, data_type, format);
                    match fallbacks.as_deref() {
                        None => column.exists(path)?,
                        Some([on_empty, on_error]) => {
                            let fallbacks = [json_text(on_empty)?, json_text(on_error)?];
                            column.value(path, fallbacks, self.cx)?
                        }
                    }
                }
            };
            rows.columns.push(all.len());
            all.push(column);
        }
        Ok(rows)
    }
}

fn json_text(fallback: &JsonFallback) -> Result<Option<&[u8]>> {
    match fallback {
        JsonFallback::Error => Ok(None),
        JsonFallback::Null => Ok(Some(b"null")),
        JsonFallback::Default(ast::Expr::Literal(Literal::String { bytes, .. })) => Ok(Some(bytes)),
        JsonFallback::Default(_) => Err(unsupported("a DEFAULT in JSON_TABLE that is no string")),
    }
}
