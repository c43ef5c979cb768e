//! `JSON_SEARCH`: the paths of the strings that are like a pattern.

use hashbrown::HashSet;
use reckon_error::{Result, wrong_arguments};
use reckon_types::Collation;
use reckon_types::json::{Builder, Json};

use super::find::{Node, Nodes, Wrap, follow};
use super::path::is_identifier;
use super::{Document, MANY, Registry, function, or_null};
use crate::Coercibility;
use crate::function::Call;

pub(super) fn register(registry: &mut Registry) {
    registry.add(function("JSON_SEARCH", search).taking(3..=MANY));
}

fn search(call: &Call) -> Result<Option<Document>> {
    let escape = escape(call)?;
    let document = or_null!(call.document(0));
    let wants_all = or_null!(call.wants_all(1));
    let pattern = or_null!(call.json_text(2));
    let collation = match &call.args[2] {
        firm if firm.coercibility < Coercibility::Literal => firm.data_type.collation(),
        _ => Collation::Utf8mb4Bin,
    };
    let root = Node::root(Json::read(&document), call.cx);
    let mut seen = HashSet::new();
    let mut nodes = Nodes::new();
    for position in 4..call.args.len().max(5) {
        let scopes = follow(root, &or_null!(call.path(position)).0, Wrap::No);
        if !scopes.into_iter().all(|scope| scope.descend(&mut seen, &mut nodes)) {
            return Ok(None);
        }
    }
    let should_continue = || call.cx.should_continue();
    let is_like = |text| collation.like_while(text, &pattern, escape, &should_continue);
    let nodes: Nodes = (nodes.into_iter().take_while(|_| should_continue()))
        .filter(|node| matches!(node.value, Json::String(text) if is_like(text)))
        .take(if wants_all { usize::MAX } else { 1 })
        .collect();
    let mut paths = Builder::default();
    for node in &nodes {
        call.cx.check()?;
        let path = path_to(root, node.place);
        if nodes.len() == 1 {
            return Document::of(Json::String(&path));
        }
        paths.push(Json::String(&path));
        or_null!(call.admit(paths.size()));
    }
    if nodes.is_empty() { Ok(None) } else { Document::of(paths.array()) }
}

fn escape(call: &Call) -> Result<char> {
    let given = if call.args.len() > 3 { call.json_text(3)? } else { None };
    match given.as_deref().map(String::from_utf8_lossy).as_deref() {
        None => Ok('\\'),
        Some("") => Ok('\0'),
        Some(escape) => escape.parse().map_err(|_| wrong_arguments("ESCAPE")),
    }
}

fn path_to(mut node: Node, place: usize) -> Vec<u8> {
    let mut path = b"$".to_vec();
    while let Some((position, key, child)) = node.child_holding(place) {
        match key {
            None => path.extend(format!("[{position}]").bytes()),
            Some(key) if is_identifier(key) => path.extend(b".".iter().chain(key)),
            Some(key) => path.extend(b".".iter().chain(&Json::String(key).to_text())),
        }
        node = child;
    }
    path
}
