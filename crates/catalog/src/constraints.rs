//! CHECK constraints and foreign keys, as they are stored.
//!
//! Both go by names and not by ids: an expression is text, and with `foreign_key_checks` off a key
//! may refer to a table that does not exist yet.

use std::sync::Arc;

use reckon_error::{Error, sql_errors};
use serde::{Deserialize, Serialize};

use crate::{KeyPart, KeyRef, Schema, Table, same_name};

sql_errors! {
    row_is_referenced(key) as Violation = 1451, "23000", "Cannot delete or update a parent row: a foreign key constraint fails ({key:.192})";
    no_referenced_row(key) as Violation = 1452, "23000", "Cannot add or update a child row: a foreign key constraint fails ({key:.192})";
    row_is_referenced_by_hidden_key() as Violation = 1451, "23000", "Cannot delete or update a parent row: a foreign key constraint fails";
    no_referenced_row_for_hidden_key() as Violation = 1452, "23000", "Cannot add or update a child row: a foreign key constraint fails";
    check_violated(check) as Violation = 3819, "HY000", "Check constraint '{check}' is violated.";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub expr: String,
    pub enforced: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    pub name: String,
    pub columns: Vec<String>,
    pub parent_database: String,
    pub parent_table: String,
    pub parent_columns: Vec<String>,
    pub on_delete: ReferenceAction,
    pub on_update: ReferenceAction,
}

/// What happens to the children of a row. As in InnoDB, all but `Cascade` and `SetNull` refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReferenceAction {
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

impl Check {
    pub fn violation(&self) -> Error {
        check_violated(&self.name)
    }
}

impl ReferenceAction {
    pub fn changes_children(self) -> bool {
        matches!(self, Self::Cascade | Self::SetNull)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NoAction => "NO ACTION",
            Self::Restrict => "RESTRICT",
            Self::Cascade => "CASCADE",
            Self::SetNull => "SET NULL",
            Self::SetDefault => "SET DEFAULT",
        }
    }
}

impl ForeignKey {
    pub fn refers_to(&self, table: &Table) -> bool {
        self.parent_table == table.name && self.parent_database == table.database
    }

    /// The message shows the key only if `child` is given: the user may have no right to know of it.
    pub fn missing_parent(&self, child: Option<&Table>) -> Error {
        match child {
            Some(child) => no_referenced_row(self.in_message(child)),
            None => no_referenced_row_for_hidden_key(),
        }
    }

    /// `child` is as in [`Self::missing_parent`].
    pub fn remaining_child(&self, child: Option<&Table>) -> Error {
        match child {
            Some(child) => row_is_referenced(self.in_message(child)),
            None => row_is_referenced_by_hidden_key(),
        }
    }

    fn in_message(&self, child: &Table) -> String {
        format!("`{}`.`{}`, {}", child.database, child.name, self.definition(child, false))
    }

    /// As SHOW CREATE TABLE prints it. Messages leave out `SET DEFAULT`, which InnoDB does not know.
    pub fn definition(&self, child: &Table, shows_set_default: bool) -> String {
        let quote = |name: &String| format!("`{}`", name.replace('`', "``"));
        let list = |names: &[String]| names.iter().map(quote).collect::<Vec<_>>().join(", ");
        let mut text = format!("CONSTRAINT {} ", quote(&self.name));
        text += &format!("FOREIGN KEY ({}) REFERENCES ", list(&self.columns));
        if self.parent_database != child.database {
            text += &format!("{}.", quote(&self.parent_database));
        }
        text += &format!("{} ({})", quote(&self.parent_table), list(&self.parent_columns));
        for (event, action) in [("DELETE", self.on_delete), ("UPDATE", self.on_update)] {
            match action {
                ReferenceAction::NoAction => {}
                ReferenceAction::SetDefault if !shows_set_default => {}
                _ => text += &format!(" ON {event} {}", action.name()),
            }
        }
        text
    }
}

impl Table {
    /// The first key that begins with the whole of these columns.
    pub fn key_led_by(&self, columns: &[String]) -> Option<KeyRef> {
        self.keys().find(|key| self.leads(columns, self.parts_of(*key)))
    }

    /// The first unique key of just these columns, which a foreign key needs in its parent.
    pub fn unique_key_of(&self, columns: &[String]) -> Option<KeyRef> {
        self.keys().filter(|key| self.is_unique(*key)).find(|key| {
            let parts = self.parts_of(*key);
            parts.len() == columns.len() && self.leads(columns, parts)
        })
    }

    fn leads(&self, columns: &[String], parts: &[KeyPart]) -> bool {
        let is_part = |(name, part): (&String, &KeyPart)| {
            part.prefix.is_none() && same_name(name, &self.columns[part.column].name)
        };
        columns.len() <= parts.len() && columns.iter().zip(parts).all(is_part)
    }
}

impl Schema {
    pub fn parent_of(&self, key: &ForeignKey) -> Option<&Arc<Table>> {
        self.stored_table(&key.parent_database, &key.parent_table)
    }

    /// The foreign keys that refer to a table by its name, with their tables.
    pub fn references_to<'a>(
        &'a self,
        parent: &'a Table,
    ) -> impl Iterator<Item = (&'a Arc<Table>, &'a ForeignKey)> {
        self.children
            .get(&parent.name)
            .filter(|_| !parent.temporary)
            .into_iter()
            .flatten()
            .flat_map(move |child| {
                let keys = child.foreign_keys.iter().filter(|key| key.refers_to(parent));
                keys.map(move |key| (child, key))
            })
    }

    pub(crate) fn add_references(&mut self, child: &Arc<Table>) {
        for key in &child.foreign_keys {
            let known =
                Arc::make_mut(&mut self.children).entry(key.parent_table.clone()).or_default();
            let by_name = |other: &Arc<Table>| {
                (&other.database, &other.name).cmp(&(&child.database, &child.name))
            };
            if let Err(at) = known.binary_search_by(by_name) {
                known.insert(at, child.clone());
            }
        }
    }

    pub(crate) fn remove_references(&mut self, child: &Table) {
        for key in &child.foreign_keys {
            let children = Arc::make_mut(&mut self.children);
            let Some(known) = children.get_mut(&key.parent_table) else { continue };
            known.retain(|other| other.id != child.id);
            if known.is_empty() {
                children.remove(&key.parent_table);
            }
        }
    }
}
