//! What a new definition needs done to the rows: a copy of them, new indexes, and their validation.
//!
//! It is done once for all rows, and then again for those that writers have changed meanwhile.

use std::sync::Arc;

use reckon_catalog::{Builder, KeyRef, Table};
use reckon_error::Result;
use reckon_store::Entries;

use super::Alteration;
use super::rebuild::Rebuild;
use super::validate::{Reference, Rule};
use crate::index_build::{EntryLoader, entries_of};
use crate::online::{AsOf, Changes, Following, Source};
use crate::{Ddl, Stage};

pub(super) struct Work<'a> {
    ddl: &'a Ddl<'a>,
    old: &'a Arc<Table>,
    new: &'a Table,
    pub(super) rebuild: Option<Rebuild<'a>>,
    /// The positions of those that it fills.
    indexes: Vec<usize>,
    rules: Vec<Rule<'a>>,
    /// How many rows the table had when it was validated.
    pub(super) validated_rows: u64,
}

impl<'a> Work<'a> {
    pub(super) fn new(
        ddl: &'a Ddl<'a>,
        alteration: &'a Alteration,
        rebuild: Option<Rebuild<'a>>,
    ) -> Result<Self> {
        let Alteration { old, new, .. } = alteration;
        let indexes = match rebuild {
            Some(_) => Vec::from_iter(0..new.indexes.len()),
            None => alteration.added_indexes(),
        };
        let rules = ddl.rules(alteration, rebuild.is_some())?;
        Ok(Self { ddl, old, new, rebuild, indexes, rules, validated_rows: 0 })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rebuild.is_none() && self.indexes.is_empty() && self.rules.is_empty()
    }

    /// Whether a change costs it no more than the change's own size.
    pub(super) fn can_be_online(&self) -> bool {
        self.references().all(|reference| !reference.is_to_new_key)
    }

    /// Each table comes once.
    pub(super) fn sources(&self) -> Vec<Source> {
        let in_old = |key: KeyRef| {
            let id = self.new.index(key)?.id;
            self.old.indexes.iter().position(|index| index.id == id).map(KeyRef::Index)
        };
        let idle = Builder { node: self.ddl.store.coordinator().node(), ..Builder::default() };
        let mut own = vec![KeyRef::Primary];
        let mut sources: Vec<Source> = Vec::new();
        for reference @ Reference { parent, parent_key, .. } in self.references() {
            own.extend(reference.child_key(self.new).and_then(in_old));
            match sources.iter_mut().find(|known| known.table.id == parent.id) {
                _ if parent.id == self.new.id => own.extend(in_old(*parent_key)),
                Some(known) => known.keys.push(*parent_key),
                None => {
                    let keys = vec![*parent_key];
                    sources.push(Source { table: parent.clone(), keys, builder: idle.clone() });
                }
            }
        }
        let indexes = self.indexes.iter().map(|at| self.new.indexes[*at].id);
        let builder = match &self.rebuild {
            Some(rebuild) => Builder { storages: rebuild.storages(), ..idle },
            None => Builder { indexes: indexes.collect(), ..idle },
        };
        sources.push(Source { table: self.old.clone(), keys: own, builder });
        sources
    }

    pub(super) fn do_all_rows(&mut self, source: &AsOf) -> Result<()> {
        let follower = self.ddl.follower;
        if let Some(rebuild) = &mut self.rebuild {
            follower.enter(Stage::Copying, Some(self.old));
            rebuild.fill(source)?;
        }
        for &position in &self.indexes {
            self.ddl.fill_index(self.new, position, source, self.old)?;
        }
        for rule in &self.rules {
            self.validated_rows = self.validate_all_rows(rule, source)?;
        }
        Ok(())
    }

    /// Takes out all that the changed rows were before it puts in what they are, so that two of them
    /// may have swapped their unique keys.
    pub(super) fn do_changes(&mut self, following: &mut Following) -> Result<()> {
        let Self { ddl, new, .. } = *self;
        ddl.follower.enter(Stage::CatchingUp, None);
        let source = &following.as_of();
        let rows = self.old.range_of(KeyRef::Primary);
        following.for_each_change(&rows, |_, changes| self.take_out(&changes.before, source))?;
        let mut has_changed = false;
        following.for_each_change(&rows, |following, Changes { keys, .. }| {
            has_changed = true;
            source.for_each_found(keys, ddl.cx, |rows| {
                // The records of new rows are small, however large the rows are.
                following.mind_writers()?;
                self.put_in(rows, source)
            })?;
            ddl.follower.advance(keys.len());
            Ok(())
        })?;
        for rule in &self.rules {
            let Some(reference) = rule.reference() else { continue };
            if reference.is_to_new_key && has_changed {
                self.validate_all_rows(rule, source)?;
            }
            let referred = reference.parent.range_of(reference.parent_key);
            following.for_each_change(&referred, |_, changes| {
                reference.find_orphans(new, &changes.before, source, ddl.cx)
            })?;
        }
        Ok(())
    }

    fn take_out(&mut self, rows: &Entries, source: &AsOf) -> Result<()> {
        let mut loader = EntryLoader::amending(self.ddl, self.new);
        let mut remove = |stored: &Entries, is_copy: bool| {
            for &position in &self.indexes {
                let entries = entries_of(self.new, position, stored)?;
                entries.iter().try_for_each(|entry| loader.remove(entry.key))?;
            }
            stored.iter().filter(|_| is_copy).try_for_each(|(key, _)| loader.remove(key))
        };
        match &mut self.rebuild {
            None => remove(rows, false)?,
            Some(rebuild) => {
                let copies = rebuild.take_copies(rows, source)?;
                source.for_each_found(&copies, self.ddl.cx, |copies| remove(copies, true))?;
            }
        }
        loader.finish()
    }

    fn put_in(&mut self, rows: &Entries, source: &AsOf) -> Result<()> {
        let mut loader = EntryLoader::amending(self.ddl, self.new);
        let copies = self.rebuild.as_mut().map(|it| it.add(rows, &mut loader)).transpose()?;
        let stored = copies.as_ref().unwrap_or(rows);
        for &position in &self.indexes {
            let entries = entries_of(self.new, position, stored)?;
            entries.iter().try_for_each(|it| loader.add(it.key, it.value, it.is_distinct))?;
        }
        loader.finish()?;
        // A key that is being filled may yet lack the parents.
        let is_due = |rule: &&Rule| rule.reference().is_none_or(|it| !it.is_to_new_key);
        let mut due = self.rules.iter().filter(is_due);
        due.try_for_each(|rule| rule.test(self.new, stored, source, self.ddl.cx))
    }

    /// Returns how many there are.
    fn validate_all_rows(&self, rule: &Rule, source: &AsOf) -> Result<u64> {
        let Self { ddl, old, new, .. } = *self;
        ddl.follower.enter(Stage::Validating, Some(old));
        let mut count = 0;
        source.for_each_page(new.range_of(KeyRef::Primary), ddl.cx, |rows| {
            count += rows.len() as u64;
            ddl.follower.advance(rows.len());
            rule.test(new, rows, source, ddl.cx)
        })?;
        Ok(count)
    }

    fn references(&self) -> impl Iterator<Item = &Reference<'_>> {
        self.rules.iter().filter_map(Rule::reference)
    }
}
