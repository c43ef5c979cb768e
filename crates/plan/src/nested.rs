//! The queries inside a statement that a logical tree only names.

use std::sync::Arc;

use crate::columns::ColumnId;
use crate::logical::Logical;
use crate::{Answer, CommonTable};

#[derive(Default)]
pub(crate) struct Nested {
    /// By the ids that expressions give them. One comes after those inside it.
    pub(crate) subqueries: Vec<BoundSubquery>,
    pub(crate) common_tables: Vec<BoundCommonTable>,
}

/// A function of its arguments: it reads them as parameters, after the statement's.
pub(crate) struct BoundSubquery {
    pub(crate) plan: Logical,
    pub(crate) outputs: Vec<ColumnId>,
    pub(crate) answer: Answer,
    pub(crate) correlated: usize,
    pub(crate) volatile: bool,
    /// A copy of it has become a join. A second would give two columns one id.
    pub(crate) is_joined: bool,
    /// An expression that was rewritten still calls it.
    pub(crate) is_still_called: bool,
}

/// It reads nothing from an enclosing query.
pub(crate) struct BoundCommonTable {
    pub(crate) plan: Logical,
    pub(crate) outputs: Vec<ColumnId>,
    pub(crate) uses: usize,
    pub(crate) planned: Option<Arc<CommonTable>>,
}
