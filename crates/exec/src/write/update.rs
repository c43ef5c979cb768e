use reckon_error::Result;
use reckon_expr::Expr;
use reckon_plan::Update;
use reckon_types::{Batch, Column, DataType};

use super::Written;
use super::assign::Assigner;
use super::auto_increment::AutoIncrement;
use super::writer::Writer;
use crate::Execution;
use crate::read::row_keys;

impl Execution {
    pub fn update(&self, plan: &Update) -> Result<Written> {
        let table = &*plan.table;
        let assigner = Assigner { table, cx: &self.cx, generates_ids: false, refuses_null: false };
        let is_assigned =
            |position: usize| plan.assignments.iter().any(|(target, _)| *target == position);
        let assigned: Vec<usize> = (0..table.columns.len()).filter(|at| is_assigned(*at)).collect();
        let stamped: Vec<usize> = (0..table.columns.len())
            .filter(|at| table.columns[*at].on_update_now && !is_assigned(*at))
            .collect();
        let touched = [&assigned[..], &stamped].concat();
        let auto_increment =
            AutoIncrement::of(table, self)?.filter(|ids| is_assigned(ids.position));
        // `@n := @n + 1` must see the rows one after another.
        let by_row =
            plan.assignments.iter().flat_map(|(_, expr)| expr).any(Expr::assigns_variables);

        let (mut source, mut writer, mut written) =
            (self.build(&plan.source)?, Writer::new(self, table), Written::default());
        while let Some(batch) = source.next(&self.cx)? {
            let step = if by_row { 1 } else { batch.len() };
            for old in (0..batch.len()).step_by(step).map(|first| batch.slice(first, step)) {
                let mut new = assign(plan, &assigner, &old, written.matched + 1)?;
                for &position in &stamped {
                    let now = Column::repeat(
                        &assigner.now(position),
                        &table.columns[position].data_type,
                        old.len(),
                    );
                    new[position] = assigner.stored(position, now);
                }
                if let Some(ids) = &auto_increment {
                    ids.skip_past(
                        (0..old.len()).filter_map(|row| new[ids.position].value(row).as_integer()),
                    )?;
                }
                let new = Batch::new(new, old.len());
                for (row, key) in row_keys(&old, table.columns.len()).enumerate() {
                    if assigned
                        .iter()
                        .any(|at| old.column(*at).value(row) != new.column(*at).value(row))
                    {
                        writer.update(&old, &new, row, key, &touched)?;
                        written.updated += 1;
                    }
                }
                written.matched += old.len() as u64;
            }
        }
        Ok(written)
    }
}

/// The stored columns after the assignments, each of which sees those before it.
fn assign(plan: &Update, assigner: &Assigner, old: &Batch, first_row: u64) -> Result<Vec<Column>> {
    let columns = &plan.table.columns;
    let mut stored = old.columns()[..columns.len()].to_vec();
    let as_seen = |(values, column): (&Column, &reckon_catalog::Column)| match column.data_type {
        DataType::Timestamp { .. } => values.from_utc(&assigner.cx.time_zone),
        _ => values.clone(),
    };
    let mut seen: Vec<Column> = stored.iter().zip(columns).map(as_seen).collect();
    for (position, expr) in &plan.assignments {
        seen[*position] = match expr {
            Some(expr) => {
                let values = expr.eval(&Batch::new(seen.clone(), old.len()), assigner.cx)?;
                assigner.column(*position, values, &expr.data_type, first_row)?
            }
            None => Column::repeat(
                &assigner.default(*position)?,
                &columns[*position].data_type,
                old.len(),
            ),
        };
        stored[*position] = assigner.stored(*position, seen[*position].clone());
    }
    Ok(stored)
}
