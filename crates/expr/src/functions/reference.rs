//! The reference page's tables, made from the registry.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{FAMILIES, REGISTRY};

fn is_operator(name: &str) -> bool {
    !name.starts_with(char::is_alphabetic)
        || name.contains(' ')
        || matches!(name, "DIV" | "XOR" | "LIKE")
}

/// The implemented functions with their synonyms, in order. Operators are left out.
pub fn function_names() -> Vec<&'static str> {
    let mut names: Vec<_> =
        REGISTRY.overloads.keys().copied().filter(|name| !is_operator(name)).collect();
    names.sort_unstable();
    names
}

/// A Markdown section for each family, with its functions by how many arguments they take.
pub fn function_reference() -> String {
    let mut page = String::new();
    for (family, _) in FAMILIES {
        let mut by_arity = BTreeMap::<_, Vec<_>>::new();
        for name in function_names().into_iter().filter(|name| REGISTRY.families[name] == *family) {
            let arities = REGISTRY.overloads[name].iter().map(|function| function.arity());
            let arity = arities.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
            by_arity.entry(arity.unwrap_or_default()).or_default().push(name);
        }
        _ = writeln!(page, "### {family}\n\n| Arguments | Functions |\n|---|---|");
        for ((least, most), names) in by_arity {
            let count = match most {
                usize::MAX => format!("{least} or more"),
                _ if least == most => least.to_string(),
                _ => format!("{least} to {most}"),
            };
            _ = writeln!(page, "| {count} | `{}` |", names.join("` `"));
        }
        page.push('\n');
    }
    page.trim_end().to_owned() + "\n"
}
