use reckon_expr::Expr;

/// Prints an expression for `EXPLAIN`.
pub(crate) type Show<'a> = &'a dyn Fn(&Expr) -> String;

pub(crate) fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
