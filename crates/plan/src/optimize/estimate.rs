//! How many rows of a table a filter keeps.

use reckon_expr::Expr;

use crate::access::Condition;
use crate::logical::Scan;
use crate::{Environment, KeyAccess};

/// For a table whose size is not known.
const GUESSED_ROWS: f64 = 10_000.0;
const GUESSED_EQUAL: f64 = 0.001;
/// A list of values is taken to be selective however long it is.
const GUESSED_LIST_AT_MOST: f64 = 0.05;
const GUESSED_BETWEEN: f64 = 0.025;
const GUESSED_ONE_SIDE: f64 = 1.0 / 3.0;
/// For a filter of which nothing is known.
pub(super) const GUESSED_FILTER: f64 = 0.8;

pub(super) struct Estimator<'a> {
    scan: &'a Scan,
    rows: f64,
}

impl<'a> Estimator<'a> {
    pub(super) fn new(env: &dyn Environment, scan: &'a Scan) -> Self {
        Self { scan, rows: env.row_count(&scan.table).map_or(GUESSED_ROWS, |rows| rows as f64) }
    }

    pub(super) fn rows(&self) -> f64 {
        self.rows
    }

    /// Whether an estimate can change with the values of the parameters.
    pub(super) fn depends_on_values(&self) -> bool {
        false
    }

    /// The fraction of the rows that `access` selects from an index, or from the rows for `None`.
    pub(super) fn access(&self, _index: Option<usize>, access: &KeyAccess) -> f64 {
        access.conditions().map(guess).product()
    }

    /// The fraction of the rows that pass all of `filters`. Columns are taken to be independent.
    pub(super) fn filters(&self, filters: &[&Expr]) -> f64 {
        let (mut fraction, mut unexplained) = (1.0, filters.to_vec());
        let mut columns = Vec::new();
        crate::columns::collect(filters.iter().copied(), &mut columns);
        for (position, column) in self.scan.table.columns.iter().enumerate() {
            let id = self.scan.column_id(position);
            if !columns.contains(&id) {
                continue;
            }
            let mut terms = Vec::new();
            unexplained.retain(|filter| {
                Condition::on(id, &column.data_type, filter).map(|term| terms.push(term)).is_none()
            });
            fraction *=
                Condition::all(terms).map_or(1.0, |condition| self.column(position, &condition));
        }
        fraction * GUESSED_FILTER.powi(unexplained.len().min(8) as i32)
    }

    fn column(&self, _position: usize, condition: &Condition) -> f64 {
        guess(condition)
    }
}

/// How many groups `keys` make of `rows` rows.
pub(super) fn groups(rows: f64, keys: &[Expr]) -> f64 {
    if keys.is_empty() { 1.0 } else { rows * GUESSED_FILTER }
}

fn guess(condition: &Condition) -> f64 {
    match condition {
        _ if condition.selects_values() => {
            (GUESSED_EQUAL * condition.alternatives() as f64).min(GUESSED_LIST_AT_MOST)
        }
        Condition::NotNull | Condition::Compare { op: reckon_expr::CompareOp::Ne, .. } => {
            1.0 - GUESSED_EQUAL
        }
        Condition::All(terms)
            if terms.iter().filter(|term| guess(term) <= GUESSED_ONE_SIDE).count() > 1 =>
        {
            GUESSED_BETWEEN
        }
        Condition::All(terms) => terms.iter().map(guess).fold(1.0, f64::min),
        Condition::Any(terms) => terms.iter().map(guess).sum::<f64>().min(1.0),
        _ => GUESSED_ONE_SIDE,
    }
}
