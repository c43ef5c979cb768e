//! Prints trees as SQL with every grouping in parentheses, so that a test can state a shape.

use reckon_sql::ast::*;

pub(crate) fn expr(e: &Expr) -> String {
    match e {
        Expr::Literal(Literal::Null) => "NULL".into(),
        Expr::Literal(Literal::Integer(n)) => n.to_string(),
        Expr::Literal(Literal::String { bytes, .. }) => format!("'{}'", bytes.escape_ascii()),
        Expr::Parameter(n) => format!("?{n}"),
        Expr::Column(c) => {
            let parts = [c.schema.clone(), c.table.clone(), Some(c.name.clone())];
            parts.into_iter().flatten().collect::<Vec<_>>().join(".")
        }
        Expr::AssignUserVariable { name, value } => format!("(@{name} := {})", expr(value)),
        Expr::And(terms) => format!("({})", joined(terms, " AND ")),
        Expr::Or(terms) => format!("({})", joined(terms, " OR ")),
        Expr::Not(e) => format!("(NOT {})", expr(e)),
        Expr::IsNull(e) => format!("({} IS NULL)", expr(e)),
        Expr::Compare { op, left, right } => {
            let op = ["=", "<>", "<", "<=", ">", ">=", "<=>"][*op as usize];
            format!("({} {op} {})", expr(left), expr(right))
        }
        Expr::Between { expr: e, low, high } => {
            format!("({} BETWEEN {} AND {})", expr(e), expr(low), expr(high))
        }
        Expr::InList { expr: e, list } => format!("({} IN ({}))", expr(e), joined(list, ", ")),
        Expr::InSubquery { expr: e, query: q } => format!("({} IN [{}])", expr(e), query(q)),
        Expr::Subquery(q) => format!("[{}]", query(q)),
        Expr::Row(items) => format!("ROW({})", joined(items, ", ")),
        Expr::Cast { expr: e, target } => format!("CAST({} AS {:?})", expr(e), target.kind),
        Expr::Collate { expr: e, collation } => format!("({} COLLATE {collation})", expr(e)),
        Expr::Function(call) => function(&call.name, &call.args),
        other => format!("{other:?}"),
    }
}

fn function(name: &str, args: &[Expr]) -> String {
    let is_operator =
        matches!(name, "DIV" | "XOR" | "LIKE") || !name.starts_with(char::is_uppercase);
    match args {
        [operand] if name.starts_with("IS ") => format!("({} {name})", expr(operand)),
        [operand] if is_operator => format!("({name} {})", expr(operand)),
        [left, right] if is_operator => format!("({} {name} {})", expr(left), expr(right)),
        _ => format!("{name}({})", joined(args, ", ")),
    }
}

fn joined(items: &[Expr], separator: &str) -> String {
    items.iter().map(expr).collect::<Vec<_>>().join(separator)
}

/// Shows select items, FROM, set operations and LIMIT.
pub(crate) fn query(q: &Query) -> String {
    let limit = q.limit.as_ref().map(|limit| format!(" LIMIT {}", expr(&limit.count)));
    body(&q.body) + &limit.unwrap_or_default()
}

fn body(b: &QueryBody) -> String {
    match b {
        QueryBody::Select(select) => {
            let items = select.items.iter().map(|item| match item {
                SelectItem::Wildcard(_) => "*".into(),
                SelectItem::Expr { expr: e, .. } => expr(e),
            });
            let from = select.from.as_ref().map(|from| format!(" FROM {}", table(from)));
            items.collect::<Vec<_>>().join(", ") + &from.unwrap_or_default()
        }
        QueryBody::Values(rows) => format!("{} rows", rows.len()),
        QueryBody::SetOperation { op, left, right, .. } => {
            format!("({} {op:?} {})", body(left), body(right))
        }
        QueryBody::Nested(q) => format!("[{}]", query(q)),
    }
}

fn table(t: &TableRef) -> String {
    match t {
        TableRef::Table { name, .. } => name.name.clone(),
        TableRef::JsonTable(table) => format!("JSON_TABLE {}", table.alias),
        TableRef::Derived { query: q, alias, .. } => format!("[{}] {alias}", query(q)),
        TableRef::Join(join) => {
            let condition = match &join.condition {
                JoinCondition::None => String::new(),
                JoinCondition::On(e) => format!(" ON {}", expr(e)),
                other => format!(" {other:?}"),
            };
            format!("({} {:?} {}{condition})", table(&join.left), join.kind, table(&join.right))
        }
    }
}
