//! UPDATE and DELETE, of one table or several.

use std::sync::Arc;

use reckon_catalog::{Field, Table};
use reckon_error::Result;
use reckon_sql::ast::{self, Privileges};
use reckon_types::DataType;

use super::insert::target_column;
use super::targets::Targets;
use super::{Binder, errors, place};
use crate::bind::scope::{Block, Clause, Names, Relation};
use crate::columns::{ColumnId, Origin};
use crate::logical::{Logical, Scan};
use crate::{Action, Assignments, Chosen, Node, Operation, RowLock, Write, WriteKind};

/// The clauses that choose the rows, after FROM.
struct Choice<'q> {
    filter: Option<&'q ast::Expr>,
    order_by: &'q [ast::OrderItem],
    limit: Option<&'q ast::Expr>,
}

/// A table in FROM whose rows change.
struct Changed {
    table: Arc<Table>,
    alias: String,
    /// The id of its first column. The others follow.
    first: ColumnId,
    /// UPDATE or DELETE.
    does: Privileges,
}

impl Binder<'_> {
    pub(in crate::bind) fn update(&mut self, update: &ast::Update) -> Result<Action> {
        let ast::Update { hints, from, filter, order_by, limit, .. } = update;
        let block = &mut Block::default();
        let mut plan = self.from(from, hints, block)?;
        self.warn_of_unusable_hints(hints, block);

        let mut sets: Vec<(Changed, Assignments)> = Vec::new();
        for assignment in &update.assignments {
            let id = target_column(block, &assignment.column)?;
            let changed = changed_table(&mut plan, block, id, Privileges::UPDATE)?;
            let position = id - changed.first;
            let value = self.assigned_value(
                block,
                (&changed.table, changed.first),
                position,
                &assignment.value,
            )?;
            let at = sets.binary_search_by_key(&changed.first, |(it, _)| it.first).unwrap_or_else(
                |at| {
                    sets.insert(at, (changed, Assignments { values: Vec::new(), in_turn: false }));
                    at
                },
            );
            sets[at].1.values.push((position, value));
        }
        check_keys_updated_once(&sets)?;
        // MySQL changes the first table of a join as it reads it, unless that could mislead the read.
        let (first, assignments) = &mut sets[0];
        let reads = self.tables.iter().filter(|used| used.table.id == first.table.id).count();
        assignments.in_turn = block.relations.len() == 1
            || block.relations[0].ids[0] == first.first
                && reads == 1
                && !moves_rows(first, assignments);

        let (changed, mut assignments): (Vec<_>, Vec<_>) = sets.into_iter().unzip();
        let mut layout = Vec::new();
        for Changed { table, first, .. } in &changed {
            // The row's key will take the last place.
            layout.extend((*first..first + table.columns.len()).chain([ColumnId::MAX]));
        }
        let values =
            assignments.iter_mut().flat_map(|it| &mut it.values).flat_map(|(_, value)| value);
        values.for_each(|value| place(value, &mut layout));
        let choice = Choice { filter: filter.as_ref(), order_by, limit: limit.as_ref() };
        let (chosen, targets) = self.choose(plan, block, choice, &changed, layout)?;
        let (targets, kind) = (self.targets(targets)?, WriteKind::Update(chosen, assignments));
        Ok(Action::Write(Write { targets, ignore: update.ignore, kind }))
    }

    pub(in crate::bind) fn delete(&mut self, delete: &ast::Delete) -> Result<Action> {
        let ast::Delete { hints, from, filter, order_by, limit, .. } = delete;
        let block = &mut Block::default();
        let mut plan = self.from(from, hints, block)?;
        self.warn_of_unusable_hints(hints, block);

        let mut relations = Vec::from_iter(delete.targets.is_empty().then_some(0));
        for name in &delete.targets {
            let at = block
                .relations
                .iter()
                .position(|it| it.is_named(name.schema.as_deref(), &name.name));
            let at = at.ok_or_else(|| errors::unknown_delete_target(&name.name))?;
            if relations.contains(&at) {
                return Err(crate::errors::alias_not_unique(&name.name));
            }
            relations.push(at);
        }
        relations.sort_unstable();
        let changed = |at: usize| {
            changed_table(&mut plan, block, block.relations[at].ids[0], Privileges::DELETE)
        };
        let changed = relations.into_iter().map(changed).collect::<Result<Vec<_>>>()?;
        let choice = Choice { filter: filter.as_ref(), order_by, limit: limit.as_ref() };
        let (chosen, targets) = self.choose(plan, block, choice, &changed, Vec::new())?;
        let (targets, kind) = (self.targets(targets)?, WriteKind::Delete(chosen));
        Ok(Action::Write(Write { targets, ignore: delete.ignore, kind }))
    }

    /// Plans a source that yields the changed tables' rows, and then the rest of `layout`.
    fn choose(
        &mut self,
        mut plan: Logical,
        block: &mut Block,
        choice: Choice,
        changed: &[Changed],
        layout: Vec<ColumnId>,
    ) -> Result<(Chosen, Targets)> {
        let (mut outputs, mut locks, wait) = (Vec::new(), Vec::new(), ast::LockWait::Wait);
        let (mut targets, mut tables) = (Targets::default(), Vec::new());
        for Changed { table, first, does, .. } in changed {
            tables.push((self.add_target(&mut targets, table, *does)?, outputs.len()));
            let scan = plan.scan_of(*first).expect("it was found before");
            outputs.extend(self.stored_columns(scan));
            let (lock, key) = self.lock_scan(scan, RowLock { exclusive: true, wait });
            outputs.push(key);
            locks.push((lock, key));
        }
        outputs.extend(layout.get(outputs.len()..).unwrap_or_default());
        // As in InnoDB, rows that are only read must stay as they are, too.
        for relation in &block.relations {
            let is_changed = changed.iter().any(|it| it.first == relation.ids[0]);
            if let Some(scan) = stored_scan(&mut plan, relation).filter(|_| !is_changed) {
                locks.push(self.lock_scan(scan, RowLock { exclusive: false, wait }));
            }
        }

        if let Some(filter) = choice.filter {
            plan = plan.filter(self.expr(block, Clause::Where, filter)?);
        }
        // There is no select list for a position to refer to.
        for key in choice.order_by {
            block.item_at(&key.expr, Clause::RowOrder)?;
        }
        let order = self.sort_keys(block, Clause::RowOrder, choice.order_by)?;
        let limit = choice.limit.map(|count| self.limit(count, None)).transpose()?;
        changed.iter().try_for_each(|it| self.check_not_read_by_subquery(&it.table, &it.alias))?;
        let plan = plan.sort(order).limit(limit).lock(locks);
        let source = self.optimize(plan, outputs.into_iter());
        if self.settings.safe_updates && choice.limit.is_none() && scans_whole_table(&source) {
            return Err(errors::unsafe_update());
        }
        Ok((Chosen { source, tables, is_join: block.relations.len() > 1 }, targets))
    }

    /// Makes the scan yield its columns as they are stored. Returns their ids.
    fn stored_columns(&mut self, scan: &mut Scan) -> Vec<ColumnId> {
        let table = scan.table.clone();
        let stored = |(position, column): (usize, &reckon_catalog::Column)| {
            let DataType::Timestamp { .. } = column.data_type else {
                return scan.column_id(position);
            };
            let id = self.columns.add(
                column.data_type.clone(),
                true,
                Origin::Stored(table.clone(), position),
            );
            scan.fields.push((id, Field::Utc(position)));
            id
        };
        table.columns.iter().enumerate().map(stored).collect()
    }
}

/// The table that holds the column `id`, which must be a stored one.
fn changed_table(
    plan: &mut Logical,
    block: &Block,
    id: ColumnId,
    does: Privileges,
) -> Result<Changed> {
    let relation = block.relation_of(id).expect("the name was resolved in this block");
    let scan = stored_scan(plan, relation);
    let scan =
        scan.ok_or_else(|| crate::errors::not_updatable(&relation.alias, &does.names()[0]))?;
    Ok(Changed {
        table: scan.table.clone(),
        alias: relation.alias.clone(),
        first: scan.column_id(0),
        does,
    })
}

/// A derived table may pass a scan's columns on, but that does not make it that table.
fn stored_scan<'p>(plan: &'p mut Logical, relation: &Relation) -> Option<&'p mut Scan> {
    plan.scan_of(relation.ids[0]).filter(|_| matches!(relation.names, Names::Stored(_)))
}

fn moves_rows(changed: &Changed, assignments: &Assignments) -> bool {
    let key = &changed.table.primary_key;
    assignments.values.iter().any(|(at, _)| key.iter().any(|part| part.column == *at))
}

/// A row that has moved could not be found under its other alias.
fn check_keys_updated_once(sets: &[(Changed, Assignments)]) -> Result<()> {
    for (at, (a, of_a)) in sets.iter().enumerate() {
        for (b, of_b) in sets[at + 1..].iter().filter(|(b, _)| b.table.id == a.table.id) {
            if moves_rows(a, of_a) || moves_rows(b, of_b) {
                return Err(errors::key_updated_twice(&a.alias, &b.alias));
            }
        }
    }
    Ok(())
}

fn scans_whole_table(node: &Node) -> bool {
    match &node.operation {
        Operation::Read(reader) => reader.access.is_full(),
        Operation::LookUp(look_up) => look_up.index.access.is_full(),
        _ => node.inputs().into_iter().any(scans_whole_table),
    }
}
