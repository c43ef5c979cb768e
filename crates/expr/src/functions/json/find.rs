//! Follows a path through a document.

use hashbrown::HashSet;
use reckon_types::json::Json;
use smallvec::{SmallVec, smallvec};

use super::path::{Leg, Path};
use crate::Context;
use crate::pacing::STRIDE;

/// A value, and its place in the document, which no other value there has.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub(super) place: usize,
    pub(super) value: Json<'a>,
    /// Every walk from here is [paced](Context::paced).
    pub(super) cx: &'a Context,
}

pub(super) type Nodes<'a> = SmallVec<[Node<'a>; 1]>;

/// Whether `[0]` takes what is no array for an array that holds just that.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wrap {
    Yes,
    No,
}

impl<'a> Node<'a> {
    pub(super) fn root(value: Json<'a>, cx: &'a Context) -> Self {
        Self { place: 0, value, cx }
    }

    /// The elements or the members, the latter with their keys.
    pub(super) fn children(self) -> impl Iterator<Item = (Option<&'a [u8]>, Self)> {
        let mut rest = self.value;
        self.cx.paced(std::iter::from_fn(move || match &mut rest {
            Json::Array(elements) => {
                let place = elements.address();
                elements.next().map(|value| (None, Self { place, value, ..self }))
            }
            Json::Object(members) => {
                let place = members.address();
                members.next().map(|(key, value)| (Some(key), Self { place, value, ..self }))
            }
            _ => None,
        }))
    }

    /// The child that is at `place` or holds what is there, with its position and key. Places
    /// ascend through a document, so it is the last that starts no later.
    pub(super) fn child_holding(self, place: usize) -> Option<(usize, Option<&'a [u8]>, Self)> {
        let before = self.children().take_while(|(_, child)| child.place <= place);
        before.enumerate().last().map(|(position, (key, child))| (position, key, child))
    }

    /// Adds this and all that lies in it, parents first, but not what was `seen` before.
    /// It is false if it was stopped.
    pub(super) fn descend(self, seen: &mut HashSet<usize>, found: &mut Nodes<'a>) -> bool {
        if !seen.insert(self.place) {
            return true;
        }
        found.push(self);
        (!seen.len().is_multiple_of(STRIDE) || self.cx.should_continue())
            && self.children().all(|(_, child)| child.descend(seen, found))
    }

    fn step(self, leg: &Leg, wrap: Wrap, seen: &mut HashSet<usize>, found: &mut Nodes<'a>) {
        let children = || self.children().map(|(_, child)| child);
        match (leg, self.value) {
            (Leg::Descendants, _) => _ = self.descend(seen, found),
            (Leg::Members, Json::Object(_)) | (Leg::Cells, Json::Array(_)) => {
                found.extend(children())
            }
            (Leg::Member(name), Json::Object(_)) => {
                let member = self.children().find(|(key, _)| *key == Some(name));
                found.extend(member.map(|(_, child)| child));
            }
            (Leg::Cell(first @ last) | Leg::Range(first, last), Json::Array(elements)) => {
                let positions = first.through(*last, || elements.count());
                found.extend(children().take(positions.end).skip(positions.start));
            }
            (Leg::Cell(first @ last) | Leg::Range(first, last), _)
                if wrap == Wrap::Yes && first.through(*last, || 1).contains(&0) =>
            {
                found.push(self)
            }
            _ => {}
        }
    }
}

/// What `legs` lead to, each once.
pub(super) fn follow<'a>(root: Node<'a>, legs: &[Leg], wrap: Wrap) -> Nodes<'a> {
    let mut nodes: Nodes = smallvec![root];
    let mut may_repeat = false;
    for leg in legs {
        let mut seen = HashSet::new();
        let mut found = Nodes::new();
        for node in nodes.into_iter().take_while(|_| root.cx.ledger.cancelled().is_none()) {
            node.step(leg, wrap, &mut seen, &mut found);
        }
        // After `**`, `[0]` reaches a scalar both from its array and from itself.
        if may_repeat && matches!(leg, Leg::Cell(_) | Leg::Range(..)) {
            found.retain(|node| seen.insert(node.place));
        }
        may_repeat |= *leg == Leg::Descendants;
        nodes = found;
    }
    nodes
}

impl Path {
    pub(super) fn find<'a>(
        &self,
        root: Json<'a>,
        cx: &'a Context,
    ) -> impl Iterator<Item = Json<'a>> + use<'a> {
        follow(Node::root(root, cx), &self.0, Wrap::Yes).into_iter().map(|node| node.value)
    }
}
