use std::collections::VecDeque;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use crate::Operator;

/// The rows of one input after another. The inputs have the same types.
pub struct Union(pub VecDeque<Box<dyn Operator>>);

impl Operator for Union {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        while let Some(input) = self.0.front_mut() {
            if let Some(batch) = input.next(cx)? {
                return Ok(Some(batch));
            }
            self.0.pop_front();
        }
        Ok(None)
    }
}
