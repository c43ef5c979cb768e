//! The search for a join order. Each step joins one more member to all before it.
//!
//! With few members, the cheapest way to each subset is kept, so every order is weighed. With more,
//! the search starts from the smallest and always takes the cheapest step, which is quadratic.

use super::super::Optimizer;
use super::graph::{Graph, Set};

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
pub(super) struct Route {
    pub(super) order: Vec<usize>,
    pub(super) joined: Set,
    pub(super) rows: f64,
    pub(super) cost: f64,
}

impl Route {
    pub(super) fn starting_at(first: usize, rows: f64, cost: f64) -> Self {
        Self { order: vec![first], joined: 1 << first, rows, cost }
    }

    pub(super) fn add(&mut self, member: usize) {
        self.order.push(member);
        self.joined |= 1 << member;
    }
}

pub(super) struct Search<'a> {
    pub(super) optimizer: &'a Optimizer<'a>,
    pub(super) graph: &'a Graph,
    pub(super) driver: Option<Driver>,
}

impl Search<'_> {
    /// `None` if the driver cannot come first.
    pub(super) fn cheapest(&self) -> Option<Route> {
        let members = self.graph.members.len();
        let starts = (0..members).filter_map(|member| self.start(member));
        if members > MAX_EXHAUSTIVE_MEMBERS {
            let mut route = least(starts)?;
            while route.order.len() < members {
                route = least(self.steps(&route).into_iter())?;
            }
            return Some(route);
        }
        let mut best: Vec<Option<Route>> = vec![None; 1 << members];
        let keep = |best: &mut [Option<Route>], route: Route| {
            let known = &mut best[route.joined as usize];
            if known.as_ref().is_none_or(|known| route.cost < known.cost) {
                *known = Some(route);
            }
        };
        starts.for_each(|route| keep(&mut best, route));
        for set in 1..best.len() - 1 {
            let steps = best[set].take().map_or(Vec::new(), |route| self.steps(&route));
            steps.into_iter().for_each(|route| keep(&mut best, route));
        }
        best.pop().flatten()
    }

    fn start(&self, first: usize) -> Option<Route> {
        let member = &self.graph.members[first];
        let (rows, cost) = match self.driver {
            Some(driver) if driver.member != first => return None,
            Some(driver) => (driver.rows, driver.cost),
            None if member.by_index == Some(true) => (member.rows, super::IGNORED_HINT_COST),
            None => (member.rows, member.cost),
        };
        (member.input.is_free() && member.requires == 0)
            .then(|| Route::starting_at(first, rows, cost))
    }

    /// The route with each member that can come next. A cross product waits while a condition
    /// connects any other, unless it multiplies nothing.
    fn steps(&self, route: &Route) -> Vec<Route> {
        let (mut connected, mut apart, mut has_condition) = (Vec::new(), Vec::new(), false);
        for (next, member) in self.graph.members.iter().enumerate() {
            if route.joined & 1 << next != 0 || member.requires & !route.joined != 0 {
                continue;
            }
            let due = self.graph.due(route.joined, next);
            let (pairs, rows) = self.graph.estimate(route.rows, next, &due);
            let costs = self.optimizer.method_costs(self.graph, route, next, &due, pairs);
            let cost = match self.driver {
                Some(Driver { keeps_order: true, .. }) => costs.in_order(),
                _ => costs.in_order().min(costs.hash),
            };
            let mut step = Route { rows, cost: route.cost + cost, ..route.clone() };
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
fn least(routes: impl Iterator<Item = Route>) -> Option<Route> {
    let weight = |route: &Route| route.cost + route.rows * super::cost::LOOK_UP;
    routes.min_by(|a, b| weight(a).total_cmp(&weight(b)))
}
