//! Operators, in the layers of MySQL's grammar. From the loosest:
//!
//! | Layer | Operators |
//! |---|---|
//! | `expr` | `OR`, then `XOR`, then `AND`, then `NOT` |
//! | `truth_test` | `IS TRUE`, `IS FALSE`, `IS UNKNOWN`: at most one |
//! | | `= <=> <> < <= > >=`, `IS NULL` |
//! | `predicate` | `IN`, `BETWEEN`, `LIKE`, `REGEXP`, `SOUNDS LIKE`, `MEMBER OF`: at most one |
//! | `arithmetic` | `\|`, then `&`, `<< >>`, `+ -`, `* / DIV %`, `^` |
//! | `simple_expr` | `\|\|` as CONCAT, then `- + ~ ! BINARY`, then `COLLATE` |
//!
//! One table of binding powers would not do. `a = b BETWEEN c AND d` compares `a` with the
//! BETWEEN, and `a LIKE b + 1` and `1 + NOT a` are errors.

use reckon_error::Result;

use super::Parser;
use super::operands::{Group, Interval};
use crate::ast::{CompareOp, Expr, TypeKind, TypeName};
use crate::token::Kind::{self, *};

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.subtree(|p| p.logical(0))
    }

    pub(super) fn exprs(&mut self) -> Result<Vec<Expr>> {
        self.list(Self::expr)
    }

    /// Takes the operators that bind more tightly than `floor`.
    fn logical(&mut self, floor: u8) -> Result<Expr> {
        self.heed_limits()?;
        let mut left = self.negation()?;
        loop {
            let (operator, power) = match self.kind() {
                OR | PipePipe => (OR, 1),
                XOR => (XOR, 2),
                AND | AmpAmp => (AND, 3),
                _ => return Ok(left),
            };
            if power <= floor {
                return Ok(left);
            }
            self.advance();
            let right = self.subtree(|p| p.logical(power))?;
            match (operator, &mut left) {
                (OR, Expr::Or(terms)) | (AND, Expr::And(terms)) => terms.push(right),
                (OR, _) => left = Expr::Or(vec![left, right]),
                (AND, _) => left = Expr::And(vec![left, right]),
                _ => left = self.operator("XOR", vec![left, right])?,
            }
        }
    }

    fn negation(&mut self) -> Result<Expr> {
        let mut count = 0;
        while !self.dialect.high_not_precedence && self.held_operand.is_none() && self.eat(NOT) {
            count += 1;
        }
        let operand = self.truth_test()?;
        (0..count).try_fold(operand, |operand, _| self.negate_if(true, operand))
    }

    pub(super) fn truth_test(&mut self) -> Result<Expr> {
        let mut left = self.predicate()?;
        loop {
            if let Some(op) = compare_op(self.kind()) {
                self.advance();
                left = self.comparison(op, left)?;
            } else if self.eat(IS) {
                let negated = self.eat(NOT);
                let value = self.kind();
                self.expect_any(&[NULL, UNKNOWN, TRUE, FALSE])?;
                self.link()?;
                let test = match value {
                    TRUE => Expr::call("IS TRUE", vec![left]),
                    FALSE => Expr::call("IS FALSE", vec![left]),
                    _ => Expr::IsNull(Box::new(left)),
                };
                left = self.negate_if(negated, test)?;
                if value != NULL {
                    return Ok(left);
                }
            } else {
                return Ok(left);
            }
        }
    }

    fn comparison(&mut self, op: CompareOp, left: Expr) -> Result<Expr> {
        let left = Box::new(left);
        let quantified = matches!(self.kind(), ALL | ANY | SOME) && op != CompareOp::NullSafeEq;
        let compared = if quantified && (self.at(ALL) || self.peek() == Open) {
            let all = self.at(ALL);
            self.advance();
            Expr::Quantified { op, all, left, query: self.subquery()? }
        } else {
            Expr::Compare { op, left, right: Box::new(self.subtree(Self::predicate)?) }
        };
        self.link()?;
        Ok(compared)
    }

    fn predicate(&mut self) -> Result<Expr> {
        let left = self.arithmetic(0)?;
        match self.kind() {
            NOT | IN | BETWEEN | LIKE | REGEXP | RLIKE => {
                let negated = self.eat(NOT);
                let test = self.negatable_predicate(left)?;
                self.negate_if(negated, test)
            }
            SOUNDS => {
                self.expect_all(&[SOUNDS, LIKE])?;
                let soundex = |text| Expr::call("SOUNDEX", vec![text]);
                let left = soundex(left);
                let right = soundex(self.bit_expr()?);
                Ok(Expr::Compare { op: CompareOp::Eq, left: left.into(), right: right.into() })
            }
            MEMBER => {
                self.advance();
                self.eat(OF);
                let array = self.parenthesized(Self::simple_operand)?;
                self.operator("MEMBER OF", vec![left, array])
            }
            _ => Ok(left),
        }
    }

    fn negatable_predicate(&mut self, left: Expr) -> Result<Expr> {
        let operator = self.kind();
        self.expect_any(&[IN, BETWEEN, LIKE, REGEXP, RLIKE])?;
        let test = match operator {
            IN => {
                let expr = Box::new(left);
                match self.parenthesized(Self::group)? {
                    Group::Query(query) => Expr::InSubquery { expr, query },
                    Group::List(list) => Expr::InList { expr, list },
                }
            }
            BETWEEN => {
                let low = Box::new(self.bit_expr()?);
                self.expect(AND)?;
                let high = Box::new(self.nested(|p| p.subtree(Self::predicate))?);
                Expr::Between { expr: Box::new(left), low, high }
            }
            LIKE => {
                let mut args = vec![left, self.simple_operand()?];
                args.extend(self.after(ESCAPE, Self::simple_operand)?);
                Expr::call("LIKE", args)
            }
            _ => Expr::call("REGEXP_LIKE", vec![left, self.bit_expr()?]),
        };
        self.link()?;
        Ok(test)
    }

    /// An expression with no operator looser than `|`.
    pub(super) fn bit_expr(&mut self) -> Result<Expr> {
        self.subtree(|p| p.arithmetic(0))
    }

    /// Takes the operators that bind more tightly than `floor`.
    fn arithmetic(&mut self, floor: u8) -> Result<Expr> {
        let mut left = self.simple_expr()?;
        while let Some((name, power)) = arithmetic_op(self.kind()).filter(|op| op.1 > floor) {
            self.advance();
            left = if matches!(name, "+" | "-") && self.at(INTERVAL) {
                self.interval_operation(name, power, left)?
            } else {
                let right = self.subtree(|p| p.arithmetic(power))?;
                self.operator(name, vec![left, right])?
            };
        }
        Ok(left)
    }

    /// The rest of `left + INTERVAL ...` or `left - INTERVAL ...`
    fn interval_operation(&mut self, sign: &str, power: u8, left: Expr) -> Result<Expr> {
        match self.interval_or_call()? {
            Interval::Span { amount, unit } => {
                let name = if sign == "+" { "DATE_ADD" } else { "DATE_SUB" };
                self.operator(name, vec![left, amount, unit])
            }
            Interval::Call(call) => {
                self.held_operand = Some(call);
                let right = self.arithmetic(power)?;
                self.operator(sign, vec![left, right])
            }
        }
    }

    fn simple_operand(&mut self) -> Result<Expr> {
        self.subtree(Self::simple_expr)
    }

    fn simple_expr(&mut self) -> Result<Expr> {
        let mut left = self.prefixed()?;
        while self.dialect.pipes_as_concat && self.eat(PipePipe) {
            let right = self.subtree(Self::prefixed)?;
            left = self.operator("CONCAT", vec![left, right])?;
        }
        Ok(left)
    }

    fn prefixed(&mut self) -> Result<Expr> {
        let mut prefixes = Vec::new();
        let mut operand = loop {
            if let Some(operand) = self.held_operand.take() {
                break operand;
            }
            match self.kind() {
                Plus => {}
                Minus | Tilde | Bang | BINARY => prefixes.push(self.kind()),
                NOT if self.dialect.high_not_precedence => prefixes.push(Bang),
                _ => break self.operand()?,
            }
            self.advance();
        };
        while self.eat(COLLATE) {
            self.link()?;
            operand = Expr::Collate { expr: Box::new(operand), collation: self.encoding_name()? };
        }
        prefixes.into_iter().try_rfold(operand, |operand, prefix| {
            self.link()?;
            Ok(match prefix {
                Minus => Expr::call("-", vec![operand]),
                Tilde => Expr::call("~", vec![operand]),
                Bang => Expr::Not(Box::new(operand)),
                _ => Expr::Cast {
                    expr: Box::new(operand),
                    target: Box::new(TypeName::new(TypeKind::Binary)),
                },
            })
        })
    }

    fn operator(&mut self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        self.link()?;
        Ok(Expr::call(name, args))
    }

    fn negate_if(&mut self, negated: bool, test: Expr) -> Result<Expr> {
        if !negated {
            return Ok(test);
        }
        self.link()?;
        Ok(Expr::Not(Box::new(test)))
    }
}

fn compare_op(kind: Kind) -> Option<CompareOp> {
    Some(match kind {
        Equal => CompareOp::Eq,
        NotEqual => CompareOp::Ne,
        Less => CompareOp::Lt,
        LessEqual => CompareOp::Le,
        Greater => CompareOp::Gt,
        GreaterEqual => CompareOp::Ge,
        NullSafeEqual => CompareOp::NullSafeEq,
        _ => return None,
    })
}

/// The operator's function, and how tightly it binds.
fn arithmetic_op(kind: Kind) -> Option<(&'static str, u8)> {
    Some(match kind {
        Pipe => ("|", 1),
        Amp => ("&", 2),
        ShiftLeft => ("<<", 3),
        ShiftRight => (">>", 3),
        Plus => ("+", 4),
        Minus => ("-", 4),
        Star => ("*", 5),
        Slash => ("/", 5),
        DIV => ("DIV", 5),
        Percent | MOD => ("%", 5),
        Caret => ("^", 6),
        _ => return None,
    })
}
