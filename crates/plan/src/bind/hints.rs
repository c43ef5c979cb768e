//! Index hints, in MySQL's syntax and in `/*+ ... */`.

use reckon_catalog::{KeyRef, Table};
use reckon_error::Result;
use reckon_sql::ast::{self, Hint, IndexHintKind};

use super::Binder;
use super::scope::{Block, Names};
use crate::errors;
use crate::logical::Scan;

/// The session applies these, before it asks for a plan.
const STATEMENT_HINTS: [&str; 4] =
    ["MAX_EXECUTION_TIME", "MEMORY_QUOTA", "RESOURCE_GROUP", "SET_VAR"];

impl Binder<'_> {
    /// Leaves the scan only the access paths that the hints allow. As in TiDB, USE is as strong as
    /// FORCE.
    pub(super) fn apply_index_hints(
        &self,
        scan: &mut Scan,
        index_hints: &[ast::IndexHint],
        hints: &[Hint],
    ) -> Result<()> {
        let mut named: Vec<(IndexHintKind, Vec<KeyRef>)> = Vec::new();
        for hint in index_hints {
            let paths = paths_named(&scan.table, &scan.alias, &hint.indexes)?;
            // A hint for sorting or grouping alone must not take an index away from the filters.
            if hint.kind != IndexHintKind::Ignore
                || hint.purpose.is_none_or(|p| p == ast::IndexHintPurpose::Join)
            {
                named.push((hint.kind, paths));
            }
        }
        for (kind, table, indexes) in hints.iter().filter_map(as_index_hint) {
            if names_table(table, &scan.table.database, &scan.alias) {
                match paths_named(&scan.table, &scan.alias, indexes) {
                    Ok(paths) => named.push((kind, paths)),
                    Err(error) => self.cx.warn(errors::unusable_hint(error.message())),
                }
            }
        }
        let (ignored, used): (Vec<_>, Vec<_>) =
            named.into_iter().partition(|(kind, _)| *kind == IndexHintKind::Ignore);
        let mentions =
            |hints: &[(_, Vec<_>)], path| hints.iter().any(|(_, paths)| paths.contains(&path));
        scan.paths.retain(|path| {
            !mentions(&ignored, *path) && (used.is_empty() || mentions(&used, *path))
        });
        if scan.paths.is_empty() {
            scan.paths.push(KeyRef::Primary);
        }
        Ok(())
    }

    /// Also takes in the hints about the block's joins.
    pub(super) fn warn_of_unusable_hints(&mut self, hints: &[Hint], block: &Block) {
        let is_stored = |table: &str| {
            block.relations.iter().any(|relation| {
                matches!(relation.names, Names::Stored(_))
                    && names_table(table, &relation.database, &relation.alias)
            })
        };
        for hint in hints {
            let reason = match (hint, as_index_hint(hint)) {
                (_, Some((_, table, _))) if is_stored(table) => continue,
                (Hint::Call { name, .. }, _) if STATEMENT_HINTS.contains(&name.as_str()) => {
                    continue;
                }
                (Hint::Call { name, args }, _) if self.apply_join_hint(name, args, block) => {
                    continue;
                }
                (Hint::Call { name, .. }, Some((_, table, _))) => {
                    format!("Hint {name} is inapplicable: the query has no table '{table}'")
                }
                (Hint::Call { name, .. }, None) => {
                    format!("Hint {name} is inapplicable here, and is ignored")
                }
                (Hint::Malformed(text), _) => format!("Optimizer hint syntax error near '{text}'"),
            };
            self.cx.warn(errors::unusable_hint(reason));
        }
    }
}

fn as_index_hint(hint: &Hint) -> Option<(IndexHintKind, &str, &[String])> {
    let Hint::Call { name, args } = hint else { return None };
    let kind = match name.as_str() {
        "USE_INDEX" | "FORCE_INDEX" | "INDEX" => IndexHintKind::Force,
        "IGNORE_INDEX" | "NO_INDEX" => IndexHintKind::Ignore,
        _ => return None,
    };
    let (table, indexes) = args.split_first()?;
    Some((kind, table, indexes))
}

pub(super) fn names_table(name: &str, database: &str, alias: &str) -> bool {
    name == alias || name.split_once('.') == Some((database, alias))
}

fn paths_named(table: &Table, alias: &str, names: &[String]) -> Result<Vec<KeyRef>> {
    let path = |name: &String| {
        let key = table.key_named(name).filter(|key| table.is_visible(*key));
        key.ok_or_else(|| errors::no_such_key(name, alias))
    };
    names.iter().map(path).collect()
}
