//! What operators apply to: literals, names, variables, parentheses and CASE.

use reckon_error::{Result, unsupported};

use super::Parser;
use super::cursor::{lossy, parse_u64};
use crate::ast::{Expr, Literal, Query, Scope, TemporalKind};
use crate::errors;
use crate::quoting::{decode_digits, introducer, unquote};
use crate::token::Kind::*;

/// The protocol counts a statement's parameters in 16 bits.
const MAX_PARAMETERS: usize = u16::MAX as usize;

const UNITS: &str = "DAY HOUR MINUTE SECOND MICROSECOND WEEK MONTH QUARTER YEAR DAY_HOUR DAY_MINUTE \
    DAY_SECOND DAY_MICROSECOND HOUR_MINUTE HOUR_SECOND HOUR_MICROSECOND MINUTE_SECOND \
    MINUTE_MICROSECOND SECOND_MICROSECOND YEAR_MONTH";

/// What parentheses in an expression hold.
pub(super) enum Group {
    Query(Box<Query>),
    List(Vec<Expr>),
}

/// What the word INTERVAL starts.
pub(super) enum Interval {
    /// `INTERVAL 1 DAY`
    Span { amount: Expr, unit: Expr },
    /// `INTERVAL(5, 1, 10)`
    Call(Expr),
}

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> Result<Expr> {
        if let Some(literal) = self.literal()? {
            return Ok(Expr::Literal(literal));
        }
        match self.kind() {
            Question => self.parameter(),
            Open => self.parenthesized_operand(),
            UserVar => self.user_variable_operand(),
            SystemVar => {
                let (scope, name) = self.system_variable()?;
                Ok(Expr::SystemVariable { scope, name })
            }
            CASE => self.nested(Self::case),
            OpenBrace => self.nested(Self::odbc_escape),
            INTERVAL => self.leading_interval(),
            EXISTS => {
                self.advance();
                self.subquery().map(Expr::Exists)
            }
            Word | QuotedWord => self.column_or_call(),
            kind if kind.is_name() && self.peek() != Open => self.column_or_call(),
            _ => self.keyword_call(),
        }
    }

    pub(super) fn literal(&mut self) -> Result<Option<Literal>> {
        Ok(Some(match self.kind() {
            Integer => {
                let digits = self.advance();
                parse_u64(digits).map_or_else(|| Literal::Decimal(lossy(digits)), Literal::Integer)
            }
            Fraction => Literal::Decimal(lossy(self.advance())),
            Scientific => {
                let text = lossy(self.advance());
                let value = text.parse().ok().filter(|value: &f64| value.is_finite());
                Literal::Float(value.ok_or_else(|| errors::illegal_double(text))?)
            }
            HexDigits => Literal::Hex(decode_digits(self.advance(), 4)),
            BitDigits => Literal::Bit(decode_digits(self.advance(), 1)),
            Str => Literal::String { bytes: self.adjacent_strings(), introducer: None },
            NationalStr => {
                Literal::String { bytes: self.adjacent_strings(), introducer: Some("utf8mb3") }
            }
            Word if introducer(self.text()).is_some() => {
                let introducer = introducer(self.advance());
                let bytes =
                    if self.at(Str) { self.adjacent_strings() } else { self.byte_string()? };
                Literal::String { bytes, introducer }
            }
            DATE | TIME | TIMESTAMP if self.peek() == Str => {
                let kind = self.expect_choice(&[
                    (DATE, TemporalKind::Date),
                    (TIME, TemporalKind::Time),
                    (TIMESTAMP, TemporalKind::Timestamp),
                ])?;
                Literal::Temporal { kind, text: self.text_string()? }
            }
            NULL => {
                self.advance();
                Literal::Null
            }
            TRUE | FALSE => Literal::Bool(self.expect_choice(&[(TRUE, true), (FALSE, false)])?),
            _ => return Ok(None),
        }))
    }

    /// `'a' 'b'` is `'ab'`.
    fn adjacent_strings(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let prefix = usize::from(self.at(NationalStr));
        unquote(&self.advance()[prefix..], &self.dialect, &mut bytes);
        while self.at(Str) {
            unquote(self.advance(), &self.dialect, &mut bytes);
        }
        bytes
    }

    /// One string, which may be written in hex or in bits.
    pub(super) fn byte_string(&mut self) -> Result<Vec<u8>> {
        match self.kind() {
            HexDigits => Ok(decode_digits(self.advance(), 4)),
            BitDigits => Ok(decode_digits(self.advance(), 1)),
            _ => self.string(),
        }
    }

    fn parameter(&mut self) -> Result<Expr> {
        self.expect(Question)?;
        if self.parameters == MAX_PARAMETERS {
            return Err(errors::too_many_parameters());
        }
        self.parameters += 1;
        Ok(Expr::Parameter(self.parameters - 1))
    }

    /// An integer literal or a parameter, as in LIMIT.
    pub(super) fn count(&mut self) -> Result<Expr> {
        if self.at(Question) {
            return self.parameter();
        }
        Ok(Expr::Literal(Literal::Integer(self.unsigned()?)))
    }

    fn column_or_call(&mut self) -> Result<Expr> {
        let first = self.name()?;
        if self.at(Open) {
            return self.plain_call(first);
        }
        let column = self.column_name_from(first)?;
        if let (Open, None, Some(schema)) = (self.kind(), &column.schema, &column.table) {
            return self.plain_call(format!("{schema}.{}", column.name));
        }
        let column = Expr::Column(Box::new(column));
        let Some(unquotes) = self.choice(&[(Arrow, false), (LongArrow, true)]) else {
            return Ok(column);
        };
        let extracted = Expr::call("JSON_EXTRACT", vec![column, Expr::string(self.string()?)]);
        Ok(if unquotes { Expr::call("JSON_UNQUOTE", vec![extracted]) } else { extracted })
    }

    fn user_variable_operand(&mut self) -> Result<Expr> {
        let name = self.user_variable()?;
        Ok(match self.after(Assign, |p| p.nested(Self::expr))? {
            Some(value) => Expr::AssignUserVariable { name, value: Box::new(value) },
            None => Expr::UserVariable(name),
        })
    }

    pub(super) fn system_variable(&mut self) -> Result<(Option<Scope>, String)> {
        let written = lossy(&self.text()[2..]).replace('`', "").to_ascii_lowercase();
        let (scope, name) = match written.split_once('.') {
            Some(("session" | "local", name)) => (Some(Scope::Session), name),
            Some(("global" | "persist", name)) => (Some(Scope::Global), name),
            Some(("persist_only", _)) => return Err(unsupported("SET PERSIST_ONLY")),
            _ => (None, written.as_str()),
        };
        if name.is_empty() {
            return Err(self.unexpected());
        }
        self.advance();
        Ok((scope, name.to_owned()))
    }

    fn parenthesized_operand(&mut self) -> Result<Expr> {
        Ok(match self.parenthesized(Self::group)? {
            Group::Query(query) => Expr::Subquery(query),
            Group::List(mut list) if list.len() == 1 => list.remove(0),
            Group::List(list) => Expr::Row(list),
        })
    }

    /// `((SELECT 1) + 2)` and `((SELECT 1) UNION SELECT 2)` start alike. Both are read as
    /// expressions, and a lone subquery then gets the chance to continue as a query.
    pub(super) fn group(&mut self) -> Result<Group> {
        if self.at_query() {
            return self.inner_query(Self::query).map(Group::Query);
        }
        let starts_with_parenthesis = self.at(Open);
        let mut list = self.exprs()?;
        let alone = starts_with_parenthesis && list.len() == 1;
        match list.pop_if(|last| alone && matches!(last, Expr::Subquery(_))) {
            Some(Expr::Subquery(first)) => self.continue_query(first).map(Group::Query),
            _ => Ok(Group::List(list)),
        }
    }

    fn case(&mut self) -> Result<Expr> {
        self.expect(CASE)?;
        let operand = if self.at(WHEN) { None } else { Some(Box::new(self.expr()?)) };
        let mut branches = Vec::new();
        while branches.is_empty() || self.at(WHEN) {
            self.expect(WHEN)?;
            let condition = self.expr()?;
            self.expect(THEN)?;
            branches.push((condition, self.expr()?));
        }
        let otherwise = self.after(ELSE, Self::expr)?.map(Box::new);
        self.expect(END)?;
        Ok(Expr::Case { operand, branches, otherwise })
    }

    /// `{d '2020-01-01'}`, `{fn NOW()}`
    fn odbc_escape(&mut self) -> Result<Expr> {
        self.expect(OpenBrace)?;
        let kind = match self.name()?.as_str() {
            "d" => Some(TemporalKind::Date),
            "t" => Some(TemporalKind::Time),
            "ts" => Some(TemporalKind::Timestamp),
            _ => None,
        };
        let expr = self.expr()?;
        self.expect(CloseBrace)?;
        Ok(match (kind, expr) {
            (Some(kind), Expr::Literal(Literal::String { bytes, .. })) => {
                Expr::Literal(Literal::Temporal { kind, text: lossy(&bytes) })
            }
            (_, expr) => expr,
        })
    }

    /// `INTERVAL 1 DAY + date`, or a call.
    fn leading_interval(&mut self) -> Result<Expr> {
        match self.interval_or_call()? {
            Interval::Call(call) => Ok(call),
            Interval::Span { amount, unit } => {
                self.expect(Plus)?;
                let date = self.nested(|p| p.subtree(Self::truth_test))?;
                Ok(Expr::call("DATE_ADD", vec![date, amount, unit]))
            }
        }
    }

    /// `INTERVAL (a) * 2 DAY` and `INTERVAL (a, b)` differ only after the first operand.
    pub(super) fn interval_or_call(&mut self) -> Result<Interval> {
        self.expect(INTERVAL)?;
        if self.at(Open) {
            match self.parenthesized_operand()? {
                Expr::Row(args) => return Ok(Interval::Call(Expr::call("INTERVAL", args))),
                operand => self.held_operand = Some(operand),
            }
        }
        let amount = self.nested(Self::expr)?;
        Ok(Interval::Span { amount, unit: Expr::string(self.unit()?) })
    }

    pub(super) fn unit(&mut self) -> Result<&'static str> {
        let word = self.text().to_ascii_uppercase();
        let word = word.strip_prefix(b"SQL_TSI_").unwrap_or(&word);
        let unit = UNITS.split(' ').find(|unit| unit.as_bytes() == word);
        let unit = unit.ok_or_else(|| self.unexpected())?;
        self.advance();
        Ok(unit)
    }
}
