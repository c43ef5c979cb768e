//! A statement's recent samples as a tree of calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::ViewResult;
use super::views::OfStatement;
use crate::database::TableReader;
use crate::profiles::{narrow, running_profiler};
use crate::state::PortState;

/// Deeper calls count as their caller's own time, which bounds the recursion here and in the page.
const MAX_DEPTH: usize = 60;
const STANDARD_LIBRARY: [&str; 4] = ["std::", "core::", "alloc::", "__rust"];

#[derive(Default)]
struct CallTree {
    samples: u64,
    callees: BTreeMap<Arc<str>, CallTree>,
}

impl CallTree {
    fn to_json(&self, name: &str) -> Json {
        let callees: Vec<_> = self.callees.iter().map(|(name, call)| call.to_json(name)).collect();
        json!({ "name": name, "samples": self.samples, "callees": callees })
    }
}

pub(super) fn flame(server: &PortState, _: &TableReader, statement: OfStatement) -> ViewResult {
    let digest = statement.digest()?;
    let mut root = CallTree::default();
    for stack in narrow(running_profiler(server)?.recent(), Some(digest)).stacks() {
        root.samples += stack.samples;
        let mut call = &mut root;
        for function in without_runtime_frames(&stack.functions).take(MAX_DEPTH) {
            call = call.callees.entry(function.clone()).or_default();
            call.samples += stack.samples;
        }
    }
    Ok(root.to_json("all"))
}

/// Leaves out a thread's start, and the standard library where it only calls back into the server.
fn without_runtime_frames(functions: &[Arc<str>]) -> impl Iterator<Item = &Arc<str>> {
    let is_standard = |name: &str| {
        STANDARD_LIBRARY.iter().any(|prefix| name.trim_start_matches('<').starts_with(prefix))
    };
    let is_own = |name: &Arc<str>| name.contains("reckon") && !is_standard(name);
    let first = functions.iter().position(is_own).unwrap_or(0);
    let after_last = functions.iter().rposition(is_own).map_or(first, |at| at + 1);
    let callers = functions[first..after_last].iter().filter(move |name| !is_standard(name));
    callers.chain(&functions[after_last..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn glue_goes_and_the_innermost_functions_stay() {
        let kept = |stack: &str| {
            let functions: Vec<Arc<str>> = stack.split(' ').map(Arc::from).collect();
            without_runtime_frames(&functions).map(|name| &**name).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(
            kept("clone std::start reckon_a <core::Map>::next reckon_b core::sort memcmp"),
            "reckon_a reckon_b core::sort memcmp"
        );
        assert_eq!(kept("clone std::start"), "clone std::start");
    }
}
