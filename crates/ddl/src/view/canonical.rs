//! The form in which MySQL stores a view's query, apart from its names.

use std::collections::BTreeSet;

use reckon_sql::ast::{Expr, JoinKind, Literal, Node, Query, QueryBody, SelectItem, TableRef};
use reckon_types::Charset;

/// Whether it reads or sets a variable, or has a parameter.
pub(super) fn has_variable(query: &mut Query) -> bool {
    let mut found = false;
    query.walk_mut(&mut |node| {
        found |= matches!(
            node,
            Node::Expr(
                Expr::Parameter(_)
                    | Expr::UserVariable(_)
                    | Expr::AssignUserVariable { .. }
                    | Expr::SystemVariable { .. }
            )
        );
    });
    found
}

/// The databases and names of its tables and views. Once it is qualified, only common tables lack a
/// database.
pub(super) fn tables_read(query: &mut Query) -> Vec<(String, String)> {
    let mut tables = BTreeSet::new();
    query.walk_mut(&mut |node| {
        if let Node::Table(TableRef::Table { name, .. }) = node
            && let Some(database) = &name.schema
        {
            tables.insert((database.clone(), name.name.clone()));
        }
    });
    tables.into_iter().collect()
}

/// For a qualified query. Its strings become UTF-8, its right joins become left ones, and a column
/// replaces its position in GROUP BY and ORDER BY.
pub(super) fn rewrite(query: &mut Query, client_charset: Charset) {
    query.walk_mut(&mut |node| match node {
        Node::Expr(Expr::Literal(Literal::String { bytes, introducer: introducer @ None })) => {
            match client_charset.decode(bytes).map(|text| text.into_owned()) {
                Ok(text) if client_charset != Charset::Binary => *bytes = text,
                _ => *introducer = Some("binary"),
            }
        }
        Node::Table(TableRef::Join(join)) if join.kind == JoinKind::Right => {
            std::mem::swap(&mut join.left, &mut join.right);
            join.kind = JoinKind::Left;
        }
        Node::Select(select) => {
            select.group_by.iter_mut().for_each(|key| replace_position(key, &select.items));
        }
        Node::Query(Query { body: QueryBody::Select(select), order_by, .. }) => {
            order_by.iter_mut().for_each(|key| replace_position(&mut key.expr, &select.items));
        }
        _ => {}
    });
}

fn replace_position(key: &mut Expr, items: &[SelectItem]) {
    if let Expr::Literal(Literal::Integer(number)) = key
        && let Some(SelectItem::Expr { expr: column @ Expr::Column(_), .. }) =
            items.get((*number as usize).wrapping_sub(1))
    {
        *key = column.clone();
    }
}
