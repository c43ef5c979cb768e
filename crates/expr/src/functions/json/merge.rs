//! `JSON_MERGE_PRESERVE` and `JSON_MERGE_PATCH`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use reckon_error::Result;
use reckon_types::json::{Builder, Json};

use super::inspect::as_elements;
use super::{Document, MANY, Registry, function, or_null};
use crate::Context;
use crate::function::Call;

pub(super) fn register(registry: &mut Registry) {
    let preserve = function("JSON_MERGE_PRESERVE", merge_preserve).also(&["JSON_MERGE"]);
    for function in [preserve, function("JSON_MERGE_PATCH", merge_patch)] {
        registry.add(function.taking(2..=MANY));
    }
}

fn merge_preserve(call: &Call) -> Result<Option<Document>> {
    let mut merged = or_null!(call.document(0));
    for position in 1..call.args.len() {
        let next = or_null!(call.document(position));
        merged = preserve(Json::read(&merged), Json::read(&next), call.cx)?.into();
        or_null!(call.admit(merged.len()));
    }
    Ok(Some(Document(merged.into_owned())))
}

/// The values that the two have for each key. What is no object has none.
fn pair_members<'a>(
    objects: [Json<'a>; 2],
    cx: &Context,
) -> BTreeMap<&'a [u8], [Option<Json<'a>>; 2]> {
    let mut pairs = BTreeMap::<_, [_; 2]>::new();
    for (side, object) in objects.into_iter().enumerate() {
        if let Json::Object(members) = object {
            cx.paced(members)
                .for_each(|(key, value)| pairs.entry(key).or_default()[side] = Some(value));
        }
    }
    pairs
}

fn preserve(left: Json, right: Json, cx: &Context) -> Result<Vec<u8>> {
    let (Json::Object(_), Json::Object(_)) = (left, right) else {
        return Builder::from_iter(cx.paced(as_elements(left).chain(as_elements(right))))
            .array()
            .to_document();
    };
    let mut merged = Builder::default();
    for (key, pair) in pair_members([left, right], cx) {
        cx.check()?;
        match pair {
            [Some(left), Some(right)] => {
                merged.push_member(key, Json::read(&preserve(left, right, cx)?))
            }
            [left, right] => merged.push_member(key, left.or(right).unwrap_or(Json::Null)),
        }
    }
    merged.object().to_document()
}

/// After a NULL the result is unknown, until a patch that is no object replaces it whole.
fn merge_patch(call: &Call) -> Result<Option<Document>> {
    let mut merged = call.document(0)?;
    for position in 1..call.args.len() {
        merged = match (merged, call.document(position)?) {
            (_, Some(next)) if !matches!(Json::read(&next), Json::Object(_)) => Some(next),
            (Some(target), Some(next)) => {
                let patched = patch(Json::read(&target), Json::read(&next), call.cx)?;
                or_null!(call.admit(patched.len()));
                Some(Cow::Owned(patched))
            }
            _ => None,
        };
    }
    Ok(merged.map(|document| Document(document.into_owned())))
}

/// As RFC 7396 defines it.
fn patch(target: Json, changes: Json, cx: &Context) -> Result<Vec<u8>> {
    let Json::Object(_) = changes else { return changes.to_document() };
    let mut merged = Builder::default();
    for (key, [old, change]) in pair_members([target, changes], cx) {
        cx.check()?;
        let old = old.unwrap_or(Json::Null);
        match change {
            None => merged.push_member(key, old),
            Some(Json::Null) => {}
            Some(change) => merged.push_member(key, Json::read(&patch(old, change, cx)?)),
        }
    }
    merged.object().to_document()
}
