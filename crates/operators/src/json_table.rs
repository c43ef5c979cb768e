use reckon_error::Result;
use reckon_expr::{Context, JsonTable};
use reckon_types::{Batch, ColumnBuilder};

use crate::Operator;
use crate::queue::BatchQueue;
use crate::step::StepField;

/// Repeats each row beside every row that its document makes.
pub(crate) struct Unnest {
    input: Box<dyn Operator>,
    table: StepField<Box<JsonTable>>,
    ready: BatchQueue,
}

impl Unnest {
    pub(crate) fn new(input: Box<dyn Operator>, table: StepField<Box<JsonTable>>) -> Self {
        Self { input, table, ready: BatchQueue::new(Vec::new()) }
    }

    fn expand(&self, batch: &Batch, cx: &Context) -> Result<Batch> {
        let documents = self.table.document.eval(batch, cx)?;
        let columns = self.table.columns.iter();
        let mut builders: Vec<_> = columns.map(|it| ColumnBuilder::new(&it.data_type, 0)).collect();
        let mut sources = Vec::new();
        for source in 0..batch.len() {
            self.table.each_row(&documents.value(source), cx, &mut |row| {
                sources.push(source as u32);
                builders.iter_mut().zip(row).for_each(|(builder, value)| builder.push(value));
            })?;
        }
        let mut columns = batch.take(&sources).into_columns();
        columns.extend(builders.into_iter().map(ColumnBuilder::finish));
        Ok(Batch::new(columns, sources.len()))
    }
}

impl Operator for Unnest {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        loop {
            if let Some(batch) = self.ready.pop(cx.batch_rows) {
                return Ok(Some(batch));
            }
            let Some(batch) = self.input.next(cx)? else { return Ok(None) };
            self.ready = BatchQueue::new(vec![self.expand(&batch, cx)?]);
        }
    }

    fn held_bytes(&self) -> usize {
        self.ready.held_bytes()
    }
}
