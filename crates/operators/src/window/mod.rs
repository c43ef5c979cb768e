//! Window functions.

mod call;
mod distance;
mod evaluate;
mod frame;
mod positions;
mod sliding;
mod windower;

use reckon_expr::Expr;

use crate::SortKey;
use crate::show::{Show, list};
pub use call::{WindowCall, is_window_function};
pub use frame::{Bound, Frame, Units};
pub(crate) use windower::Windower;

/// The calls that share one window. Outputs the columns of its input, and then the calls.
///
/// The input must arrive sorted by `partition_by` and then by `order_by`.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    pub calls: Vec<WindowCall>,
}

impl Window {
    /// The keys, then the expressions of the calls.
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        (self.partition_by.iter_mut())
            .chain(self.order_by.iter_mut().map(|key| &mut key.expr))
            .chain(self.calls.iter_mut().flat_map(|call| call.exprs_mut()))
            .collect()
    }

    pub(crate) fn describe(&self, show: Show) -> String {
        let mut clauses = Vec::new();
        if !self.partition_by.is_empty() {
            clauses.push(format!("partition by {}", list(self.partition_by.iter().map(show))));
        }
        if !self.order_by.is_empty() {
            let keys = self.order_by.iter().map(|key| key.describe(show));
            clauses.push(format!("order by {}", list(keys)));
        }
        let calls = list(self.calls.iter().map(|call| call.describe(show)));
        format!("{calls} over({})", clauses.join(" "))
    }
}
