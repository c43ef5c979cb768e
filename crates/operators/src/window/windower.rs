use std::mem::{replace, swap, take};

use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_types::{Batch, Column, ColumnBuilder};

use super::evaluate::{Constants, evaluate};
use super::positions::Begins;
use super::{Frame, Window};
use crate::Operator;
use crate::keys::KeyColumns;
use crate::queue::BatchQueue;
use crate::step::Part;

/// Appends the results of window functions to sorted rows.
///
/// It reads until a batch begins a new partition, and computes all the partitions that are then
/// whole. So it holds one partition and a batch, and small partitions are handled many at a time.
pub(crate) struct Windower {
    /// `None` once it has been read.
    input: Option<Box<dyn Operator>>,
    plan: Part<Window>,
    constants: Vec<Constants>,
    partition_changes: Changes,
    order_changes: Changes,
    /// The partition that may go on in the next batch.
    open: Partitions,
    computed: Computed,
}

#[derive(Default)]
struct Partitions {
    batches: Vec<Batch>,
    rows: Vec<Begins>,
}

#[derive(Default)]
struct Computed {
    input: BatchQueue,
    /// A column for each call.
    results: Vec<Column>,
    returned_rows: usize,
}

impl Windower {
    pub(crate) fn new(input: Box<dyn Operator>, plan: Part<Window>, cx: &Context) -> Result<Self> {
        let constants = plan.calls.iter().map(|call| Constants::resolve(call, &plan.order_by, cx));
        Ok(Self {
            input: Some(input),
            constants: constants.collect::<Result<_>>()?,
            plan,
            partition_changes: Changes::default(),
            order_changes: Changes::default(),
            open: Partitions::default(),
            computed: Computed::default(),
        })
    }

    /// Reads on until some partitions are whole. They have no rows at the end of the input.
    fn read(&mut self, cx: &Context) -> Result<Partitions> {
        while let Some(input) = &mut self.input
            && let Some(batch) = input.next(cx)?
        {
            cx.check()?;
            let mut begins = self.classify(&batch, cx)?;
            let Some(cut) = begins.iter().rposition(|row| *row == Begins::Partition) else {
                self.open.push(batch, &begins);
                continue;
            };
            let rest = batch.slice(cut, batch.len() - cut);
            let next = Partitions { batches: vec![rest], rows: begins.split_off(cut) };
            self.open.push(batch.slice(0, cut), &begins);
            return Ok(replace(&mut self.open, next));
        }
        self.input = None;
        Ok(take(&mut self.open))
    }

    /// The very first row begins nothing, since no partition ends before it.
    fn classify(&mut self, batch: &Batch, cx: &Context) -> Result<Vec<Begins>> {
        let partition = KeyColumns::eval_unordered(&self.plan.partition_by, batch, cx)?;
        let order = self.plan.order_by.iter().map(|key| (&key.expr, false));
        let order = KeyColumns::eval(order, batch, cx)?;
        let begins = (0..batch.len()).map(|row| {
            match (self.partition_changes.at(&partition, row), self.order_changes.at(&order, row)) {
                (true, _) => Begins::Partition,
                (false, true) => Begins::Peers,
                (false, false) => Begins::Nothing,
            }
        });
        Ok(begins.collect())
    }

    fn compute(&self, whole: Partitions, cx: &Context) -> Result<Computed> {
        let Window { order_by, calls, .. } = &*self.plan;
        let needs_keys = calls.iter().flat_map(|call| &call.frame).any(Frame::reads_sort_key);
        let keys = match order_by.first() {
            Some(key) if needs_keys => whole.eval(&key.expr, cx)?,
            _ => Column::Null(whole.rows.len()),
        };
        let mut results = Vec::with_capacity(calls.len());
        for (call, constants) in calls.iter().zip(&self.constants) {
            let args = call.operands().iter().map(|arg| whole.eval(arg, cx));
            let args = args.collect::<Result<Vec<_>>>()?;
            results.push(evaluate(call, constants, &whole.rows, &args, &keys, cx)?);
        }
        Ok(Computed { input: BatchQueue::new(whole.batches), results, returned_rows: 0 })
    }
}

impl Operator for Windower {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        if let Some(batch) = self.computed.pop(cx.batch_rows) {
            return Ok(Some(batch));
        }
        self.computed = Computed::default();
        let whole = self.read(cx)?;
        self.computed = self.compute(whole, cx)?;
        Ok(self.computed.pop(cx.batch_rows))
    }

    fn held_bytes(&self) -> usize {
        self.open.batches.iter().map(Batch::heap_bytes).sum::<usize>()
            + self.open.rows.capacity()
            + self.computed.input.held_bytes()
            + self.computed.results.iter().map(Column::heap_bytes).sum::<usize>()
    }
}

impl Partitions {
    fn push(&mut self, batch: Batch, rows: &[Begins]) {
        if !batch.is_empty() {
            self.batches.push(batch);
            self.rows.extend_from_slice(rows);
        }
    }

    /// One column for all the rows.
    fn eval(&self, expr: &Expr, cx: &Context) -> Result<Column> {
        let mut column = ColumnBuilder::new(&expr.data_type, self.rows.len());
        for batch in &self.batches {
            cx.check()?;
            column.extend(&expr.eval(batch, cx)?);
        }
        Ok(column.finish())
    }
}

impl Computed {
    fn pop(&mut self, max_rows: usize) -> Option<Batch> {
        let input = self.input.pop_full(max_rows)?;
        let (start, rows) = (self.returned_rows, input.len());
        self.returned_rows += rows;
        let mut columns = input.into_columns();
        columns.extend(self.results.iter().map(|result| result.slice(start, rows)));
        Some(Batch::new(columns, rows))
    }
}

/// Notices when a row's key differs from that of the row before, across batches.
#[derive(Default)]
struct Changes {
    /// Empty before the first row.
    previous: Vec<u8>,
    current: Vec<u8>,
}

impl Changes {
    fn at(&mut self, keys: &KeyColumns, row: usize) -> bool {
        swap(&mut self.previous, &mut self.current);
        self.current.clear();
        keys.write(row, &mut self.current);
        !self.previous.is_empty() && self.current != self.previous
    }
}
