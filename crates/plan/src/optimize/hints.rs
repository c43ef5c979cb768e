//! Finds the tables and keys that hints name, and warns of hints that cannot be used.

use reckon_catalog::KeyRef;
use reckon_error::{Error, Result};
use reckon_expr::Context;
use reckon_sql::ast::{Hint, IndexHintKind, JoinMethodHint, TableName};

use crate::columns::ColumnId;
use crate::errors;
use crate::hints::{BlockTable, BlockTables, Directives, Hints, KeyChoice, keys_named};
use crate::logical::Scan;

/// All that limits the optimizer's choices in one statement.
pub(super) struct ResolvedHints {
    pub(super) directives: Directives,
    pub(super) methods: Vec<MethodChoice>,
}

/// How a hint wants one table to be joined.
pub(super) struct MethodChoice {
    pub(super) table: ColumnId,
    pub(super) method: JoinMethodHint,
    alias: String,
    has_index_join: bool,
}

impl ResolvedHints {
    /// `directives` are those that FROM gives.
    pub(super) fn new(
        directives: Directives,
        hints: &Hints,
        blocks: &[BlockTables],
        cx: &Context,
    ) -> Self {
        let mut resolved = Self { directives, methods: Vec::new() };
        for (block, hint) in &hints.0 {
            let added = match blocks.get(*block) {
                Some(block) => resolved.add(hint, block),
                None => Err(inapplicable(hint)),
            };
            if let Err(warning) = added {
                cx.warn(warning);
            }
        }
        resolved
    }

    /// The keys that the scan may be read by: at least one. As in TiDB, USE is as strong as FORCE.
    pub(super) fn keys_for(&self, scan: &Scan) -> Vec<KeyRef> {
        let choices = |rules_out: bool| {
            let all = self.directives.keys.iter();
            all.filter(move |it| it.table == scan.column_id(0) && it.rules_out == rules_out)
        };
        let lists = |rules_out, key| choices(rules_out).any(|it| it.keys.contains(&key));
        let takes_any = choices(false).next().is_none();
        let is_allowed = |key: &KeyRef| {
            scan.table.is_visible(*key) && !lists(true, *key) && (takes_any || lists(false, *key))
        };
        let keys: Vec<KeyRef> = scan.table.keys().filter(is_allowed).collect();
        if keys.is_empty() { vec![KeyRef::Primary] } else { keys }
    }

    /// An index join reads the tables that `provides` holds for.
    pub(super) fn note_index_join(&mut self, provides: impl Fn(ColumnId) -> bool) {
        self.methods.iter_mut().for_each(|it| it.has_index_join |= provides(it.table));
    }

    pub(super) fn warn_of_unfollowed(&self, cx: &Context) {
        for MethodChoice { method, alias, has_index_join, .. } in &self.methods {
            if *method == JoinMethodHint::Index && !has_index_join {
                cx.warn(errors::unusable_hint(format!(
                    "Hint INL_JOIN is inapplicable: no index of '{alias}' serves the join"
                )));
            }
        }
    }

    /// The error is the warning for a hint that cannot be used.
    fn add(&mut self, hint: &Hint, block: &BlockTables) -> Result<()> {
        let has_join = block.tables.len() > 1;
        let find_all = |names: &[TableName]| {
            let find = |name| block.tables.iter().find(|table| table.is_named(name));
            names.iter().map(find).collect::<Option<Vec<_>>>().ok_or_else(|| inapplicable(hint))
        };
        match hint {
            // The session applies these, before it asks for a plan.
            Hint::MaxExecutionTime { .. }
            | Hint::MemoryQuota { .. }
            | Hint::ResourceGroup(_)
            | Hint::SetVar { .. } => {}
            Hint::Index { kind, table, indexes } => {
                let named = block.tables.iter().filter(|it| it.is_named(table));
                let stored: Vec<_> =
                    named.filter_map(|it| Some((it, it.stored.as_ref()?))).collect();
                if stored.is_empty() {
                    return Err(no_such_table(hint, table));
                }
                for (named, table) in stored {
                    let keys = keys_named(table, &named.alias, indexes)
                        .map_err(|error| errors::unusable_hint(error.message()))?;
                    let rules_out = *kind == IndexHintKind::Ignore;
                    self.directives.keys.push(KeyChoice {
                        table: named.first_column,
                        rules_out,
                        keys,
                    });
                }
            }
            Hint::JoinMethod { method, tables } if has_join || block.is_enclosed => {
                self.methods.extend(find_all(tables)?.into_iter().map(|table| MethodChoice {
                    table: table.first_column,
                    method: *method,
                    alias: table.alias.clone(),
                    has_index_join: false,
                }));
            }
            Hint::Leading(tables) if has_join => {
                let leading = first_columns(find_all(tables)?);
                let mut others = first_columns(&block.tables);
                others.retain(|table| !leading.contains(table));
                self.read_in_turn(&leading);
                self.directives.read_in_order(leading.last().copied().as_slice(), &others);
            }
            Hint::StraightJoin => self.read_in_turn(&first_columns(&block.tables)),
            Hint::JoinMethod { .. } | Hint::Leading(_) | Hint::Unknown { .. } => {
                return Err(inapplicable(hint));
            }
            Hint::WrongArguments { name, .. } => {
                let reason = format!("Hint {name} is ignored: its arguments are wrong");
                return Err(errors::unusable_hint(reason));
            }
            Hint::Malformed(text) => {
                let reason = format!("Optimizer hint syntax error near '{text}'");
                return Err(errors::unusable_hint(reason));
            }
        }
        Ok(())
    }

    fn read_in_turn(&mut self, tables: &[ColumnId]) {
        self.directives.orders.extend(tables.windows(2).map(|pair| (pair[0], pair[1])));
    }
}

fn first_columns<'a>(tables: impl IntoIterator<Item = &'a BlockTable>) -> Vec<ColumnId> {
    tables.into_iter().map(|table| table.first_column).collect()
}

fn inapplicable(hint: &Hint) -> Error {
    errors::unusable_hint(format!("Hint {} is inapplicable here, and is ignored", hint.name()))
}

fn no_such_table(hint: &Hint, table: &TableName) -> Error {
    let name = hint.name();
    let table = Vec::from_iter(table.schema.as_deref().into_iter().chain([&*table.name])).join(".");
    errors::unusable_hint(format!("Hint {name} is inapplicable: the query has no table '{table}'"))
}
