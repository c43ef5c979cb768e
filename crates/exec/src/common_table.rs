//! Common tables that are read more than once, and those that read themselves.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::HashSet;
use reckon_error::{Level, Result};
use reckon_expr::Context;
use reckon_operators::{Operator, Spool};
use reckon_plan::{CommonTable, Recursion};
use reckon_types::convert::{self, Assign};
use reckon_types::{Batch, Column, ColumnBuilder, DataType, key};

use crate::{Execution, errors};

/// One use of a common table. The first to be read computes the rows for all.
pub(crate) struct CommonRows {
    run: Execution,
    table: Arc<CommonTable>,
    columns: Vec<usize>,
    rows: Option<SpooledRows>,
    /// The rows, if this use computed them. Only it counts their memory.
    computed: Option<Arc<Spool>>,
}

impl CommonRows {
    pub(crate) fn new(run: &Execution, table: &Arc<CommonTable>, columns: &[usize]) -> Self {
        let run = run.clone();
        let table = table.clone();
        let columns = columns.to_vec();
        Self { run, table, columns, rows: None, computed: None }
    }

    fn read(&mut self) -> Result<Arc<Spool>> {
        let known = &self.run.state.shared.common_tables;
        let id = self.table.source.stage.id;
        if let Some(rows) = known.lock().get(&id) {
            return Ok(rows.clone());
        }
        let run = self.run.nested(self.run.cx.parameters[..self.table.parameters].into());
        let mut input = run.build(&self.table.source)?;
        let mut rows = Spool::default();
        while let Some(batch) = input.next(&run.cx)? {
            rows.push(batch, &run.cx)?;
        }
        let rows = self.computed.insert(Arc::new(rows)).clone();
        known.lock().insert(id, rows.clone());
        Ok(rows)
    }
}

impl Operator for CommonRows {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        let rows = match self.rows.take() {
            Some(rows) => rows,
            None => SpooledRows::new(self.read()?),
        };
        Ok(self.rows.insert(rows).next(cx)?.map(|batch| batch.project(&self.columns)))
    }

    fn held_bytes(&self) -> usize {
        self.computed.as_deref().map_or(0, Spool::held_bytes)
    }

    fn spilled_bytes(&self) -> u64 {
        self.computed.as_deref().map_or(0, Spool::spilled_bytes)
    }
}

pub(crate) struct SpooledRows {
    rows: Arc<Spool>,
    position: usize,
}

impl SpooledRows {
    pub(crate) fn new(rows: Arc<Spool>) -> Self {
        Self { rows, position: 0 }
    }
}

impl Operator for SpooledRows {
    fn next(&mut self, _: &Context) -> Result<Option<Batch>> {
        Ok(self.rows.get(self.position)?.inspect(|_| self.position += 1))
    }
}

/// Runs the anchor, then the recursive parts over the rows of the round before, until a round adds
/// none. Rows leave as they are found, so a limit above ends even an endless recursion.
pub(crate) struct RecursiveRows {
    run: Execution,
    plan: Arc<Recursion>,
    /// What is left of this round.
    parts: VecDeque<(Box<dyn Operator>, usize)>,
    added: Spool,
    rounds: u64,
    seen: HashSet<Vec<u8>>,
    seen_bytes: usize,
}

impl RecursiveRows {
    pub(crate) fn new(run: &Execution, plan: &Arc<Recursion>) -> Result<Self> {
        Ok(Self {
            run: run.clone(),
            plan: plan.clone(),
            parts: [(run.build(&plan.parts[0].0)?, 0)].into(),
            added: Spool::default(),
            rounds: 0,
            seen: HashSet::new(),
            seen_bytes: 0,
        })
    }

    fn start_round(&mut self) -> Result<()> {
        self.rounds += 1;
        if self.rounds > self.plan.max_rounds {
            return Err(errors::recursion_too_deep(self.rounds));
        }
        self.run.state.previous_round = Some(Arc::new(std::mem::take(&mut self.added)));
        for (position, (part, _)) in self.plan.parts.iter().enumerate().skip(1) {
            self.parts.push_back((self.run.build(part)?, position));
        }
        Ok(())
    }

    /// The anchor gives the columns their types, and later values are stored as in a table.
    fn stored(&self, batch: Batch, types: &[DataType], cx: &Context) -> Result<Batch> {
        let rows = batch.len();
        let store = |((values, from), (name, to)): ((Column, _), &(String, DataType))| {
            if convert::fits(&values, from, to) {
                return Ok(values);
            }
            let cell = Assign { clock: cx.clock(), ..Assign::new(name, cx.sql_mode) };
            let mut stored = ColumnBuilder::new(to, rows);
            for row in 0..rows {
                let (value, problem) = convert::assign(&values.value(row), from, to, &cell);
                match problem.filter(|problem| problem.level != Level::Note) {
                    Some(problem) if cx.sql_mode.is_strict() => return Err(problem.error),
                    Some(problem) => cx.warn(problem.error),
                    None => {}
                }
                stored.push(&value);
            }
            Ok(stored.finish())
        };
        let columns = batch.into_columns().into_iter().zip(types).zip(&self.plan.columns);
        Ok(Batch::new(columns.map(store).collect::<Result<_>>()?, rows))
    }

    fn unseen(&mut self, batch: &Batch) -> Batch {
        let is_new = |row: &u32| {
            let mut bytes = Vec::new();
            for (column, (_, data_type)) in batch.columns().iter().zip(&self.plan.columns) {
                key::write_cell(column, *row as usize, data_type, false, &mut bytes);
            }
            let size = bytes.capacity();
            self.seen.insert(bytes).then(|| self.seen_bytes += size).is_some()
        };
        batch.take(&(0..batch.len() as u32).filter(is_new).collect::<Vec<_>>())
    }
}

impl Operator for RecursiveRows {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        loop {
            let Some((part, position)) = self.parts.front_mut() else {
                if self.added.is_empty() {
                    return Ok(None);
                }
                self.start_round()?;
                continue;
            };
            let (position, Some(batch)) = (*position, part.next(cx)?) else {
                self.parts.pop_front();
                continue;
            };
            let mut batch = self.stored(batch, &self.plan.parts[position].1, cx)?;
            if self.plan.distinct {
                batch = self.unseen(&batch);
            }
            if !batch.is_empty() {
                self.added.push(batch.clone(), cx)?;
                return Ok(Some(batch));
            }
        }
    }

    fn held_bytes(&self) -> usize {
        let previous = self.run.state.previous_round.as_deref().map_or(0, Spool::held_bytes);
        previous + self.added.held_bytes() + self.seen.allocation_size() + self.seen_bytes
    }
}
