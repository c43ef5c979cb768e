//! Runs a subquery when an expression asks for its value, so one that no row reaches never runs.
//!
//! What it reads from the rows around it arrives as further parameters. One that reads nothing runs
//! once.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_operators::JoinKey;
use reckon_plan::{Answer, Plan, Subquery};
use reckon_types::{Batch, Column, DataType, Value};

use crate::{Execution, errors};

/// Answers for a plan's subqueries, for as long as it lives.
pub struct Subqueries {
    run: Execution,
    plans: Arc<[Subquery]>,
    remembered: Mutex<HashMap<usize, Arc<Outcome>>>,
}

/// What is kept of a subquery's rows.
enum Outcome {
    Value(Value),
    Rows(Vec<Batch>),
    /// For `IN` with one column: the keys of its values, and whether any is NULL.
    Keys(HashSet<Vec<u8>>, bool),
}

impl Execution {
    /// Keep the result while the plan runs.
    pub fn answer_subqueries(&self, plan: &Plan) -> Option<Arc<Subqueries>> {
        (!plan.subqueries.is_empty()).then(|| {
            let subqueries = Arc::new(Subqueries {
                run: self.clone(),
                plans: plan.subqueries.clone(),
                remembered: Mutex::default(),
            });
            self.cx.subqueries.answer_with(Arc::downgrade(&subqueries) as _);
            subqueries
        })
    }
}

impl reckon_expr::AnswersSubqueries for Subqueries {
    fn answer(&self, id: usize, arguments: &[Value]) -> Result<Value> {
        let (subquery, cx) = (&self.plans[id], &self.run.cx);
        let (correlated, operands) = arguments.split_at(subquery.correlated);
        let remembered = self.remembered.lock().get(&id).cloned();
        let outcome = match remembered {
            Some(outcome) => outcome,
            None => Arc::new(self.read(subquery, correlated)?),
        };
        if subquery.runs_once {
            self.remembered.lock().entry(id).or_insert_with(|| outcome.clone());
        }
        match (&*outcome, &subquery.answer) {
            (Outcome::Value(value), _) => Ok(value.clone()),
            (Outcome::Rows(batches), Answer::Any { test, operand_types, .. }) => {
                any(test, operands, operand_types, batches, cx)
            }
            (Outcome::Keys(keys, has_null), Answer::Any { key: Some(key), .. }) => {
                contains(key, operands, keys, *has_null, cx)
            }
            _ => Err(reckon_error::internal("a subquery's rows do not fit its question")),
        }
    }
}

impl Subqueries {
    fn read(&self, subquery: &Subquery, correlated: &[Value]) -> Result<Outcome> {
        let run = self.run.nested([&self.run.cx.parameters[..], correlated].concat());
        let (cx, mut rows) = (&*run.cx, run.build(&subquery.source)?);
        let mut batches = std::iter::from_fn(|| rows.next(cx).transpose());
        Ok(match &subquery.answer {
            Answer::Exists => Outcome::Value(batches.next().transpose()?.is_some().into()),
            Answer::Scalar => match batches.next().transpose()? {
                None => Outcome::Value(Value::Null),
                Some(only) if only.len() == 1 && batches.next().transpose()?.is_none() => {
                    Outcome::Value(only.column(0).value(0))
                }
                Some(_) => return Err(errors::subquery_rows()),
            },
            Answer::Any { key: Some(key), .. } => {
                let (mut keys, mut has_null) = (HashSet::new(), false);
                for batch in batches {
                    let values = key.right.eval(&batch?, cx)?;
                    for row in 0..values.len() {
                        let mut bytes = Vec::new();
                        has_null |= !key.write(&values, row, &mut bytes);
                        keys.insert(bytes);
                    }
                }
                Outcome::Keys(keys, has_null)
            }
            Answer::Any { .. } => Outcome::Rows(batches.collect::<Result<_>>()?),
        })
    }
}

/// TRUE if `test` is for any row, else NULL if it is for any, else FALSE.
fn any(
    test: &Expr,
    operands: &[Value],
    types: &[DataType],
    batches: &[Batch],
    cx: &Context,
) -> Result<Value> {
    let mut unknown = false;
    for batch in batches {
        cx.check()?;
        let repeated = operands
            .iter()
            .zip(types)
            .map(|(value, data_type)| Column::repeat(value, data_type, batch.len()));
        let truths = test.eval(
            &Batch::new(repeated.chain(batch.columns().iter().cloned()).collect(), batch.len()),
            cx,
        )?;
        if (0..truths.len()).any(|row| truths.value(row) == Value::Int(1)) {
            return Ok(true.into());
        }
        unknown |= truths.null_count() > 0;
    }
    Ok((!unknown).then_some(false).into())
}

fn contains(
    key: &JoinKey,
    operands: &[Value],
    keys: &HashSet<Vec<u8>>,
    has_null: bool,
    cx: &Context,
) -> Result<Value> {
    let (needle, mut bytes) =
        (Column::repeat(&key.left.eval_row(operands, cx)?, &key.left.data_type, 1), Vec::new());
    Ok(match key.write(&needle, 0, &mut bytes) {
        _ if keys.is_empty() => false.into(),
        true if keys.contains(&bytes) => true.into(),
        true if !has_null => false.into(),
        _ => Value::Null,
    })
}
