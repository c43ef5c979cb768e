//! Expressions as `EXPLAIN` shows them: `eq(test.t.a, 1)`.

use std::fmt::Write;

use crate::literal::literal_text;
use crate::{CompareOp, Expr, ExprKind};

impl Expr {
    /// With `mask_constants`, the text is the same whatever the constants and parameters are and
    /// however many of them an `IN` list has, so it can go into a plan digest.
    pub fn display(&self, column_name: &dyn Fn(usize) -> String, mask_constants: bool) -> String {
        let mut printer = Printer { out: String::new(), column_name, mask_constants };
        printer.print(self);
        printer.out
    }
}

struct Printer<'a> {
    out: String,
    column_name: &'a dyn Fn(usize) -> String,
    mask_constants: bool,
}

impl Printer<'_> {
    fn print(&mut self, expr: &Expr) {
        match &expr.kind {
            _ if self.is_masked(expr) => self.out.push('?'),
            ExprKind::Column(index) => self.out += &(self.column_name)(*index),
            ExprKind::Constant(value) => self.out += &literal_text(value, &expr.data_type),
            ExprKind::Parameter(_) => self.out.push('?'),
            ExprKind::LetValue => self.out.push('_'),
            ExprKind::UserVariable(name) => _ = write!(self.out, "getvar(\"{name}\")"),
            ExprKind::AssignUserVariable { name, value } => {
                _ = write!(self.out, "setvar(\"{name}\", ");
                self.print(value);
                self.out.push(')');
            }
            ExprKind::Cast { input, .. } => {
                self.out += "cast(";
                self.print(input);
                // The size of a type can come from a constant.
                let target = expr.data_type.to_string();
                let end = target.find('(').filter(|_| self.mask_constants).unwrap_or(target.len());
                _ = write!(self.out, ", {})", &target[..end]);
            }
            ExprKind::InList { needle, list, .. }
                if list.iter().all(|item| self.is_masked(item)) =>
            {
                self.out += "in(";
                self.print(needle);
                self.out += ", ...)";
            }
            ExprKind::Subquery { id, .. } => self.call(&format!("subquery#{id}"), expr),
            ExprKind::InList { .. } => self.call("in", expr),
            ExprKind::And(_) => self.call("and", expr),
            ExprKind::Or(_) => self.call("or", expr),
            ExprKind::Not(_) => self.call("not", expr),
            ExprKind::IsNull(_) => self.call("isnull", expr),
            ExprKind::Case { .. } => self.call("case", expr),
            ExprKind::Coalesce(_) => self.call("coalesce", expr),
            ExprKind::Let { .. } => self.call("let", expr),
            ExprKind::Compare { op, .. } => self.call(comparison_name(*op), expr),
            ExprKind::Call { function, args } => {
                self.call(&function_name(function.name(), args.len()), expr);
            }
        }
    }

    /// A cast of a parameter counts, since the same cast of a constant would have been folded.
    fn is_masked(&self, expr: &Expr) -> bool {
        self.mask_constants
            && match &expr.kind {
                ExprKind::Constant(_) | ExprKind::Parameter(_) => true,
                ExprKind::Cast { input, .. } => self.is_masked(input),
                ExprKind::Call { function, args } if function.name() == "-" => {
                    matches!(&args[..], [negated] if self.is_masked(negated))
                }
                _ => false,
            }
    }

    fn call(&mut self, name: &str, expr: &Expr) {
        self.out += name;
        self.out.push('(');
        for (position, child) in expr.children().enumerate() {
            if position > 0 {
                self.out += ", ";
            }
            self.print(child);
        }
        self.out.push(')');
    }
}

fn comparison_name(op: CompareOp) -> &'static str {
    match op {
        CompareOp::Eq => "eq",
        CompareOp::Ne => "ne",
        CompareOp::Lt => "lt",
        CompareOp::Le => "le",
        CompareOp::Gt => "gt",
        CompareOp::Ge => "ge",
        CompareOp::NullSafeEq => "nulleq",
    }
}

fn function_name(name: &str, arguments: usize) -> String {
    let name = match name {
        "+" => "plus",
        "-" if arguments == 1 => "unaryminus",
        "-" => "minus",
        "*" => "mul",
        "/" => "div",
        "DIV" => "intdiv",
        "%" => "mod",
        "&" => "bitand",
        "|" => "bitor",
        "^" => "bitxor",
        "~" => "bitneg",
        "<<" => "leftshift",
        ">>" => "rightshift",
        "IS TRUE" => "istrue",
        "IS FALSE" => "isfalse",
        other => other,
    };
    name.to_ascii_lowercase()
}
