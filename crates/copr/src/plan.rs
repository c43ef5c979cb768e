use std::sync::Arc;

use reckon_catalog::{Decoder, Field, KeyRef, Table};
use reckon_operators::Step;
use reckon_store::{Direction, KeyRange};

/// The part of a plan that runs beside the data: a scan, then steps over its rows.
///
/// The steps run afresh on every page, so each must be one whose results the root can combine:
/// a filter, a projection, a partial aggregate, a top-N or a limit.
#[derive(Clone)]
pub struct PushedPlan {
    pub source: Arc<ScanSource>,
    pub direction: Direction,
    pub uses_column_cache: bool,
    pub steps: Vec<Arc<Step>>,
}

/// The columns that a scan takes from a table's rows, or from one of its indexes.
pub struct ScanSource {
    pub(crate) table: Arc<Table>,
    pub(crate) key: KeyRef,
    pub(crate) fields: Vec<Field>,
    pub(crate) decoder: Decoder,
}

impl PushedPlan {
    pub fn new(source: Arc<ScanSource>, direction: Direction) -> Self {
        Self { source, direction, uses_column_cache: true, steps: Vec::new() }
    }
}

impl ScanSource {
    pub fn new(table: &Arc<Table>, key: KeyRef, fields: Vec<Field>) -> Arc<Self> {
        let decoder = Decoder::new(table, key, &fields);
        Arc::new(Self { table: table.clone(), key, fields, decoder })
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub(crate) fn range(&self) -> KeyRange {
        self.table.range_of(self.key)
    }
}
