//! `JSON_VALUE` and `JSON_TABLE`.

use reckon_error::Result;

use super::call::word;
use super::literal::cast_target;
use super::{Printer, print_string};
use crate::ast::{Expr, JsonColumn, JsonFallback, JsonRows, JsonTable, TypeKind, TypeName};
use crate::quote_identifier;

impl Printer<'_, '_> {
    /// `fallbacks` are pairs of a word and a default.
    pub(super) fn json_value(
        &mut self,
        [document, path]: [&Expr; 2],
        target: &TypeName,
        fallbacks: &[Expr],
    ) -> Result<String> {
        let target =
            if target.kind == TypeKind::Char { column_type(target) } else { cast_target(target) };
        let fallback = |pair: &[Expr]| match word(&pair[0]).as_str() {
            "NULL" => JsonFallback::Null,
            "ERROR" => JsonFallback::Error,
            _ => JsonFallback::Default(pair[1].clone()),
        };
        let fallbacks =
            self.json_fallbacks(&Vec::from_iter(fallbacks.chunks_exact(2).map(fallback)))?;
        let document = self.expr(document)?;
        let path = self.expr(path)?;
        Ok(format!("json_value({document}, {path} returning {target}{fallbacks})"))
    }

    pub(super) fn json_table(&mut self, table: &JsonTable) -> Result<String> {
        let document = self.expr(&table.document)?;
        let rows = self.json_rows(&table.rows)?;
        Ok(format!("json_table({document}, {rows}) {}", quote_identifier(&table.alias)))
    }

    fn json_rows(&mut self, rows: &JsonRows) -> Result<String> {
        let columns = rows.columns.iter().map(|column| self.json_column(column));
        let columns = columns.collect::<Result<Vec<_>>>()?.join(", ");
        Ok(format!("{} columns ({columns})", print_string(&rows.path, None)))
    }

    fn json_column(&mut self, column: &JsonColumn) -> Result<String> {
        Ok(match column {
            JsonColumn::Ordinality(name) => format!("{} for ordinality", quote_identifier(name)),
            JsonColumn::Nested(rows) => format!("nested path {}", self.json_rows(rows)?),
            JsonColumn::Path { name, data_type, path, fallbacks } => {
                let mut text = format!("{} {}", quote_identifier(name), column_type(data_type));
                text.extend(data_type.encoding.collation.iter().map(|it| format!(" collate {it}")));
                let path = print_string(path, None);
                match fallbacks {
                    None => format!("{text} exists path {path}"),
                    Some(given) => {
                        format!("{text} path {path}{}", self.json_fallbacks(&given[..])?)
                    }
                }
            }
        })
    }

    fn json_fallbacks(&mut self, fallbacks: &[JsonFallback]) -> Result<String> {
        let clause = |(fallback, event): (&JsonFallback, &str)| {
            Ok(match fallback {
                JsonFallback::Null => String::new(),
                JsonFallback::Error => format!(" error on {event}"),
                // A sign may stand before it, but no parentheses.
                JsonFallback::Default(Expr::Function(negated)) => {
                    format!(" default -{} on {event}", self.list(&negated.args)?)
                }
                JsonFallback::Default(value) => {
                    format!(" default {} on {event}", self.expr(value)?)
                }
            })
        };
        fallbacks.iter().zip(["empty", "error"]).map(clause).collect()
    }
}

/// Without its collation.
fn column_type(name: &TypeName) -> String {
    let (mut text, sizes) = match &name.kind {
        TypeKind::Enum(members) | TypeKind::Set(members) => {
            let kind = if matches!(name.kind, TypeKind::Set(_)) { "set" } else { "enum" };
            (kind.into(), Vec::from_iter(members.iter().map(|it| print_string(it, None))))
        }
        kind => {
            let sizes = name.length.iter().chain(&name.scale).map(u64::to_string);
            (format!("{kind:?}").to_lowercase(), sizes.collect())
        }
    };
    text.extend((!sizes.is_empty()).then(|| format!("({})", sizes.join(","))));
    text.extend(name.unsigned.then_some(" unsigned"));
    text.extend(name.encoding.charset.iter().map(|charset| format!(" character set {charset}")));
    text.extend(name.binary_collation.then_some(" binary"));
    text
}
