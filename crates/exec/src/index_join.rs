use std::sync::Arc;

use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_operators::{Operator, Partners};
use reckon_plan::Node;
use reckon_types::{Batch, Column};

use crate::Execution;

/// The right side of an index join: a plan that runs again for each left row, with values from that
/// row as further parameters.
pub(crate) struct IndexedRows {
    run: Execution,
    plan: Arc<Node>,
    arguments: Arc<[Expr]>,
    values: Vec<Column>,
    left_row: usize,
    /// The run for that row, once it has begun.
    current: Option<(Execution, Box<dyn Operator>)>,
}

impl IndexedRows {
    pub(crate) fn new(run: Execution, plan: Arc<Node>, arguments: Arc<[Expr]>) -> Self {
        Self { run, plan, arguments, values: Vec::new(), left_row: 0, current: None }
    }
}

impl Partners for IndexedRows {
    fn start(&mut self, left: &Batch, cx: &Context) -> Result<()> {
        self.values =
            self.arguments.iter().map(|argument| argument.eval(left, cx)).collect::<Result<_>>()?;
        self.left_row = 0;
        Ok(())
    }

    fn next_pairs(&mut self, left: &Batch, cx: &Context) -> Result<Option<(Vec<u32>, Batch)>> {
        let (mut left_rows, mut parts) = (Vec::new(), Vec::new());
        while left_rows.len() < cx.batch_rows && self.left_row < left.len() {
            let (run, mut rows) = match self.current.take() {
                Some(current) => current,
                None => {
                    let values = self.values.iter().map(|column| column.value(self.left_row));
                    let run =
                        self.run.nested(cx.parameters.iter().cloned().chain(values).collect());
                    let rows = run.build(&self.plan)?;
                    (run, rows)
                }
            };
            let Some(part) = rows.next(&run.cx)? else {
                self.left_row += 1;
                continue;
            };
            left_rows.resize(left_rows.len() + part.len(), self.left_row as u32);
            parts.push(part);
            self.current = Some((run, rows));
        }
        Ok((!parts.is_empty()).then(|| (left_rows, Batch::concat(&parts))))
    }
}
