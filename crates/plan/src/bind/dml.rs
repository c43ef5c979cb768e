//! INSERT, UPDATE and DELETE.

use std::sync::Arc;

use reckon_catalog::{Field, Table};
use reckon_error::{Result, unsupported};
use reckon_expr::Expr;
use reckon_sql::ast;
use reckon_types::DataType;

use super::Binder;
use super::scope::{Block, Clause, unknown_column};
use crate::columns::{ColumnId, Origin};
use crate::logical::Logical;
use crate::{Action, Insert, InsertRows, Node, RowLock, Update, errors};

/// The clauses that choose the rows of an UPDATE or DELETE.
struct Choice<'q> {
    statement: &'static str,
    hints: &'q [ast::Hint],
    from: &'q ast::TableRef,
    filter: Option<&'q ast::Expr>,
    order_by: &'q [ast::OrderItem],
    limit: Option<&'q ast::Expr>,
}

impl Binder<'_> {
    pub(super) fn insert(&mut self, insert: &ast::Insert) -> Result<Action> {
        refuse(&[
            (insert.replace, "REPLACE"),
            (insert.ignore, "INSERT IGNORE"),
            (!insert.on_duplicate.is_empty(), "ON DUPLICATE KEY UPDATE"),
        ])?;
        if self.env.system_table(self.database_of(&insert.table)?, &insert.table.name).is_some() {
            return Err(errors::not_updatable(&insert.table.name, "INSERT"));
        }
        let (table, block) = (self.stored_table(&insert.table)?, &mut Block::default());
        self.warn_of_unusable_hints(&insert.hints, block);
        self.scan(table.clone(), &table.name, block);
        self.tables[0].locks_rows = true;

        let mut columns = Vec::with_capacity(table.columns.len());
        for name in &insert.columns {
            let position = target_position(block, name)?;
            if columns.contains(&position) {
                return Err(errors::column_given_twice(&name.name));
            }
            columns.push(position);
        }
        let all_defaults =
            matches!(&insert.source, ast::InsertSource::Values(rows) if rows[0].is_empty());
        if columns.is_empty() && !all_defaults {
            columns.extend((0..table.columns.len()).filter(|at| table.columns[*at].is_visible()));
        }

        let rows = match &insert.source {
            ast::InsertSource::Values(rows) => {
                let bind_row = |(row, number): (&Vec<ast::Expr>, u64)| {
                    if row.len() != columns.len() {
                        return Err(errors::value_count(number));
                    }
                    row.iter()
                        .zip(&columns)
                        .map(|(value, at)| self.assigned_value(block, *at, value))
                        .collect()
                };
                InsertRows::Values(rows.iter().zip(1..).map(bind_row).collect::<Result<_>>()?)
            }
            ast::InsertSource::Query(query) => {
                let mut query = self.query(query)?;
                if query.outputs.len() != columns.len() {
                    return Err(errors::value_count(1));
                }
                let ids = self.adapt_outputs(&mut query, |at, expr| {
                    expr.for_column(&table.columns[columns[at]].data_type)
                });
                let types = ids.iter().map(|id| self.columns.data_type(*id).clone()).collect();
                InsertRows::Query {
                    source: Box::new(self.optimize(query.plan, ids.into_iter())),
                    types,
                }
            }
        };
        Ok(Action::Insert(Insert { table, columns, rows }))
    }

    pub(super) fn update(&mut self, update: &ast::Update) -> Result<Action> {
        refuse(&[(update.ignore, "UPDATE IGNORE")])?;
        let ast::Update { hints, from, filter, order_by, limit, .. } = update;
        let (filter, limit, block) = (filter.as_ref(), limit.as_ref(), &mut Block::default());
        let choice = Choice { statement: "UPDATE", hints, from, filter, order_by, limit };
        let (table, source) = self.chosen_rows(choice, block)?;
        let bind = |assignment: &ast::Assignment| {
            let position = target_position(block, &assignment.column)?;
            Ok((position, self.assigned_value(block, position, &assignment.value)?))
        };
        let assignments = update.assignments.iter().map(bind).collect::<Result<_>>()?;
        Ok(Action::Update(Update { table, source, assignments }))
    }

    pub(super) fn delete(&mut self, delete: &ast::Delete) -> Result<Action> {
        refuse(&[
            (delete.ignore, "DELETE IGNORE"),
            (!delete.targets.is_empty(), "multi-table DELETE"),
        ])?;
        let ast::Delete { hints, from, filter, order_by, limit, .. } = delete;
        let (filter, limit) = (filter.as_ref(), limit.as_ref());
        let choice = Choice { statement: "DELETE", hints, from, filter, order_by, limit };
        let (table, source) = self.chosen_rows(choice, &mut Block::default())?;
        Ok(Action::Delete { table, source })
    }

    /// A plan that locks the chosen rows, and yields their stored columns and their keys.
    fn chosen_rows(&mut self, choice: Choice, block: &mut Block) -> Result<(Arc<Table>, Node)> {
        if let ast::TableRef::Join(_) = choice.from {
            return Err(unsupported(format!("multi-table {}", choice.statement)));
        }
        let from = self.from(choice.from, choice.hints, block)?;
        let (Logical::Scan(mut scan), ast::TableRef::Table { .. }) = (from, choice.from) else {
            return Err(errors::not_updatable(&block.relations[0].alias, choice.statement));
        };
        self.warn_of_unusable_hints(choice.hints, block);
        let table = scan.table.clone();
        let mut outputs: Vec<ColumnId> = block.relations[0].ids.clone();
        for (position, column) in table.columns.iter().enumerate() {
            if let DataType::Timestamp { .. } = column.data_type {
                let origin = Origin::Stored(table.clone(), position);
                outputs[position] =
                    self.columns.add(column.data_type.clone(), column.nullable, origin);
                scan.fields.push((outputs[position], Field::Utc(position)));
            }
        }
        let key = self.add_row_key(&mut scan);

        let mut plan = Logical::Scan(scan);
        if let Some(filter) = choice.filter {
            plan = plan.filter(self.expr(block, Clause::Where, filter)?);
        }
        // There is no select list for a position to refer to.
        choice
            .order_by
            .iter()
            .try_for_each(|key| block.item_at(&key.expr, Clause::RowOrder).map(drop))?;
        let order = self.sort_keys(block, Clause::RowOrder, choice.order_by)?;
        let limit = choice.limit.map(|count| self.limit(count, None)).transpose()?;
        let lock = RowLock { exclusive: true, wait: ast::LockWait::Wait };
        let plan = plan.sort(order).limit(limit).lock(Some((lock, key)));
        Ok((table, self.optimize(plan, outputs.into_iter().chain([key]))))
    }

    /// A value for a column of the target, over the target's row. `None` is `DEFAULT`.
    fn assigned_value(
        &mut self,
        block: &mut Block,
        position: usize,
        value: &ast::Expr,
    ) -> Result<Option<Expr>> {
        if let ast::Expr::Default = value {
            return Ok(None);
        }
        let (mut value, first) =
            (self.expr(block, Clause::Value, value)?, block.relations[0].ids[0]);
        value.map_columns(&mut |id| id - first);
        Ok(Some(value.for_column(self.columns.data_type(first + position)).unwrap_or(value)))
    }
}

fn target_position(block: &Block, name: &ast::ColumnName) -> Result<usize> {
    let id = block.table_column(name, Clause::Value)?;
    Ok(id.ok_or_else(|| unknown_column(name, Clause::Value))? - block.relations[0].ids[0])
}

fn refuse(features: &[(bool, &str)]) -> Result<()> {
    features.iter().find(|(used, _)| *used).map_or(Ok(()), |(_, name)| Err(unsupported(name)))
}
