//! Gathers hints for the optimizer.

use reckon_error::Result;
use reckon_sql::ast::{Hint, IndexHint, IndexHintKind, IndexHintPurpose};

use super::binder::Binder;
use super::block::{Names, QueryBlock, Relation};
use crate::hints::{BlockTable, BlockTables, KeyChoice, keys_named};
use crate::logical::Scan;

impl Binder<'_> {
    /// Numbers a block whose FROM is bound, and files its hints under that number.
    pub(super) fn add_hints<'h>(
        &mut self,
        block: &QueryBlock,
        hints: impl IntoIterator<Item = &'h Hint>,
    ) {
        let number = self.hinting.blocks.len();
        let tables = block.relations.iter().map(block_table).collect();
        let is_enclosed = !self.scope.enclosing.is_empty();
        self.hinting.blocks.push(BlockTables { tables, is_enclosed });
        self.hinting.hints.0.extend(hints.into_iter().map(|hint| (number, hint.clone())));
    }

    /// Those after a table's name. Unlike a hint in a comment, one that names no index is an error.
    pub(super) fn add_index_hints(&mut self, scan: &Scan, hints: &[IndexHint]) -> Result<()> {
        for hint in hints {
            let keys = keys_named(&scan.table, &scan.alias, &hint.indexes)?;
            let rules_out = hint.kind == IndexHintKind::Ignore;
            // A hint for sorting or grouping alone must not take an index away from the filters.
            if !rules_out || hint.purpose.is_none_or(|it| it == IndexHintPurpose::Join) {
                let choice = KeyChoice { table: scan.column_id(0), rules_out, keys };
                self.hinting.directives.keys.push(choice);
            }
        }
        Ok(())
    }

    /// `first STRAIGHT_JOIN then`
    pub(super) fn read_in_order(&mut self, first: &[Relation], then: &[Relation]) {
        let tables = |side: &[Relation]| Vec::from_iter(side.iter().map(|it| it.ids[0]));
        self.hinting.directives.read_in_order(&tables(first), &tables(then));
    }
}

fn block_table(relation: &Relation) -> BlockTable {
    let stored = match &relation.names {
        Names::Stored(table) => Some(table.clone()),
        Names::View(_) | Names::Listed(_) => None,
    };
    BlockTable {
        database: relation.database.clone(),
        alias: relation.alias.clone(),
        first_column: relation.ids[0],
        stored,
    }
}
