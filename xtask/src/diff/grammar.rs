//! Reads the files in `grammar/`, whose notation `docs/testing.md` describes.

use std::collections::BTreeMap;

const FILES: &[&str] = &[
    include_str!("grammar/conditions.txt"),
    include_str!("grammar/numbers.txt"),
    include_str!("grammar/strings.txt"),
    include_str!("grammar/dates.txt"),
    include_str!("grammar/coded.txt"),
    include_str!("grammar/json.txt"),
    include_str!("grammar/statements.txt"),
];

pub(super) struct Grammar {
    rules: BTreeMap<&'static str, Vec<&'static str>>,
    /// In the order in which every table has them.
    pub(super) columns: Vec<Column>,
}

pub(super) struct Column {
    pub(super) sort: &'static str,
    pub(super) name: &'static str,
    pub(super) data_type: &'static str,
    pub(super) values: Vec<&'static str>,
}

impl Grammar {
    pub(super) fn load() -> Self {
        let mut grammar = Self { rules: BTreeMap::new(), columns: Vec::new() };
        let mut rule = "";
        let lines = FILES.iter().flat_map(|file| file.lines());
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(name) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                rule = name;
            } else if let Some(sort) = rule.strip_suffix(".column") {
                let (definition, values) = line.split_once(" : ").expect("a column has values");
                let (name, data_type) = definition.split_once(' ').expect("a column has a type");
                let values = values.split(" ; ").collect();
                grammar.columns.push(Column { sort, name, data_type, values });
            } else {
                let alternatives =
                    line.split(" ; ").map(|form| if form == "~" { "" } else { form });
                grammar.rules.entry(rule).or_default().extend(alternatives);
            }
        }
        grammar
    }

    pub(super) fn alternatives(&self, rule: &str) -> &[&'static str] {
        self.rules.get(rule).unwrap_or_else(|| panic!("the grammar has no rule [{rule}]"))
    }

    /// A sort of value is a rule that has literals.
    pub(super) fn sorts(&self) -> Vec<&'static str> {
        self.rules.keys().filter_map(|rule| rule.strip_suffix(".literal")).collect()
    }
}
