//! The run state of an aggregation's calls.

use std::ops::Range;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Batch, Column, ColumnBuilder, DataType};
use smallvec::SmallVec;

use super::accumulator::{Accumulator, Rows};
use super::groups::Groups;
use super::{AggregateCall, Aggregation, Phase};
use crate::keys::KeyColumns;

/// Every method takes the aggregation that this was made for.
#[derive(Default)]
pub(super) struct Calls {
    states: SmallVec<[CallState; 2]>,
}

struct CallState {
    accumulator: Box<dyn Accumulator>,
    /// With `DISTINCT`, the pairs of group and arguments that have been added.
    seen: Option<Box<Groups>>,
}

impl Calls {
    pub(super) fn new(plan: &Aggregation) -> Self {
        let states = plan.calls.iter().map(|call| CallState {
            accumulator: call.accumulator(),
            seen: call.distinct.then(Box::default),
        });
        Self { states: states.collect() }
    }

    pub(super) fn resize(&mut self, groups: usize) {
        self.states.iter_mut().for_each(|state| state.accumulator.resize(groups));
    }

    /// Without `groups`, every row belongs to group zero.
    pub(super) fn add(
        &mut self,
        plan: &Aggregation,
        batch: &Batch,
        groups: Option<&[u32]>,
        cx: &Context,
    ) -> Result<()> {
        let rows = groups.map_or(Rows::together(0..batch.len(), 0), Rows::Scattered);
        for (call, CallState { accumulator, seen }) in plan.calls.iter().zip(&mut self.states) {
            let mut args = SmallVec::<[Column; 2]>::new();
            for expr in call.exprs() {
                args.push(expr.eval(batch, cx)?);
            }
            match seen {
                Some(seen) => add_unseen(call, &args, groups, seen, &mut **accumulator, cx)?,
                None if plan.phase == Phase::Final => accumulator.merge(&args, rows)?,
                None => accumulator.add(&args, rows)?,
            }
        }
        Ok(())
    }

    /// Appends the calls' output for `groups` to `columns`.
    pub(super) fn write(
        &mut self,
        plan: &Aggregation,
        groups: Range<usize>,
        columns: &mut Vec<Column>,
        cx: &Context,
    ) -> Result<()> {
        let builder = |data_type: &DataType| ColumnBuilder::new(data_type, groups.len());
        for (call, CallState { accumulator, .. }) in plan.calls.iter().zip(&mut self.states) {
            if plan.phase == Phase::Partial {
                let mut out: SmallVec<[_; 2]> = call.state_types().iter().map(builder).collect();
                accumulator.write_states(groups.clone(), &mut out, cx)?;
                columns.extend(out.into_iter().map(ColumnBuilder::finish));
            } else {
                let mut out = builder(call.data_type());
                accumulator.write(groups.clone(), &mut out, cx)?;
                columns.push(out.finish());
            }
        }
        Ok(())
    }

    pub(super) fn held_bytes(&self) -> usize {
        let bytes = self.states.iter().map(|CallState { accumulator, seen }| {
            accumulator.held_bytes() + seen.as_deref().map_or(0, Groups::held_bytes)
        });
        bytes.sum()
    }
}

/// Adds the rows whose arguments are new to their group.
fn add_unseen(
    call: &AggregateCall,
    args: &[Column],
    groups: Option<&[u32]>,
    seen: &mut Groups,
    accumulator: &mut dyn Accumulator,
    cx: &Context,
) -> Result<()> {
    let mut keys = KeyColumns::default();
    if let Some(groups) = groups {
        let groups = groups.iter().map(|&group| u64::from(group)).collect();
        keys.push(Column::UInt(groups), &DataType::BIGINT_UNSIGNED, false);
    }
    for (expr, column) in call.args.iter().zip(args) {
        keys.push(column.clone(), &expr.data_type, false);
    }
    seen.assign(&keys, args[0].len(), cx)?;

    let unseen = seen.first_rows();
    let args: Vec<_> = args.iter().map(|column| column.take(unseen)).collect();
    match groups {
        Some(groups) => {
            let groups: Vec<_> = unseen.iter().map(|&row| groups[row as usize]).collect();
            accumulator.add(&args, Rows::Scattered(&groups))
        }
        None => accumulator.add(&args, Rows::together(0..unseen.len(), 0)),
    }
}
