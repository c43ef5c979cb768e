//! Just enough of a binder to write tests in SQL.

use reckon_collation::{Charset, Collation};
use reckon_error::Result;
use reckon_expr::{BindOptions, CastTarget, CompareOp, Context, Expr};
use reckon_meter::Ledger;
use reckon_sql::ast::{self, Literal, TemporalKind, TypeKind};
use reckon_types::{DataType, DateTime, Time, TimeZone, Value};

/// The clock and zone at which MySQL gave its answers.
pub(crate) fn context() -> Context {
    Context {
        now: jiff::Timestamp::from_microsecond(1_700_000_000_987_654).unwrap(),
        time_zone: TimeZone::parse("+02:00").unwrap(),
        ..Context::new(Ledger::child_of(Ledger::server()))
    }
}

/// What becomes of literals.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Literals {
    #[default]
    Constants,
    Columns,
    Parameters,
}

/// Columns are named `a`, `b` and so on, by position.
#[derive(Default)]
pub(crate) struct Binder {
    pub(crate) literals: Literals,
    pub(crate) options: BindOptions,
    pub(crate) types: Vec<DataType>,
    /// Of the literals that became columns or parameters.
    pub(crate) values: Vec<Value>,
}

pub(crate) fn bind(sql: &str, columns: &[DataType]) -> Expr {
    Binder { types: columns.to_vec(), ..Binder::default() }.parse(sql).unwrap()
}

impl Binder {
    pub(crate) fn parse(&mut self, sql: &str) -> Result<Expr> {
        let parsed = reckon_sql::parse_first(format!("SELECT {sql}").as_bytes(), &<_>::default())?;
        if let ast::Statement::Query(query) = &parsed.statement
            && let ast::QueryBody::Select(select) = &query.body
            && let [ast::SelectItem::Expr { expr, .. }] = &select.items[..]
        {
            return self.bind(expr);
        }
        panic!("{sql} is not one expression");
    }

    fn all(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.bind(expr)).collect()
    }

    fn bind(&mut self, expr: &ast::Expr) -> Result<Expr> {
        use ast::Expr::*;
        match expr {
            Literal(written) => Ok(self.place(literal(written))),
            Column(column) => {
                let index = usize::from(column.name.as_bytes()[0] - b'a');
                Ok(Expr::column(index, self.types[index].clone(), true))
            }
            Parameter(index) => Ok(Expr::parameter(*index, DataType::BIGINT)),
            UserVariable(name) => Ok(Expr::user_variable(name, DataType::BIGINT)),
            AssignUserVariable { name, value } => {
                Ok(Expr::assign_user_variable(name, self.bind(value)?))
            }
            And(terms) => self.all(terms).map(Expr::and),
            Or(terms) => self.all(terms).map(Expr::or),
            Not(input) => self.bind(input).map(Expr::not),
            IsNull(input) => self.bind(input).map(Expr::is_null),
            Compare { op, left, right } => {
                Expr::compare(compare_op(*op), self.bind(left)?, self.bind(right)?)
            }
            Between { expr, low, high } => {
                Expr::between(self.bind(expr)?, self.bind(low)?, self.bind(high)?)
            }
            InList { expr, list } => Expr::in_list(self.bind(expr)?, self.all(list)?),
            Case { operand, branches, otherwise } => Expr::case(
                operand.as_ref().map(|operand| self.bind(operand)).transpose()?,
                (branches.iter().map(|(when, then)| Ok((self.bind(when)?, self.bind(then)?))))
                    .collect::<Result<_>>()?,
                otherwise.as_ref().map(|otherwise| self.bind(otherwise)).transpose()?,
            ),
            Cast { expr, target } => Expr::cast(self.bind(expr)?, cast_target(target)),
            Collate { expr, collation } => {
                Expr::collate(self.bind(expr)?, Collation::from_name(collation).unwrap())
            }
            Function(call) => self.call(call),
            other => panic!("cannot bind {other:?}"),
        }
    }

    fn call(&mut self, call: &ast::Function) -> Result<Expr> {
        let constant_position = match (call.name.as_str(), &call.args[..]) {
            ("-", [ast::Expr::Literal(number)]) => {
                let negative = Expr::call("-", vec![literal(number)], &self.options)?;
                return Ok(self.place(negative));
            }
            ("EXTRACT" | "TIMESTAMPDIFF" | "NOW" | "CURTIME" | "RAND", _) => 0,
            ("ROUND" | "TRUNCATE", _) => 1,
            ("DATE_ADD" | "DATE_SUB" | "LIKE", _) => 2,
            _ => usize::MAX,
        };
        let args = call.args.iter().enumerate().map(|(position, arg)| {
            let literals =
                if position == constant_position { Literals::Constants } else { self.literals };
            let outer = std::mem::replace(&mut self.literals, literals);
            let bound = self.bind(arg);
            self.literals = outer;
            bound
        });
        Expr::call(&call.name, args.collect::<Result<_>>()?, &self.options)
    }

    fn place(&mut self, constant: Expr) -> Expr {
        let (index, data_type) = (self.values.len(), constant.data_type.clone());
        let mut placed = match self.literals {
            _ if constant.is_bit_literal || constant.as_constant().is_none() => return constant,
            Literals::Constants => return constant,
            Literals::Columns => Expr::column(index, data_type.clone(), constant.nullable),
            Literals::Parameters => Expr::parameter(index, data_type.clone()),
        };
        placed.coercibility = constant.coercibility;
        self.types.push(data_type);
        self.values.extend(constant.as_constant().cloned());
        placed
    }
}

fn literal(literal: &Literal) -> Expr {
    match literal {
        Literal::Null => Expr::literal(Value::Null),
        Literal::Bool(truth) => Expr::literal((*truth).into()),
        Literal::Integer(n) => Expr::literal(i64::try_from(*n).map_or(Value::UInt(*n), Value::Int)),
        Literal::Decimal(text) => Expr::literal(Value::Decimal(text.parse().unwrap())),
        Literal::Float(number) => Expr::literal((*number).into()),
        Literal::String { bytes, .. } => Expr::literal(bytes.clone().into()),
        Literal::Hex(bytes) | Literal::Bit(bytes) => Expr::bit_literal(bytes.clone()),
        Literal::Temporal { kind: TemporalKind::Time, text } => {
            let parsed = Time::parse(text.as_bytes()).unwrap();
            Expr::constant(parsed.value.into(), DataType::Time { fsp: parsed.fsp })
        }
        Literal::Temporal { text, .. } => {
            let parsed = DateTime::parse(text.as_bytes()).unwrap();
            let data_type = if parsed.has_time {
                DataType::DateTime { fsp: parsed.fsp }
            } else {
                DataType::Date
            };
            Expr::constant(parsed.value.into(), data_type)
        }
    }
}

fn compare_op(op: ast::CompareOp) -> CompareOp {
    match op {
        ast::CompareOp::Eq => CompareOp::Eq,
        ast::CompareOp::Ne => CompareOp::Ne,
        ast::CompareOp::Lt => CompareOp::Lt,
        ast::CompareOp::Le => CompareOp::Le,
        ast::CompareOp::Gt => CompareOp::Gt,
        ast::CompareOp::Ge => CompareOp::Ge,
        ast::CompareOp::NullSafeEq => CompareOp::NullSafeEq,
    }
}

fn cast_target(name: &ast::TypeName) -> CastTarget {
    let (length, size) = (name.length, name.length.unwrap_or(0));
    match name.kind {
        TypeKind::BigInt if name.unsigned => CastTarget::Unsigned,
        TypeKind::BigInt => CastTarget::Signed,
        TypeKind::Decimal => {
            CastTarget::Decimal { precision: size, scale: name.scale.unwrap_or(0) }
        }
        TypeKind::Float => CastTarget::Float,
        TypeKind::Double => CastTarget::Double,
        TypeKind::Binary => CastTarget::Binary { length },
        TypeKind::Char => {
            let charset = name.encoding.charset.as_deref().and_then(Charset::from_name);
            CastTarget::Char {
                length,
                collation: charset.unwrap_or(Charset::DEFAULT).default_collation(),
            }
        }
        TypeKind::Date => CastTarget::Date,
        TypeKind::DateTime => CastTarget::DateTime { fsp: size },
        TypeKind::Time => CastTarget::Time { fsp: size },
        _ => panic!("cannot cast to {name:?}"),
    }
}
