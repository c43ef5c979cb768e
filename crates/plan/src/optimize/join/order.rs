//! The search for a join order. Each step joins one more member to all before it.
//!
//! With few members, the cheapest way to each subset is kept, so every order is weighed. With more,
//! the search starts from the smallest and always takes the cheapest step, which is quadratic.

use super::super::Optimizer;
use super::graph::{Graph, MemberSet};

const MAX_EXHAUSTIVE_MEMBERS: usize = 10;

/// A member that has to come first, because the steps above want the first rows in its order.
#[derive(Clone, Copy)]
pub(super) struct Driver {
    pub(super) member: usize,
    /// The part of it that is read before they have enough.
    pub(super) rows: f64,
    pub(super) cost: f64,
    pub(super) keeps_order: bool,
}

#[derive(Clone)]
pub(super) struct JoinOrder {
    pub(super) members: Vec<usize>,
    pub(super) joined: MemberSet,
    pub(super) rows: f64,
    pub(super) cost: f64,
}

impl JoinOrder {
    pub(super) fn starting_at(first: usize, rows: f64, cost: f64) -> Self {
        Self { members: vec![first], joined: 1 << first, rows, cost }
    }

    pub(super) fn add(&mut self, member: usize) {
        self.members.push(member);
        self.joined |= 1 << member;
    }
}

pub(super) struct OrderSearch<'a> {
    pub(super) optimizer: &'a Optimizer<'a>,
    pub(super) graph: &'a Graph,
    pub(super) driver: Option<Driver>,
}

impl OrderSearch<'_> {
    /// `None` if the driver cannot come first.
    pub(super) fn cheapest(&self) -> Option<JoinOrder> {
        let members = self.graph.members.len();
        let starts = (0..members).filter_map(|member| self.start(member));
        if members > MAX_EXHAUSTIVE_MEMBERS {
            let mut order = least(starts)?;
            while order.members.len() < members {
                order = least(self.steps(&order).into_iter())?;
            }
            return Some(order);
        }
        let mut best: Vec<Option<JoinOrder>> = vec![None; 1 << members];
        let keep = |best: &mut [Option<JoinOrder>], order: JoinOrder| {
            let known = &mut best[order.joined as usize];
            if known.as_ref().is_none_or(|known| order.cost < known.cost) {
                *known = Some(order);
            }
        };
        starts.for_each(|order| keep(&mut best, order));
        for set in 1..best.len() - 1 {
            let steps = best[set].take().map_or(Vec::new(), |order| self.steps(&order));
            steps.into_iter().for_each(|order| keep(&mut best, order));
        }
        best.pop().flatten()
    }

    fn start(&self, first: usize) -> Option<JoinOrder> {
        let member = &self.graph.members[first];
        let (rows, cost) = match self.driver {
            Some(driver) if driver.member != first => return None,
            Some(driver) => (driver.rows, driver.cost),
            None if member.by_index == Some(true) => (member.rows, super::IGNORED_HINT_COST),
            None => (member.rows, member.cost),
        };
        (member.input.is_free() && member.requires == 0)
            .then(|| JoinOrder::starting_at(first, rows, cost))
    }

    /// The order with each member that can come next. A cross product waits while a condition
    /// connects any other, unless it multiplies nothing.
    fn steps(&self, order: &JoinOrder) -> Vec<JoinOrder> {
        let mut connected = Vec::new();
        let mut apart = Vec::new();
        let mut has_condition = false;
        for (next, member) in self.graph.members.iter().enumerate() {
            if order.joined & 1 << next != 0 || member.requires & !order.joined != 0 {
                continue;
            }
            let due = self.graph.due(order.joined, next);
            let (pairs, rows) = self.graph.estimate(order.rows, next, &due);
            let costs = self.optimizer.method_costs(self.graph, order, next, &due, pairs);
            let cost = match self.driver {
                Some(Driver { keeps_order: true, .. }) => costs.in_order(),
                _ => costs.in_order().min(costs.hash),
            };
            let mut step = JoinOrder { rows, cost: order.cost + cost, ..order.clone() };
            step.add(next);
            let is_connected = !due.keys.is_empty() || !due.matching.is_empty();
            has_condition |= is_connected && member.input.is_free();
            match is_connected || !member.input.is_free() || member.rows <= 1.0 {
                true => connected.push(step),
                false => apart.push(step),
            }
        }
        if !has_condition {
            connected.append(&mut apart);
        }
        connected
    }
}

/// Rows count too, because later steps pay for them.
fn least(orders: impl Iterator<Item = JoinOrder>) -> Option<JoinOrder> {
    let weight = |order: &JoinOrder| order.cost + order.rows * super::cost::LOOK_UP;
    orders.min_by(|a, b| weight(a).total_cmp(&weight(b)))
}
