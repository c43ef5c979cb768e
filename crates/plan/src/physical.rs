//! A plan as the executor sees it. Expressions name columns by position in their input.

use std::sync::Arc;

use reckon_catalog::{Decoder, Index, SystemTable, Table};
use reckon_copr::PushedPlan;
use reckon_expr::Expr;
use reckon_operators::{JoinKey, Limit, Step};
use reckon_store::Direction;
use reckon_types::{DataType, ResultColumn};

use crate::KeyAccess;
use crate::columns::{ColumnId, Columns};

pub struct Plan {
    pub action: Action,
    /// By the ids that expressions give them.
    pub subqueries: Arc<[Subquery]>,
    pub tables: Vec<TableUse>,
    /// Whether the plan is also right, and as good, for other values of its parameters.
    pub reusable: bool,
    /// A filter must see the variables that earlier rows assigned, so a batch may hold only one row.
    pub row_by_row: bool,
    pub(crate) columns: Columns,
}

pub enum Action {
    Query {
        source: Node,
        columns: Vec<ResultColumn>,
    },
    Insert(Insert),
    Update(Update),
    /// The source yields the table's columns as they are stored, then the row's key.
    Delete {
        table: Arc<Table>,
        source: Node,
    },
}

pub struct TableUse {
    pub table: Arc<Table>,
    /// The statement changes or locks rows of the table.
    pub locks_rows: bool,
    /// It only locks them `FOR SHARE`, which counts as reading.
    pub only_shares: bool,
}

pub struct Insert {
    pub table: Arc<Table>,
    /// The positions of the columns that get values.
    pub columns: Vec<usize>,
    pub rows: InsertRows,
}

pub enum InsertRows {
    /// `None` is `DEFAULT`. An expression may read the row's columns, as filled so far.
    Values(Vec<Vec<Option<Expr>>>),
    Query {
        source: Box<Node>,
        types: Vec<DataType>,
    },
}

pub struct Update {
    pub table: Arc<Table>,
    /// Yields the table's columns as they are stored, then the row's key.
    pub source: Node,
    /// A column's position and its new value, `None` for `DEFAULT`. Each sees those before it.
    pub assignments: Vec<(usize, Option<Expr>)>,
}

pub struct Node {
    pub stage: Stage,
    pub operation: Operation,
}

/// One row of EXPLAIN.
#[derive(Clone)]
pub struct Stage {
    /// Unique in the plan.
    pub id: usize,
    pub estimated_rows: f64,
    pub(crate) layout: Vec<ColumnId>,
}

pub enum Operation {
    /// One row with no columns.
    Dual,
    System {
        table: Arc<SystemTable>,
        columns: Vec<usize>,
    },
    PointGet(PointGet),
    Read(Box<Reader>),
    LookUp(Box<LookUp>),
    Join(Box<Join>),
    Union(Vec<Node>),
    Step {
        step: Arc<Step>,
        input: Box<Node>,
    },
    /// Locks the rows whose keys are at position `key`, before any of them goes on.
    Lock {
        lock: RowLock,
        key: usize,
        input: Box<Node>,
    },
}

/// Yields the left side's columns, then the right side's.
pub struct Join {
    pub left: Node,
    pub right: Arc<Node>,
    pub method: JoinMethod,
    /// What the method leaves to check, over the columns of both sides.
    pub condition: Option<Expr>,
    /// For a left join: the types of the right side's columns.
    pub padding: Option<Vec<DataType>>,
}

pub enum JoinMethod {
    Hash(Arc<[JoinKey]>),
    /// The right side runs for each left row, with these values of it as further parameters.
    Index(Arc<[Expr]>),
}

pub struct Subquery {
    pub source: Node,
    pub answer: Answer,
    /// How many of its arguments are further parameters of the source. The rest are operands.
    pub correlated: usize,
    /// Its rows are the same whenever it runs.
    pub runs_once: bool,
}

/// What an expression wants to know of a subquery's rows.
pub enum Answer {
    Scalar,
    Exists,
    /// Whether `test`, which reads the operands and then a row, holds for any row.
    Any {
        test: Box<Expr>,
        operand_types: Vec<DataType>,
        /// Set if the test is one equality. Its left side reads the operand, and its right the row.
        key: Option<Box<JoinKey>>,
    },
}

#[derive(Clone, Copy)]
pub struct RowLock {
    pub exclusive: bool,
    /// What to do about a row that another transaction holds.
    pub wait: reckon_sql::ast::LockWait,
}

/// Reads rows by whole unique keys, without the coprocessor.
pub struct PointGet {
    pub table: Arc<Table>,
    pub(crate) alias: String,
    /// A unique index by position, with the decoder that gives its entries' row keys.
    pub index: Option<(usize, Arc<Decoder>)>,
    pub access: KeyAccess,
    pub direction: Direction,
    pub decoder: Arc<Decoder>,
}

/// Reads rows or index entries through the coprocessor.
pub struct Reader {
    pub table: Arc<Table>,
    pub(crate) alias: String,
    pub(crate) index: Option<usize>,
    pub access: KeyAccess,
    pub pushed: PushedPlan,
    /// The scan, then each of the pushed steps.
    pub stages: Vec<Stage>,
    /// Set when only this many keys can be needed.
    pub keys_wanted: Option<Limit>,
    /// The plan relies on the order of the keys.
    pub(crate) keeps_order: bool,
}

/// Reads row keys from an index, then the rows.
pub struct LookUp {
    /// Its first column is the row's key.
    pub index: Reader,
    pub rows: Reader,
    /// The rows come with their key as an extra last column, to be put back in the index's order.
    pub restores_order: bool,
}

impl Node {
    pub(crate) fn inputs(&self) -> Vec<&Self> {
        match &self.operation {
            Operation::Step { input, .. } | Operation::Lock { input, .. } => vec![input],
            Operation::Join(join) => vec![&join.left, &join.right],
            Operation::Union(branches) => branches.iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl Operation {
    /// What an error about its memory calls it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Step { step, .. } => step.name(),
            Self::Join(join) if matches!(join.method, JoinMethod::Hash(_)) => "HashJoin",
            Self::Join(_) => "IndexJoin",
            Self::LookUp(_) => "IndexLookUp",
            Self::Lock { .. } => "SelectLock",
            _ => "TableReader",
        }
    }
}

impl Reader {
    pub fn index(&self) -> Option<&Index> {
        self.index.map(|position| &self.table.indexes[position])
    }

    pub(crate) fn output(&self) -> &Stage {
        self.stages.last().expect("a reader starts with its scan")
    }
}

impl PointGet {
    pub fn index(&self) -> Option<&Index> {
        self.index.as_ref().map(|(position, _)| &self.table.indexes[*position])
    }
}
