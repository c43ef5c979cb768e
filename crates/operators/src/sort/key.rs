use reckon_expr::Expr;
use serde::{Deserialize, Serialize};

use crate::show::Show;

/// One term of an `ORDER BY`. NULL is the least value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
}

impl SortKey {
    pub(crate) fn describe(&self, show: Show) -> String {
        show(&self.expr) + if self.descending { ":desc" } else { "" }
    }
}
