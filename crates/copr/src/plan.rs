use std::sync::Arc;

use reckon_catalog::{Decoder, Field, Index, Table, keys};
use reckon_operators::Step;
use reckon_store::{Direction, KeyRange};

/// The part of a plan that runs beside the data: a scan, then steps over its rows.
///
/// The steps run afresh on every page, so each must be one whose results the root can combine:
/// a filter, a projection, a partial aggregate, a top-N or a limit.
#[derive(Clone)]
pub struct PushedPlan {
    pub source: Arc<Source>,
    pub direction: Direction,
    pub uses_column_cache: bool,
    pub steps: Vec<Arc<Step>>,
}

/// The columns that a scan takes from a table's rows, or from one of its indexes.
pub struct Source {
    pub(crate) table: Arc<Table>,
    pub(crate) index: Option<usize>,
    pub(crate) fields: Vec<Field>,
    pub(crate) decoder: Decoder,
}

impl PushedPlan {
    pub fn new(source: Arc<Source>, direction: Direction) -> Self {
        Self { source, direction, uses_column_cache: true, steps: Vec::new() }
    }
}

impl Source {
    /// `index` is a position in the table's indexes.
    pub fn new(table: &Arc<Table>, index: Option<usize>, fields: Vec<Field>) -> Arc<Self> {
        let decoder = Decoder::new(table, index.map(|at| &table.indexes[at]), &fields);
        Arc::new(Self { table: table.clone(), index, fields, decoder })
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub(crate) fn index(&self) -> Option<&Index> {
        self.index.map(|position| &self.table.indexes[position])
    }

    pub(crate) fn range(&self) -> KeyRange {
        keys::range(self.table.id, self.index())
    }
}
