//! Literals, typed as MySQL types them.

use reckon_error::Result;
use reckon_expr::Expr;
use reckon_sql::ast::{Literal, TemporalKind};
use reckon_types::convert;
use reckon_types::{Charset, Collation, DataType, Decimal, StringKind, Value};

use super::binder::Binder;
use crate::errors;

impl Binder<'_> {
    pub(super) fn literal(&self, literal: &Literal) -> Result<Expr> {
        Ok(match literal {
            Literal::Null => Expr::literal(Value::Null),
            Literal::Bool(truth) => Expr::boolean(*truth),
            Literal::Integer(number) => {
                Expr::literal(i64::try_from(*number).map_or(Value::UInt(*number), Value::Int))
            }
            Literal::Decimal(digits) => Expr::literal(match digits.parse::<Decimal>() {
                Ok(exact) => exact.into(),
                Err(_) => convert::text_to_double(digits.as_bytes()).0.min(f64::MAX).into(),
            }),
            Literal::Float(number) => Expr::literal((*number).into()),
            Literal::String { bytes, introducer } => self.string(bytes, *introducer)?,
            Literal::Hex(bytes) | Literal::Bit(bytes) => Expr::bit_literal(bytes.clone()),
            Literal::Temporal { kind, text } => self.temporal(*kind, text)?,
        })
    }

    fn string(&self, bytes: &[u8], introducer: Option<&str>) -> Result<Expr> {
        let introduced = reckon_catalog::resolve_collation(introducer, None)?;
        let charset = introduced.map_or(self.settings.client_charset, Collation::charset);
        let (text, collation) = match (charset.decode(bytes), introduced) {
            (Ok(text), None) if charset != Charset::Binary => {
                (text, self.settings.expressions.connection_collation)
            }
            (Ok(text), _) => (text, charset.default_collation()),
            // Clients send binary data in plain quotes. A text column refuses it later.
            (Err(_), None) => (bytes.into(), Collation::Binary),
            (Err(at), Some(_)) => {
                let hex = hex::encode_upper(&bytes[at.0..bytes.len().min(at.0 + 3)]);
                return Err(errors::invalid_string(charset, hex));
            }
        };
        let length = collation.charset().char_count(&text) as u32;
        let data_type = DataType::String { kind: StringKind::VarChar, length, collation };
        Ok(Expr::constant(Value::Bytes(text.into_owned()), data_type))
    }

    fn temporal(&self, kind: TemporalKind, text: &str) -> Result<Expr> {
        let value = Value::from(text);
        let from = DataType::TEXT;
        let clock = self.cx.clock();
        let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
        let fsp = fraction.bytes().take_while(u8::is_ascii_digit).count().min(6) as u8;
        let date_time = || match convert::to_datetime(&value, &from, self.cx.sql_mode, clock) {
            (moment, None) => moment,
            _ => None,
        };
        let (name, parsed, data_type) = match kind {
            TemporalKind::Date => (
                "DATE",
                date_time().filter(|day| day.date() == *day).map(Value::from),
                DataType::Date,
            ),
            TemporalKind::Timestamp => {
                ("DATETIME", date_time().map(Value::from), DataType::DateTime { fsp })
            }
            TemporalKind::Time => {
                let (time, problem) = convert::to_time_at(&value, &from, clock);
                (
                    "TIME",
                    time.filter(|_| problem.is_none()).map(Value::from),
                    DataType::Time { fsp },
                )
            }
        };
        Ok(Expr::constant(parsed.ok_or_else(|| errors::incorrect_literal(name, text))?, data_type))
    }
}
