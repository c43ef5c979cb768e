//! From a logical tree to a physical one, from the top down: each node tells its input which columns
//! it needs, so nothing else is read or carried.

mod access_path;
mod estimate;
mod join;
mod push_down;
mod scan;

use std::sync::Arc;

use access_path::Wanted;
use reckon_expr::{Context, Expr};
use reckon_operators::{Aggregation, Limit, SortKey, Step};

use crate::columns::{self, ColumnId, Columns, Origin};
use crate::logical::Logical;
use crate::{Environment, Node, Operation, Stage};

/// The id of an INSERT, UPDATE or DELETE, above the nodes that feed it.
pub(crate) const WRITER_ID: usize = 1;
const GUESSED_SYSTEM_ROWS: f64 = 100.0;

pub(crate) struct Optimizer<'a> {
    env: &'a dyn Environment,
    cx: &'a Context,
    columns: &'a mut Columns,
    push_down: bool,
    /// How many parameters the plan runs with. An index join adds its own after them.
    parameters: usize,
    last_id: &'a mut usize,
    chose_by_values: bool,
}

impl<'a> Optimizer<'a> {
    pub(crate) fn new(
        env: &'a dyn Environment,
        cx: &'a Context,
        columns: &'a mut Columns,
        push_down: bool,
        parameters: usize,
        last_id: &'a mut usize,
    ) -> Self {
        Self { env, cx, columns, push_down, parameters, last_id, chose_by_values: false }
    }

    /// Whether other values of the parameters might have led to another plan.
    pub(crate) fn chose_by_values(&self) -> bool {
        self.chose_by_values
    }

    /// A plan whose columns are `outputs`, in that order.
    pub(crate) fn plan_exactly(&mut self, logical: Logical, outputs: &[ColumnId]) -> Node {
        let mut needed = Vec::with_capacity(outputs.len());
        outputs.iter().for_each(|id| columns::insert(&mut needed, *id));
        let node = self.plan(logical, &needed);
        if node.stage.layout == outputs {
            return node;
        }
        let exprs = outputs.iter().map(|id| self.columns.reference(*id)).collect();
        let rows = node.stage.estimated_rows;
        self.on_top(node, Step::Project(exprs), rows, outputs.to_vec())
    }

    /// A plan whose columns include `needed`.
    fn plan(&mut self, logical: Logical, needed: &[ColumnId]) -> Node {
        match logical {
            Logical::Dual => {
                Node { stage: self.stage(1.0, Vec::new()), operation: Operation::Dual }
            }
            Logical::Scan(scan) => self.scan(scan, needed, Wanted::default()).0,
            Logical::System { table, columns } => {
                let columns = needed.iter().map(|id| position(&columns, *id)).collect();
                let stage = self.stage(GUESSED_SYSTEM_ROWS, needed.to_vec());
                Node { stage, operation: Operation::System { table, columns } }
            }
            Logical::Compute { columns, input } => self.compute(columns, *input, needed),
            Logical::InnerJoin { inputs, conditions } => {
                self.inner_join(inputs, conditions, needed)
            }
            Logical::LeftJoin { left, right, conditions } => {
                self.left_join(*left, *right, conditions, needed)
            }
            Logical::Union { inputs, defines } => self.union(inputs, &defines, needed),
            Logical::Lock { lock, key, input } => {
                let mut needed = needed.to_vec();
                columns::insert(&mut needed, key);
                let input = Box::new(self.plan(*input, &needed));
                let stage = self.stage(input.stage.estimated_rows, input.stage.layout.clone());
                let key = position(&stage.layout, key);
                Node { stage, operation: Operation::Lock { lock, key, input } }
            }
            Logical::Step { step, defines, input } => match step {
                Step::Aggregate(aggregation) => self.aggregate(aggregation, defines, *input),
                Step::Sort(keys) => self.ordered(*input, needed, keys, None),
                Step::TopN { keys, limit } => self.ordered(*input, needed, keys, Some(limit)),
                Step::Limit(limit) => self.ordered(*input, needed, Vec::new(), Some(limit)),
                step => self.keeping_columns(step, &defines, *input, needed),
            },
        }
    }

    fn compute(
        &mut self,
        mut computed: Vec<(ColumnId, Expr)>,
        input: Logical,
        needed: &[ColumnId],
    ) -> Node {
        if !computed.iter().any(|(id, _)| needed.contains(id)) {
            return self.plan(input, needed);
        }
        let mut take = |id: &ColumnId| match computed.iter().position(|(defined, _)| defined == id)
        {
            Some(position) => computed.swap_remove(position).1,
            None => self.columns.reference(*id),
        };
        let step = Step::Project(needed.iter().map(&mut take).collect());
        let mut node = self.plan(input, &read_by(&step));
        let rows = node.stage.estimated_rows;
        if matches!(node.operation, Operation::Read(_)) && self.can_push(&node, &step) {
            self.push_into(&mut node, step, rows, needed.to_vec());
            return node;
        }
        self.on_top(node, step, rows, needed.to_vec())
    }

    fn union(
        &mut self,
        inputs: Vec<(Logical, Vec<Expr>)>,
        defines: &[ColumnId],
        needed: &[ColumnId],
    ) -> Node {
        let branch = |(input, values): (Logical, Vec<Expr>)| {
            let computed = needed.iter().map(|id| (*id, values[position(defines, *id)].clone()));
            self.plan_exactly(input.compute(computed.collect()), needed)
        };
        let branches: Vec<Node> = inputs.into_iter().map(branch).collect();
        let rows = branches.iter().map(|branch| branch.stage.estimated_rows).sum();
        Node { stage: self.stage(rows, needed.to_vec()), operation: Operation::Union(branches) }
    }

    /// A filter or a window: the input's columns pass through, and `defines` follow them.
    fn keeping_columns(
        &mut self,
        step: Step,
        defines: &[ColumnId],
        input: Logical,
        needed: &[ColumnId],
    ) -> Node {
        let mut from_input: Vec<ColumnId> =
            needed.iter().copied().filter(|id| !defines.contains(id)).collect();
        columns::collect(step.exprs(), &mut from_input);
        let node = self.plan(input, &from_input);
        let kept = if let Step::Filter(_) = step { estimate::GUESSED_FILTER } else { 1.0 };
        let (rows, layout) =
            (node.stage.estimated_rows * kept, [&node.stage.layout[..], defines].concat());
        self.on_top(node, step, rows, layout)
    }

    fn aggregate(
        &mut self,
        aggregation: Aggregation,
        defines: Vec<ColumnId>,
        input: Logical,
    ) -> Node {
        let (halves, keys) = (aggregation.split(), aggregation.group_by.clone());
        let step = Step::Aggregate(aggregation);
        let mut node = self.plan(input, &read_by(&step));
        let rows = estimate::groups(self.env, self.columns, node.stage.estimated_rows, &keys);
        let Some((partial, merge)) = halves.filter(|_| self.can_push(&node, &step)) else {
            return self.on_top(node, step, rows, defines);
        };
        let partial = Step::Aggregate(partial);
        let input_types: Vec<_> =
            node.stage.layout.iter().map(|id| self.columns.data_type(*id).clone()).collect();
        let state_types = partial.output_types(&input_types).into_iter().skip(keys.len());
        let states =
            state_types.map(|data_type| self.columns.add(data_type, true, Origin::Computed));
        let layout = defines[..keys.len()].iter().copied().chain(states).collect();
        self.push_into(&mut node, partial, rows, layout);
        let operation =
            Operation::Step { step: Arc::new(Step::Aggregate(merge)), input: Box::new(node) };
        Node { stage: self.stage(rows, defines), operation }
    }

    /// The input in the order of `keys`, and no more of it than `limit`.
    fn ordered(
        &mut self,
        input: Logical,
        needed: &[ColumnId],
        keys: Vec<SortKey>,
        limit: Option<Limit>,
    ) -> Node {
        let mut needed = needed.to_vec();
        columns::collect(keys.iter().map(|key| &key.expr), &mut needed);
        let bounds = limit.as_ref().and_then(|limit| limit.resolve(self.cx).ok());
        let (offset, count) =
            bounds.map_or((0.0, f64::MAX), |(offset, count)| (offset as f64, count as f64));
        let (mut node, in_order) = match input {
            Logical::Scan(scan) => self.scan(
                scan,
                &needed,
                Wanted { order: &keys, rows: bounds.map(|_| offset + count) },
            ),
            other => (self.plan(other, &needed), keys.is_empty()),
        };
        let (rows, layout) = (node.stage.estimated_rows, node.stage.layout.clone());
        let Some(limit) = limit else {
            return if in_order { node } else { self.on_top(node, Step::Sort(keys), rows, layout) };
        };
        let (all_rows, with_offset) = (rows.min(offset + count), limit.without_offset());
        let step = if in_order {
            if self.push_down {
                self.push_limit(&mut node, with_offset, all_rows);
            }
            Step::Limit(limit)
        } else {
            let pushed = Step::TopN { keys: keys.clone(), limit: with_offset };
            if self.can_push(&node, &pushed) && keys.iter().all(|key| key.expr.is_deterministic()) {
                self.push_into(&mut node, pushed, all_rows, layout.clone());
            }
            Step::TopN { keys, limit }
        };
        self.on_top(node, step, rows.min(count), layout)
    }

    fn on_top(&mut self, input: Node, mut step: Step, rows: f64, layout: Vec<ColumnId>) -> Node {
        to_positions(&mut step, &input.stage.layout);
        let operation = Operation::Step { step: Arc::new(step), input: Box::new(input) };
        Node { stage: self.stage(rows, layout), operation }
    }

    fn stage(&mut self, estimated_rows: f64, layout: Vec<ColumnId>) -> Stage {
        *self.last_id += 1;
        Stage { id: *self.last_id, estimated_rows, layout }
    }
}

fn read_by(step: &Step) -> Vec<ColumnId> {
    let mut read = Vec::new();
    columns::collect(step.exprs(), &mut read);
    read
}

fn position(layout: &[ColumnId], id: ColumnId) -> usize {
    layout
        .iter()
        .position(|held| *held == id)
        .expect("an input yields the columns that it was asked for")
}

fn to_positions(step: &mut Step, input: &[ColumnId]) {
    for expr in step.exprs_mut() {
        expr.map_columns(&mut |id| position(input, id));
    }
}
