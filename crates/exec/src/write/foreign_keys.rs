//! Foreign keys.
//!
//! The lock on a parent's referenced key settles every race. Whoever writes a child holds it shared,
//! and then looks for the parent in the latest commit. Whoever removes the key holds it exclusively,
//! so by then every child is committed or its own, and no other can come.

use hashbrown::HashSet;
use reckon_catalog::ReferenceAction;
use reckon_error::{Error, Result};
use reckon_table::{KeyOf, Link, TargetId};
use reckon_txn::LockMode;
use reckon_types::{Assign, Batch, Column, Value, convert};

use super::assign::Assigner;
use super::{Writer, errors};

/// InnoDB's limit on the changes that lead to one another, counting the statement's own.
const MAX_CASCADE: usize = 15;

impl<'a> Writer<'a> {
    pub(super) fn first_orphan(&self, link: &Link, rows: &Batch) -> Result<Option<usize>> {
        let refers =
            |row: &usize| link.child.columns.iter().all(|at| !rows.column(*at).is_null(*row));
        let Some(parent) = &link.parent else { return Ok((0..rows.len()).find(refers)) };
        let key =
            |columns, row| self.tables[parent.target].search_key(parent.index, rows, columns, row);
        let (mut wanted, mut provided) = (Vec::new(), HashSet::new());
        for row in 0..rows.len() {
            // In a table that refers to itself, this row or an earlier one may be the parent.
            if parent.target == link.child.target {
                provided.insert(key(&parent.columns, row));
            }
            let referred = refers(&row).then(|| key(&link.child.columns, row));
            wanted.extend(referred.filter(|it| provided.insert(it.clone())).map(|it| (row, it)));
        }
        let keys: Vec<&[u8]> = wanted.iter().map(|(_, key)| &key[..]).collect();
        let found = self.run.lock_and_read(&keys, LockMode::Shared)?;
        self.run.charge_read(&found);
        let is_missing = |at: &usize| *at == found.len() || found.get(*at).0 != keys[*at];
        Ok((0..keys.len()).find(is_missing).map(|at| wanted[at].0))
    }

    pub(super) fn orphan(&self, link: &Link) -> Error {
        let child = &*self.plan.targets[link.child.target].table;
        link.key.missing_parent(link.is_disclosed.then_some(child))
    }

    /// The batches hold one row, as do all below.
    pub(super) fn update_with_relatives(
        &mut self,
        target: TargetId,
        old: &Batch,
        new: &Batch,
        touched: &[usize],
    ) -> Result<()> {
        let changes = |key: &KeyOf| {
            key.columns.iter().any(|at| old.column(*at).value(0) != new.column(*at).value(0))
        };
        let children = self.children(target).iter().filter(|link| changes(parent_of(link)));
        for link in children.clone().filter(|link| !link.key.on_update.changes_children()) {
            self.follow(link, old, Some(new))?;
        }
        self.tables[target].update(old, new, 0, touched)?;
        for link in self.parents(target).iter().filter(|link| changes(&link.child)) {
            self.first_orphan(link, new)?.map_or(Ok(()), |_| Err(self.orphan(link)))?;
        }
        let mut acting = children.filter(|link| link.key.on_update.changes_children());
        acting.try_for_each(|link| self.follow(link, old, Some(new)))
    }

    /// The row goes first, so that a cycle ends at it.
    pub(super) fn delete_with_children(&mut self, target: TargetId, row: &Batch) -> Result<()> {
        // Only a row that is still there can be found as its own child.
        let is_early =
            |link: &&Link| link.child.target == target && !link.key.on_delete.changes_children();
        self.children(target)
            .iter()
            .filter(is_early)
            .try_for_each(|link| self.follow(link, row, None))?;
        self.tables[target].delete(row)?;
        let mut others = self.children(target).iter().filter(|link| !is_early(link));
        others.try_for_each(|link| self.follow(link, row, None))
    }

    /// Applies a key's action to the children of `old`, which becomes `new` or is deleted.
    fn follow(&mut self, link: &'a Link, old: &Batch, new: Option<&Batch>) -> Result<()> {
        let (parent, child) = (parent_of(link), &link.child);
        if parent.columns.iter().any(|at| old.column(*at).is_null(0)) {
            return Ok(());
        }
        let referred = self.tables[parent.target].search_key(parent.index, old, &parent.columns, 0);
        self.run.lock(&[&referred], LockMode::Exclusive)?;
        let prefix = self.tables[child.target].search_key(child.index, old, &parent.columns, 0);
        let acts = link.action(new.is_none()).changes_children();
        for row_key in self.tables[child.target].candidates(child.index, &prefix)? {
            self.run.cx.check()?;
            let table = &self.tables[child.target];
            let row = table
                .current(&row_key, if acts { LockMode::Exclusive } else { LockMode::Shared })?;
            let refers =
                |row: &Batch| table.search_key(child.index, row, &child.columns, 0) == prefix;
            match row.filter(refers) {
                Some(_) if !acts => return Err(self.is_referenced(link)),
                Some(row) => {
                    self.cascade.push((parent.target, new.is_none()));
                    let outcome = self.change_child(link, &row, new);
                    self.cascade.pop();
                    outcome?;
                }
                None => {}
            }
        }
        Ok(())
    }

    fn change_child(&mut self, link: &'a Link, row: &Batch, parent: Option<&Batch>) -> Result<()> {
        let (id, columns) = (link.child.target, &link.child.columns);
        let cascades = link.action(parent.is_none()) == ReferenceAction::Cascade;
        let deletes = cascades && parent.is_none();
        // InnoDB refuses to update a table again that the cascade has updated, as that might not end.
        if !deletes && self.cascade.contains(&(id, false)) {
            return Err(self.is_referenced(link));
        }
        if self.cascade.len() >= MAX_CASCADE {
            return Err(errors::cascade_too_deep(MAX_CASCADE));
        }
        if deletes {
            return self.delete(id, row);
        }
        let target = &self.plan.targets[id];
        let mut new = row.columns()[..target.table.columns.len()].to_vec();
        for (part, &at) in columns.iter().enumerate() {
            let value = match parent.filter(|_| cascades) {
                Some(parent) => {
                    self.inherited(link, parent, part).ok_or_else(|| self.is_referenced(link))?
                }
                None => Value::Null,
            };
            new[at] = Column::repeat(&value, &target.table.columns[at].data_type, 1);
        }
        Assigner::new(&target.table, &self.run.cx).compute(&target.generated, &mut new, 1)?;
        let touched =
            Vec::from_iter(columns.iter().chain(target.generated.iter().map(|it| &it.0)).copied());
        self.update(id, (row, &Batch::new(new, 1)), 0, &touched)
    }

    /// The parent's value for one part of the key, if the child's column can hold it.
    fn inherited(&self, link: &Link, parent: &Batch, part: usize) -> Option<Value> {
        let column = |key: &KeyOf| &self.plan.targets[key.target].table.columns[key.columns[part]];
        let (from, to) = (column(parent_of(link)), column(&link.child));
        let value = parent.column(parent_of(link).columns[part]).value(0);
        if value.is_null() || from.data_type == to.data_type {
            return (to.nullable || !value.is_null()).then_some(value);
        }
        let cell = Assign::new(&to.name, self.run.cx.sql_mode);
        let (fitted, problem) = convert::assign(&value, &from.data_type, &to.data_type, &cell);
        problem.is_none().then_some(fitted)
    }

    fn is_referenced(&self, link: &Link) -> Error {
        let child = &*self.plan.targets[link.child.target].table;
        link.key.remaining_child(link.is_disclosed.then_some(child))
    }
}

fn parent_of(link: &Link) -> &KeyOf {
    link.parent.as_ref().expect("the link was found from its parent")
}
