//! A record of what the binder took each name of a query to mean.

use std::collections::HashMap;

use reckon_catalog::same_name;
use reckon_sql::ast::{ColumnName, Join, SelectItem, TableName};

use super::block::{Place, QueryBlock};
use super::clause::Clause;
use crate::columns::ColumnId;

/// Syntax has no ids, so a node is known by its address. Those of other trees, such as the definition
/// of a view that the query reads, get entries too, which nothing looks up.
#[derive(Default)]
pub(super) struct ResolvedNames {
    /// The database of each name that is no common table's.
    pub(super) databases: HashMap<*const TableName, String>,
    /// The full name of each that means a table's column.
    pub(super) columns: HashMap<*const ColumnName, ColumnName>,
    /// What each `*` stands for.
    pub(super) wildcards: HashMap<*const SelectItem, Vec<ColumnName>>,
    /// The columns that each USING or NATURAL equates.
    pub(super) equated: HashMap<*const Join, Vec<[ColumnName; 2]>>,
}

impl ResolvedNames {
    /// In `clause` of the block, `name` has led to the column `id`.
    pub(super) fn add_column(
        &mut self,
        block: &QueryBlock,
        clause: Clause,
        name: &ColumnName,
        id: ColumnId,
    ) {
        // A name that the select list gives to something else stays as it is written.
        let is_alias = name.table.is_none()
            && clause.sees_select_list()
            && (block.items.iter())
                .any(|item| item.output.id != id && same_name(&item.output.name, &name.name));
        let is_it =
            |at: &Place| block.id_at(*at) == id && same_name(block.name_at(*at), &name.name);
        if !is_alias && let Some(place) = block.places().find(is_it) {
            self.columns.insert(name, block.full_name(place));
        }
    }
}
