//! Puts the hints about joins to one join.

use reckon_sql::ast::JoinMethodHint;

use super::graph::{Graph, MemberSet};
use crate::columns::ColumnId;
use crate::optimize::hints::ResolvedHints;

/// An order that the conditions of outer joins rule out is dropped. Returns whether any holds.
pub(super) fn apply(hints: &ResolvedHints, graph: &mut Graph) -> bool {
    for choice in &hints.methods {
        if let Some(member) = member_with(graph, choice.table) {
            graph.members[member].by_index = Some(choice.method == JoinMethodHint::Index);
        }
    }
    let mut is_ordered = false;
    for (first, second) in &hints.directives.orders {
        let pair = member_with(graph, *first).zip(member_with(graph, *second));
        let Some((first, second)) = pair.filter(|(a, b)| a != b) else { continue };
        let before = graph.members[second].requires;
        graph.members[second].requires |= 1 << first;
        match has_order(graph) {
            true => is_ordered = true,
            false => graph.members[second].requires = before,
        }
    }
    is_ordered
}

/// The member that reads the table with this column.
fn member_with(graph: &Graph, id: ColumnId) -> Option<usize> {
    graph.members.iter().position(|member| {
        member.input.plan.any_node(&|node| node.inputs().is_empty() && node.provides(id))
            || member.input.plan.provides(id)
    })
}

fn has_order(graph: &Graph) -> bool {
    let mut joined: MemberSet = 0;
    loop {
        let before = joined;
        for (at, member) in graph.members.iter().enumerate() {
            if member.requires & !joined == 0 && (joined != 0 || member.input.is_free()) {
                joined |= 1 << at;
            }
        }
        if joined == before {
            return joined == graph.all();
        }
    }
}
