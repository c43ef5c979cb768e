//! Makes tables and cases from the grammar.

use fastrand::Rng;

use super::grammar::{Column, Grammar};

const ROWS: usize = 6;
/// How deep the forms of an expression may nest.
const MAX_DEPTH: usize = 3;

/// The chances, in percent, that shape an operand.
const OF_ANOTHER_SORT: u8 = 15;
const NESTED: u8 = 25;
const NULL: u8 = 5;
const COLUMN: u8 = 60;
/// The chances of a NULL in a table, and of a case that runs with an empty `sql_mode`.
const NULL_CELL: u8 = 15;
const LAX: u8 = 20;

pub(super) struct Case {
    pub(super) kind: &'static str,
    /// The alternative of the grammar that it was made from.
    pub(super) form: &'static str,
    pub(super) sql: String,
    pub(super) is_lax: bool,
    /// Inner ones come first.
    expressions: Vec<Expression>,
}

struct Expression {
    form: &'static str,
    text: String,
    tables: &'static str,
}

impl Case {
    pub(super) fn is_write(&self) -> bool {
        ["INSERT", "REPLACE", "UPDATE", "DELETE"].iter().any(|verb| self.sql.starts_with(verb))
    }

    pub(super) fn is_ordered(&self) -> bool {
        self.kind == "ordering"
    }

    pub(super) fn without_indexes(&self) -> Self {
        let hinted = |sql: String, table| sql.replace(table, &format!("{table} USE INDEX ()"));
        let sql = ["FROM b", "JOIN b"].into_iter().fold(self.sql.clone(), hinted);
        Self { sql, expressions: Vec::new(), ..*self }
    }

    /// A query for each expression in it.
    pub(super) fn parts(&self) -> impl Iterator<Item = Self> {
        self.expressions.iter().map(|Expression { form, text, tables }| {
            let read = tables.chars().filter(|table| text.contains(&format!("{table}.")));
            let sql = match Vec::from_iter(read.map(String::from)).join(", ") {
                from if from.is_empty() => format!("SELECT {text}"),
                from => format!("SELECT {text} FROM {from}"),
            };
            Self { kind: "part", form, sql, is_lax: self.is_lax, expressions: Vec::new() }
        })
    }
}

pub(super) struct Generator<'a> {
    grammar: &'a Grammar,
    sorts: Vec<&'static str>,
    random: Rng,
    /// What `{key}` and `{same}` stand for in the current case.
    key: &'a Column,
    expressions: Vec<Expression>,
}

impl<'a> Generator<'a> {
    pub(super) fn new(grammar: &'a Grammar, seed: u64) -> Self {
        let sorts = grammar.sorts();
        let random = Rng::with_seed(seed);
        let key = &grammar.columns[0];
        Self { grammar, sorts, random, key, expressions: Vec::new() }
    }

    /// The statements that make the tables. Only `b` has indexes, and only `c` is written to.
    pub(super) fn tables(&mut self) -> Vec<String> {
        let columns = &self.grammar.columns;
        let definitions = columns.iter().map(|c| format!(", {} {}", c.name, c.data_type));
        let is_indexable = |c: &&Column| !["TEXT", "BLOB", "JSON"].contains(&c.data_type);
        let indexes = columns.iter().filter(is_indexable).map(|c| format!(", KEY ({})", c.name));
        let definitions = String::from_iter(definitions);
        let indexes = String::from_iter(indexes);
        let mut statements = Vec::new();
        for (table, keys) in [("a", ""), ("b", &indexes), ("c", "")] {
            statements
                .push(format!("CREATE TABLE {table} (id INT PRIMARY KEY{definitions}{keys})"));
            for id in 1..=ROWS {
                let cells = columns.iter().map(|column| match self.chance(NULL_CELL) {
                    true => "NULL",
                    false => self.pick(&column.values),
                });
                let cells = Vec::from_iter(cells).join(", ");
                statements.push(format!("INSERT INTO {table} VALUES ({id}, {cells})"));
            }
        }
        statements
    }

    pub(super) fn case(&mut self) -> Case {
        self.key = &self.grammar.columns[self.random.usize(..self.grammar.columns.len())];
        let kind = self.alternative("kind");
        let form = self.alternative(kind);
        let sql = self.expand(form, "", 0);
        let expressions = std::mem::take(&mut self.expressions);
        // A case that is one expression goes by that expression's form.
        let form = expressions.last().filter(|_| form.contains("{form")).map_or(form, |e| e.form);
        Case { kind, form, sql, is_lax: self.chance(LAX), expressions }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn alternative(&mut self, rule: &str) -> &'static str {
        self.pick(self.grammar.alternatives(rule))
    }

    /// Fills in each `{rule}` or `{rule@tables}`. Other braces are plain text.
    fn expand(&mut self, mut form: &'static str, tables: &'static str, depth: usize) -> String {
        let mut text = String::new();
        while let Some((before, rest)) = form.split_once('{') {
            text += before;
            form = rest;
            match rest.split_once('}').filter(|_| rest.starts_with(char::is_lowercase)) {
                Some((hole, after)) => {
                    let (rule, tables) = hole.split_once('@').unwrap_or((hole, tables));
                    text += &self.fill(rule, tables, depth);
                    form = after;
                }
                None => text.push('{'),
            }
        }
        text + form
    }

    fn fill(&mut self, rule: &'static str, tables: &'static str, depth: usize) -> String {
        let any_sort = self.sorts[self.random.usize(..self.sorts.len())];
        match rule {
            "key" => self.key.name.to_owned(),
            "key.value" => self.pick(&self.key.values).to_owned(),
            "column" => self.column(any_sort, tables).unwrap_or_else(|| format!("{tables}.id")),
            "form" => {
                // Every form is as likely as any other, whatever its sort.
                let forms = self.sorts.iter().flat_map(|sort| self.grammar.alternatives(sort));
                let forms = Vec::from_iter(forms.copied());
                let form = self.pick(&forms);
                self.expression(form, tables, depth)
            }
            "condition" => {
                let form = self.alternative("truth");
                self.expression(form, tables, depth)
            }
            "any" => self.operand(any_sort, tables, depth),
            _ if rule == "same" || self.sorts.contains(&rule) => {
                let sort = if rule == "same" { self.key.sort } else { rule };
                let sort = if self.chance(OF_ANOTHER_SORT) { any_sort } else { sort };
                self.operand(sort, tables, depth)
            }
            _ => {
                let form = self.alternative(rule);
                self.expand(form, tables, depth)
            }
        }
    }

    fn operand(&mut self, sort: &'static str, tables: &'static str, depth: usize) -> String {
        if depth < MAX_DEPTH && self.chance(NESTED) {
            let form = self.alternative(sort);
            return format!("({})", self.expression(form, tables, depth));
        }
        if self.chance(NULL) {
            return "NULL".to_owned();
        }
        let column = self.chance(COLUMN).then(|| self.column(sort, tables)).flatten();
        column.unwrap_or_else(|| self.alternative(&format!("{sort}.literal")).to_owned())
    }

    fn expression(&mut self, form: &'static str, tables: &'static str, depth: usize) -> String {
        let text = self.expand(form, tables, depth + 1);
        self.expressions.push(Expression { form, text: text.clone(), tables });
        text
    }

    fn column(&mut self, sort: &str, tables: &str) -> Option<String> {
        let table = self.random.choice(tables.as_bytes())?;
        let columns = Vec::from_iter(self.grammar.columns.iter().filter(|c| c.sort == sort));
        Some(format!("{}.{}", char::from(*table), self.random.choice(columns)?.name))
    }
}
