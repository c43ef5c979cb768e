//! Functions that change a document at paths. Each path sees the changes of those before it.

use reckon_error::Result;
use reckon_types::json::{Builder, Json};

use super::find::{Node, Wrap, follow};
use super::inspect::as_elements;
use super::path::Leg;
use super::{Document, MANY, Registry, errors, function, or_null, values};
use crate::function::Call;

/// The changed document, or `None` if the path leaves it as it is.
type Changed = Result<Option<Vec<u8>>>;

pub(super) fn register(registry: &mut Registry) {
    for function in [
        function("JSON_SET", |call| each_path(call, 2, set)),
        function("JSON_INSERT", |call| each_path(call, 2, insert)),
        function("JSON_REPLACE", |call| each_path(call, 2, replace)),
        function("JSON_ARRAY_APPEND", |call| each_path(call, 2, append)),
        function("JSON_ARRAY_INSERT", |call| each_path(call, 2, array_insert)),
    ] {
        registry.add(
            function.taking(3..=MANY).when(|args| args.len() % 2 == 1).prepare(values::<2, 2>),
        );
    }
    registry.add(function("JSON_REMOVE", |call| each_path(call, 1, remove)).taking(2..=MANY));
}

/// With a `step` of 2, a value follows each path.
fn each_path(
    call: &Call,
    step: usize,
    change: fn(Node, &[Leg], Json) -> Changed,
) -> Result<Option<Document>> {
    let mut document = or_null!(call.document(0));
    for position in (1..call.args.len()).step_by(step) {
        let path = or_null!(call.exact_path(position));
        let value = if step == 2 { call.json_value(position + 1) } else { Json::Null };
        if let Some(changed) = change(Node::root(Json::read(&document), call.cx), &path.0, value)? {
            or_null!(call.admit(changed.len()));
            document = changed.into();
        }
    }
    Ok(Some(Document(document.into_owned())))
}

fn target<'a>(root: Node<'a>, legs: &[Leg]) -> Option<Node<'a>> {
    follow(root, legs, Wrap::Yes).pop()
}

fn set(root: Node, legs: &[Leg], value: Json) -> Changed {
    if target(root, legs).is_some() {
        replace(root, legs, value)
    } else {
        insert(root, legs, value)
    }
}

fn replace(root: Node, legs: &[Leg], value: Json) -> Changed {
    target(root, legs).map_or(Ok(None), |old| rewrite(root, old, Some(value)))
}

fn insert(root: Node, legs: &[Leg], value: Json) -> Changed {
    let (Some((last, legs_above)), None) = (legs.split_last(), target(root, legs)) else {
        return Ok(None);
    };
    match (last, target(root, legs_above)) {
        (Leg::Member(name), Some(parent @ Node { value: Json::Object(members), .. })) => {
            let mut object: Builder = root.cx.paced(members).chain([(&name[..], value)]).collect();
            rewrite(root, parent, Some(object.object()))
        }
        (Leg::Cell(index), Some(parent)) => {
            insert_at(root, parent, index.position(|| as_elements(parent.value).count()), value)
        }
        _ => Ok(None),
    }
}

fn append(root: Node, legs: &[Leg], value: Json) -> Changed {
    target(root, legs).map_or(Ok(None), |array| insert_at(root, array, i64::MAX, value))
}

fn array_insert(root: Node, legs: &[Leg], value: Json) -> Changed {
    let Some((Leg::Cell(index), legs_above)) = legs.split_last() else {
        return Err(errors::no_array_cell());
    };
    match follow(root, legs_above, Wrap::No).pop() {
        Some(array @ Node { value: Json::Array(elements), .. }) => {
            insert_at(root, array, index.position(|| elements.count()), value)
        }
        _ => Ok(None),
    }
}

/// A position outside the array is taken as its nearer end.
fn insert_at(root: Node, array: Node, position: i64, value: Json) -> Changed {
    let elements = || root.cx.paced(as_elements(array.value));
    let position = position.max(0) as usize;
    let longer: Builder =
        elements().take(position).chain([value]).chain(elements().skip(position)).collect();
    rewrite(root, array, Some(longer.array()))
}

fn remove(root: Node, legs: &[Leg], _: Json) -> Changed {
    if legs.is_empty() {
        return Err(errors::root_path());
    }
    target(root, legs).map_or(Ok(None), |old| rewrite(root, old, None))
}

/// The document with `new` in the place of `old`, or without `old`.
fn rewrite(root: Node, old: Node, new: Option<Json>) -> Changed {
    rewrite_in(root, old.place, new)
}

fn rewrite_in(node: Node, place: usize, new: Option<Json>) -> Changed {
    if node.place == place {
        return new.map(Json::to_document).transpose();
    }
    let holder = node.child_holding(place).map(|(.., child)| child.place);
    let mut copy = Builder::default();
    for (key, child) in node.children() {
        let changed;
        let value = if Some(child.place) == holder {
            changed = rewrite_in(child, place, new)?;
            let Some(changed) = &changed else { continue };
            Json::read(changed)
        } else {
            child.value
        };
        match key {
            Some(key) => copy.push_member(key, value),
            None => copy.push(value),
        }
    }
    let copy = if let Json::Object(_) = node.value { copy.object() } else { copy.array() };
    copy.to_document().map(Some)
}
