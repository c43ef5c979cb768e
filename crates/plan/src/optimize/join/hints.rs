//! What a statement says about its joins. A table is named by any of its columns.

use super::graph::{Graph, Set};
use crate::columns::ColumnId;

#[derive(Default)]
pub(crate) struct JoinHints {
    pub(crate) methods: Vec<MethodHint>,
    /// The first table of each pair is read before the second.
    pub(crate) orders: Vec<(ColumnId, ColumnId)>,
}

pub(crate) struct MethodHint {
    pub(crate) table: ColumnId,
    pub(crate) alias: String,
    /// `INL_JOIN`, and not `HASH_JOIN`.
    pub(crate) by_index: bool,
    pub(crate) is_followed: bool,
}

impl JoinHints {
    /// An order that the conditions of outer joins rule out is dropped. Returns whether any holds.
    pub(super) fn apply(&self, graph: &mut Graph) -> bool {
        let member_with = |graph: &Graph, id| {
            graph.members.iter().position(|member| {
                member.input.plan.any_node(&|node| node.inputs().is_empty() && node.provides(id))
                    || member.input.plan.provides(id)
            })
        };
        for hint in &self.methods {
            if let Some(member) = member_with(graph, hint.table) {
                graph.members[member].by_index = Some(hint.by_index);
            }
        }
        let mut is_ordered = false;
        for (first, second) in &self.orders {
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

    pub(super) fn note_index_join(&mut self, provides: impl Fn(ColumnId) -> bool) {
        self.methods.iter_mut().for_each(|hint| hint.is_followed |= provides(hint.table));
    }
}

fn has_order(graph: &Graph) -> bool {
    let mut joined: Set = 0;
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
