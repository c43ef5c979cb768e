//! `HASH_JOIN`, `INL_JOIN`, `LEADING` and `STRAIGHT_JOIN`.

use super::Binder;
use super::hints::names_table;
use super::scope::{Block, Relation};
use crate::errors;
use crate::optimize::MethodHint;

impl Binder<'_> {
    /// Returns false for another hint, or one that cannot be used.
    pub(super) fn apply_join_hint(&mut self, name: &str, tables: &[String], block: &Block) -> bool {
        let relation = |table: &String| {
            block.relations.iter().find(|it| names_table(table, &it.database, &it.alias))
        };
        let Some(named) = tables.iter().map(relation).collect::<Option<Vec<&Relation>>>() else {
            return false;
        };
        let joins = block.relations.len() > 1;
        match (name, named.last()) {
            ("HASH_JOIN" | "INL_JOIN", Some(_)) if joins || !self.enclosing.is_empty() => {
                self.join_hints.methods.extend(named.iter().map(|relation| MethodHint {
                    table: relation.ids[0],
                    alias: relation.alias.clone(),
                    by_index: name == "INL_JOIN",
                    is_followed: false,
                }));
            }
            ("LEADING", Some(last)) if joins => {
                let is_other =
                    |other: &&Relation| named.iter().all(|it| !std::ptr::eq(*it, *other));
                named.windows(2).for_each(|pair| self.read_in_order([pair[0]], [pair[1]]));
                self.read_in_order([*last], block.relations.iter().filter(is_other));
            }
            ("STRAIGHT_JOIN" | "JOIN_FIXED_ORDER", None) => {
                block
                    .relations
                    .windows(2)
                    .for_each(|pair| self.read_in_order(&pair[..1], &pair[1..]));
            }
            _ => return false,
        }
        true
    }

    /// Each of `first` is to be read before any of `then`.
    pub(super) fn read_in_order<'r>(
        &mut self,
        first: impl IntoIterator<Item = &'r Relation> + Clone,
        then: impl IntoIterator<Item = &'r Relation>,
    ) {
        for later in then {
            let pairs = first.clone().into_iter().map(|earlier| (earlier.ids[0], later.ids[0]));
            self.join_hints.orders.extend(pairs);
        }
    }

    pub(super) fn warn_of_unfollowed_hints(&self) {
        for hint in self.join_hints.methods.iter().filter(|hint| hint.by_index && !hint.is_followed)
        {
            let reason = format!(
                "Hint INL_JOIN is inapplicable: no index of '{}' serves the join",
                hint.alias
            );
            self.cx.warn(errors::unusable_hint(reason));
        }
    }
}
