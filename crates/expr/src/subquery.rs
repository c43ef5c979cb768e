//! An expression only names a subquery. Whoever runs the plan answers for it.

use std::sync::Weak;

use parking_lot::Mutex;
use reckon_error::{Result, internal};
use reckon_types::Value;

pub trait AnswersSubqueries: Send + Sync {
    fn answer(&self, id: usize, arguments: &[Value]) -> Result<Value>;
}

/// Weak, because what answers also holds the context.
#[derive(Default)]
pub struct SubqueryLink(Mutex<Option<Weak<dyn AnswersSubqueries>>>);

impl Clone for SubqueryLink {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.0.lock().clone()))
    }
}

impl SubqueryLink {
    pub fn answer_with(&self, answers: Weak<dyn AnswersSubqueries>) {
        *self.0.lock() = Some(answers);
    }

    pub(crate) fn answer(&self, id: usize, arguments: &[Value]) -> Result<Value> {
        let answers = self.0.lock().as_ref().and_then(Weak::upgrade);
        answers.ok_or_else(|| internal("a subquery outside a running plan"))?.answer(id, arguments)
    }
}
