//! From an expression's tree back to text, spelled as MySQL spells the expressions that it stores.
//!
//! The text means the same in every `sql_mode`: each operator has its own parentheses, and it is
//! to be read in the default [`Dialect`](crate::Dialect).

mod call;
mod json;
mod literal;
mod query;

use reckon_error::{Result, unsupported};

pub use literal::print_string;
pub use query::print_query;

use crate::ast::{ColumnName, CompareOp, Expr, Literal, Scope};
use crate::quote_identifier;

/// Sees each node first, and may give its text or refuse it. It must give a subquery's text, with
/// the parentheses, when it sees [`Expr::Subquery`].
pub type PrintHook<'a> = dyn FnMut(&Expr) -> Result<Option<String>> + 'a;

pub fn print_expr(expr: &Expr, hook: &mut PrintHook) -> Result<String> {
    Printer { hook }.expr(expr)
}

/// Whether MySQL counts the expression as a truth value, rather than as a number to compare with 0.
pub fn is_condition(expr: &Expr) -> bool {
    use Expr::*;
    match expr {
        Literal(literal) => matches!(literal, self::Literal::Bool(_)),
        Function(function) => call::PREDICATES.contains(&function.name.as_str()),
        And(_) | Or(_) | Not(_) | IsNull(_) | Compare { .. } | Between { .. } => true,
        InList { .. } | InSubquery { .. } | Quantified { .. } | Exists(_) => true,
        _ => false,
    }
}

struct Printer<'a, 'h> {
    hook: &'a mut PrintHook<'h>,
}

impl Printer<'_, '_> {
    fn expr(&mut self, expr: &Expr) -> Result<String> {
        if let Some(text) = (self.hook)(expr)? {
            return Ok(text);
        }
        Ok(match expr {
            Expr::Literal(value) => literal::print(value),
            Expr::Parameter(_) => "?".into(),
            Expr::Column(name) => column(name),
            Expr::UserVariable(name) => format!("(@{})", quote_identifier(name)),
            Expr::AssignUserVariable { name, value } => {
                format!("(@{}:={})", quote_identifier(name), self.expr(value)?)
            }
            Expr::SystemVariable { scope: Some(Scope::Global), name } => format!("@@global.{name}"),
            Expr::SystemVariable { name, .. } => format!("@@{name}"),
            Expr::Row(items) => format!("({})", self.list(items)?),
            Expr::Case { operand, branches, otherwise } => {
                self.case(operand.as_deref(), branches, otherwise.as_deref())?
            }
            Expr::Cast { expr, target } => {
                format!("cast({} as {})", self.expr(expr)?, literal::cast_target(target))
            }
            Expr::Collate { expr, collation } => {
                format!("({} collate {collation})", self.expr(expr)?)
            }
            Expr::Function(function) => self.call(function)?,
            Expr::Default => "default".into(),
            Expr::DefaultOf(name) => {
                format!("default({})", self.expr(&Expr::Column(name.clone()))?)
            }
            Expr::InsertedValue(name) => format!("values({})", column(name)),
            Expr::Subquery(_) => return Err(unsupported("a subquery in a stored expression")),
            _ => self.predicate(expr, false)?,
        })
    }

    fn list(&mut self, items: &[Expr]) -> Result<String> {
        Ok(items.iter().map(|item| self.expr(item)).collect::<Result<Vec<_>>>()?.join(","))
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        branches: &[(Expr, Expr)],
        otherwise: Option<&Expr>,
    ) -> Result<String> {
        let mut text = "(case ".to_owned();
        if let Some(operand) = operand {
            text += &format!("{} ", self.expr(operand)?);
        }
        for (when, then) in branches {
            text += &format!("when {} then {} ", self.expr(when)?, self.expr(then)?);
        }
        if let Some(otherwise) = otherwise {
            text += &format!("else {} ", self.expr(otherwise)?);
        }
        Ok(text + "end)")
    }

    /// An operand of a logical operator.
    fn condition(&mut self, expr: &Expr, negated: bool) -> Result<String> {
        match (is_condition(expr), negated) {
            (true, false) => self.expr(expr),
            (true, true) => self.predicate(expr, true),
            (false, _) => {
                Ok(format!("(0 {} {})", if negated { "=" } else { "<>" }, self.expr(expr)?))
            }
        }
    }

    /// MySQL pushes `NOT` down as far as it goes.
    fn predicate(&mut self, expr: &Expr, negated: bool) -> Result<String> {
        let not = if negated { "not " } else { "" };
        let subquery = |query: &_| Expr::Subquery(Box::clone(query));
        Ok(match expr {
            Expr::Not(operand) => self.condition(operand, !negated)?,
            Expr::And(terms) | Expr::Or(terms) => {
                let word = if matches!(expr, Expr::And(_)) != negated { " and " } else { " or " };
                let terms = terms.iter().map(|term| self.condition(term, negated));
                format!("({})", terms.collect::<Result<Vec<_>>>()?.join(word))
            }
            Expr::IsNull(operand) => format!("({} is {not}null)", self.expr(operand)?),
            Expr::Compare { op, left, right } if !(negated && *op == CompareOp::NullSafeEq) => {
                self.infix(left, symbol(*op, negated), right)?
            }
            Expr::Between { expr, low, high } => {
                let expr = self.expr(expr)?;
                let low = self.expr(low)?;
                let high = self.expr(high)?;
                format!("({expr} {not}between {low} and {high})")
            }
            Expr::InList { expr, list } => match &list[..] {
                [only] => self.infix(expr, symbol(CompareOp::Eq, negated), only)?,
                _ => format!("({} {not}in ({}))", self.expr(expr)?, self.list(list)?),
            },
            Expr::Function(test) if matches!(test.name.as_str(), "IS TRUE" | "IS FALSE") => {
                let truth = test.name["IS ".len()..].to_lowercase();
                format!("({} is {not}{truth})", self.condition(&test.args[0], false)?)
            }
            _ if negated => format!("(not({}))", self.expr(expr)?),
            Expr::InSubquery { expr, query } => self.infix(expr, "in", &subquery(query))?,
            Expr::Quantified { op, all, left, query } => {
                let word = format!("{} {}", symbol(*op, false), if *all { "all" } else { "any" });
                self.infix(left, &word, &subquery(query))?
            }
            Expr::Exists(query) => format!("exists{}", self.expr(&subquery(query))?),
            _ => return Err(unsupported("this kind of stored expression")),
        })
    }

    fn infix(&mut self, left: &Expr, symbol: &str, right: &Expr) -> Result<String> {
        Ok(format!("({} {symbol} {})", self.expr(left)?, self.expr(right)?))
    }
}

fn column(name: &ColumnName) -> String {
    let parts = [name.schema.as_deref(), name.table.as_deref(), Some(&name.name)];
    parts.into_iter().flatten().map(quote_identifier).collect::<Vec<_>>().join(".")
}

fn symbol(op: CompareOp, negated: bool) -> &'static str {
    let (plain, opposite) = match op {
        CompareOp::Eq => ("=", "<>"),
        CompareOp::Ne => ("<>", "="),
        CompareOp::Lt => ("<", ">="),
        CompareOp::Le => ("<=", ">"),
        CompareOp::Gt => (">", "<="),
        CompareOp::Ge => (">=", "<"),
        CompareOp::NullSafeEq => return "<=>",
    };
    if negated { opposite } else { plain }
}
