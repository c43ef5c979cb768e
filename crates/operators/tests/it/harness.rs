//! The one way in which the tests run a step, and the data that they run it on.

use std::cmp::Ordering;
use std::sync::Arc;

use reckon_error::Result;
use reckon_expr::{BindOptions, Context, Expr, Spilling};
use reckon_meter::Ledger;
use reckon_operators::{AggregateCall, Aggregation, Operator, Phase, ReadyBatches, SortKey, Step};
use reckon_types::{Batch, DataType, Decimal, Value, write_text};

pub(crate) type Row = Vec<Value>;

/// The columns of [`Table::random`]. Only `ID`, the row's position, is unique and never NULL.
pub(crate) const ID: usize = 0;
pub(crate) const SMALL: usize = 1;
pub(crate) const INT: usize = 2;
pub(crate) const UINT: usize = 3;
pub(crate) const DECIMAL: usize = 4;
pub(crate) const DOUBLE: usize = 5;
pub(crate) const TEXT: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Table {
    pub(crate) types: Vec<DataType>,
    pub(crate) rows: Vec<Row>,
}

impl Table {
    /// `SEED` in the environment repeats a run.
    pub(crate) fn random(rows: i64) -> Self {
        let seed = std::env::var("SEED").map_or_else(|_| fastrand::u64(..), |s| s.parse().unwrap());
        println!("SEED={seed}");
        let mut rng = fastrand::Rng::with_seed(seed);
        let texts =
            ["", "a", "A", "á", "a ", "b", "a long shared prefix 1", "A long shared prefix 2"];
        let row = |id| {
            let cells = [
                Value::Int(rng.i64(-1..3)),
                Value::Int(rng.i64(-20..20)),
                Value::UInt(u64::MAX - rng.u64(..9)),
                Decimal::from_i128(rng.i128(-300..300), 2).into(),
                // Quarters add up exactly in any order.
                Value::Double(f64::from(rng.i32(-40..40)) / 4.0),
                texts[rng.usize(..texts.len())].into(),
            ];
            let cells = cells.map(|cell| if rng.u8(..7) == 0 { Value::Null } else { cell });
            [Value::Int(id)].into_iter().chain(cells).collect()
        };
        let mut types = vec![DataType::BIGINT, DataType::INT, DataType::INT];
        types.extend([DataType::BIGINT_UNSIGNED, DataType::Decimal { precision: 10, scale: 2 }]);
        types.extend([DataType::Double, DataType::varchar(30)]);
        Self { types, rows: (0..rows).map(row).collect() }
    }

    pub(crate) fn with_rows(&self, rows: Vec<Row>) -> Self {
        Self { types: self.types.clone(), rows }
    }

    pub(crate) fn column(&self, at: usize) -> Expr {
        Expr::column(at, self.types[at].clone(), true)
    }

    pub(crate) fn columns(&self, columns: &[usize]) -> Vec<Expr> {
        columns.iter().map(|&at| self.column(at)).collect()
    }

    /// Takes each column with whether it descends.
    pub(crate) fn keys(&self, order: &[(usize, bool)]) -> Vec<SortKey> {
        order
            .iter()
            .map(|&(at, descending)| SortKey { expr: self.column(at), descending })
            .collect()
    }

    pub(crate) fn call(&self, name: &str, columns: &[usize], distinct: bool) -> AggregateCall {
        AggregateCall::new(name, self.columns(columns), distinct, &BindOptions::default()).unwrap()
    }

    pub(crate) fn grouped(&self, keys: &[usize], calls: Vec<AggregateCall>) -> Aggregation {
        Aggregation { group_by: self.columns(keys), calls, phase: Phase::Complete }
    }

    pub(crate) fn compare(&self, a: &Row, b: &Row, order: &[(usize, bool)]) -> Ordering {
        order.iter().fold(Ordering::Equal, |so_far, &(at, descending)| {
            let (a, b) = if descending { (b, a) } else { (a, b) };
            so_far.then_with(|| a[at].compare(&b[at], self.types[at].collation()))
        })
    }

    pub(crate) fn sorted(&self, order: &[(usize, bool)]) -> Self {
        let mut rows = self.rows.clone();
        rows.sort_by(|a, b| self.compare(a, b, order));
        self.with_rows(rows)
    }

    pub(crate) fn source(&self, cx: &Context) -> Box<dyn Operator> {
        let batches =
            self.rows.chunks(cx.batch_rows).map(|rows| Batch::from_rows(&self.types, rows));
        Box::new(ReadyBatches::new(batches.collect()))
    }

    pub(crate) fn run_in(&self, step: &Step, cx: &Context) -> Result<Self> {
        let mut operator = Arc::new(step.clone()).build(self.source(cx), cx)?;
        let mut output = Self { types: step.output_types(&self.types), rows: Vec::new() };
        while let Some(batch) = operator.next(cx)? {
            assert!((1..=cx.batch_rows).contains(&batch.len()), "{} rows", batch.len());
            assert_eq!(batch.columns().len(), output.types.len());
            for (column, data_type) in batch.columns().iter().zip(&output.types) {
                assert!(column.class() == data_type.class() || column.null_count() == batch.len());
            }
            output.rows.extend((0..batch.len()).map(|row| batch.row(row)));
        }
        assert!(operator.next(cx)?.is_none(), "the end is final");
        Ok(output)
    }

    /// Runs `step` at several batch sizes and with spilling forced, which must agree.
    pub(crate) fn run(&self, step: &Step) -> Self {
        let output = self.run_in(step, &context(1024)).unwrap();
        for batch_rows in [1, 2, 7] {
            assert_eq!(self.run_in(step, &context(batch_rows)).unwrap(), output, "{batch_rows}");
        }
        let dir = std::env::temp_dir().leak();
        let spilling = Some(Spilling { dir, limit_bytes: u64::MAX, forced: true });
        assert_eq!(
            self.run_in(step, &Context { spilling, ..context(3) }).unwrap(),
            output,
            "spilled"
        );
        output
    }

    /// The last column as a client sees it, with spaces between rows.
    pub(crate) fn printed(&self) -> String {
        let cells = self.rows.iter().map(|row| {
            let (value, mut text) = (row.last().unwrap(), Vec::new());
            write_text(value, self.types.last().unwrap(), &mut text);
            if value.is_null() { "NULL".to_owned() } else { String::from_utf8(text).unwrap() }
        });
        cells.collect::<Vec<_>>().join(" ")
    }
}

pub(crate) fn context(batch_rows: usize) -> Context {
    Context { batch_rows, ..Context::new(Ledger::child_of(Ledger::server())) }
}

pub(crate) fn int(value: i64) -> Expr {
    Expr::literal(Value::Int(value))
}

/// Allows for doubles that were rounded in another order.
#[track_caller]
pub(crate) fn assert_close(actual: &Value, expected: &Value, what: &str) {
    match (actual, expected) {
        (Value::Double(a), Value::Double(b)) => assert!((a - b).abs() < 1e-9, "{what}: {a}, {b}"),
        _ => assert_eq!(actual, expected, "{what}"),
    }
}
