//! Runs a subquery when an expression asks for its value, so one that no row reaches never runs.
//!
//! What it reads from the rows around it arrives as further parameters. Its outcome is remembered
//! for those values, so one that reads nothing runs once.

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use reckon_error::{Result, internal};
use reckon_plan::{Answer, Plan, Subquery};
use reckon_types::{DataType, Value, key};

use crate::candidates::Candidates;
use crate::{Execution, errors};

/// A correlated subquery forgets its outcomes once they take about this much.
const REMEMBERED_BYTES: usize = 1 << 20;

/// Answers for a plan's subqueries, for as long as it lives.
pub struct Subqueries {
    run: Execution,
    plans: Arc<[Option<Subquery>]>,
    remembered: Vec<Mutex<Remembered>>,
}

/// One subquery's outcomes, by the values of its further parameters.
#[derive(Default)]
struct Remembered {
    outcomes: HashMap<Vec<u8>, Arc<Outcome>>,
    bytes: usize,
}

/// What is kept of a subquery's rows.
enum Outcome {
    Row(Option<Vec<Value>>),
    Candidates(Box<Candidates>),
}

impl Execution {
    /// Keep the result while the plan runs.
    pub fn answer_subqueries(&self, plan: &Plan) -> Option<Arc<Subqueries>> {
        (!plan.subqueries.is_empty()).then(|| {
            let subqueries = Arc::new(Subqueries {
                run: self.clone(),
                plans: plan.subqueries.clone(),
                remembered: plan.subqueries.iter().map(|_| Mutex::default()).collect(),
            });
            self.cx.subqueries.answer_with(Arc::downgrade(&subqueries) as _);
            subqueries
        })
    }
}

impl reckon_expr::AnswersSubqueries for Subqueries {
    fn answer(&self, id: usize, arguments: &[Value]) -> Result<Value> {
        let subquery = self.plans[id].as_ref().ok_or_else(|| internal("an unplanned subquery"))?;
        let (correlated, operands) = arguments.split_at(subquery.correlated);
        match (&*self.outcome(id, subquery, correlated)?, &subquery.answer) {
            (Outcome::Row(row), Answer::Exists) => Ok(row.is_some().into()),
            (Outcome::Row(row), _) => {
                let column = operands.first().and_then(Value::as_integer).unwrap_or(0);
                Ok(row.as_ref().map_or(Value::Null, |row| row[column as usize].clone()))
            }
            (Outcome::Candidates(rows), Answer::Any(test)) => {
                rows.any(test, operands, &self.run.cx)
            }
            _ => Err(internal("a subquery's rows do not fit its question")),
        }
    }
}

impl Subqueries {
    fn outcome(
        &self,
        id: usize,
        subquery: &Subquery,
        correlated: &[Value],
    ) -> Result<Arc<Outcome>> {
        if subquery.volatile {
            return self.read(subquery, correlated).map(Arc::new);
        }
        let key = exact_key(correlated);
        if let Some(outcome) = self.remembered[id].lock().outcomes.get(&key) {
            return Ok(outcome.clone());
        }
        let outcome = Arc::new(self.read(subquery, correlated)?);
        let mut remembered = self.remembered[id].lock();
        if remembered.bytes > REMEMBERED_BYTES {
            *remembered = Remembered::default();
        }
        remembered.bytes += key.capacity() + outcome.bytes();
        remembered.outcomes.insert(key, outcome.clone());
        Ok(outcome)
    }

    fn read(&self, subquery: &Subquery, correlated: &[Value]) -> Result<Outcome> {
        let run = self.run.nested([&self.run.cx.parameters[..], correlated].concat());
        let cx = &*run.cx;
        let mut rows = run.build(&subquery.source)?;
        if let Answer::Any(test) = &subquery.answer {
            return Ok(Outcome::Candidates(Box::new(Candidates::read(&mut *rows, test, cx)?)));
        }
        let Some(first) = rows.next(cx)? else { return Ok(Outcome::Row(None)) };
        if first.len() > 1 || rows.next(cx)?.is_some() {
            return Err(errors::subquery_rows());
        }
        Ok(Outcome::Row(Some(first.row(0))))
    }
}

impl Outcome {
    fn bytes(&self) -> usize {
        let of_value = |value: &Value| size_of::<Value>() + value.heap_bytes();
        let held = match self {
            Self::Row(row) => row.iter().flatten().map(of_value).sum(),
            Self::Candidates(rows) => rows.held_bytes(),
        };
        size_of::<(Vec<u8>, Arc<Self>, Self)>() + held
    }
}

/// Tells apart even values that compare as equal, such as `'a'` and `'A'`, or `1.0` and `1.00`.
fn exact_key(values: &[Value]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for value in values {
        key::write_value(value, &DataType::varbinary(0), false, &mut bytes);
        match value {
            Value::Decimal(number) => bytes.push(number.scale()),
            Value::Double(number) => bytes.push(number.is_sign_negative().into()),
            _ => {}
        }
    }
    bytes
}
