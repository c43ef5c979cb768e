//! SHOW CREATE TABLE and SHOW CREATE DATABASE. Tools parse these, so every byte is MySQL's.

use std::sync::Arc;

use reckon_catalog::{Column, ColumnDefault, KeyPart, Spelling, SystemTable, Table, Visibility};
use reckon_error::Result;
use reckon_expr::Context;
use reckon_sql::quote_identifier;
use reckon_types::{Charset, Collation, DataType, SqlMode, StringKind, TimeZone, Value, quote};

use super::LONG_TEXT;
use super::listing::ListedDatabase;
use crate::define::{ENGINE, PRINTED_OPTIONS, is_boolean};

pub(super) fn show(kind: &str, name: &str, text: String) -> Arc<SystemTable> {
    SystemTable::of(vec![(name.to_owned(), text)])
        .column(kind, |(name, _)| name.clone())
        .typed_column(format!("Create {kind}"), LONG_TEXT, |(_, text)| text.clone())
        .finish()
}

pub(super) fn of_database(database: &ListedDatabase, if_not_exists: bool) -> String {
    let ListedDatabase { name, collation } = database;
    let condition = if if_not_exists { "/*!32312 IF NOT EXISTS*/ " } else { "" };
    let mut text = format!("CREATE DATABASE {condition}{}", quote_identifier(name));
    text += &format!(" /*!40100 DEFAULT CHARACTER SET {}", collation.charset());
    if needs_naming(*collation) {
        text += &format!(" COLLATE {collation}");
    }
    text + " */ /*!80016 DEFAULT ENCRYPTION='N' */"
}

pub(super) fn of_table(table: &Table, auto_increment: Option<u64>, cx: &Context) -> Result<String> {
    let columns = table.columns.iter().filter(|column| column.visibility != Visibility::Hidden);
    let lines = columns.map(|column| of_column(table, column, &cx.time_zone));
    let mut lines = lines.collect::<Result<Vec<_>>>()?;
    if !table.primary_key.is_empty() {
        let options = key_options(table.primary_names_btree, &table.primary_comment);
        lines.push(format!("PRIMARY KEY ({}){options}", of_parts(table, &table.primary_key)));
    }
    lines.extend(table.indexes.iter().map(|index| {
        let kind = if index.is_unique() { "UNIQUE KEY" } else { "KEY" };
        let (name, parts) = (quote_identifier(&index.name), of_parts(table, &index.parts));
        let invisible = if index.invisible { " /*!80000 INVISIBLE */" } else { "" };
        format!(
            "{kind} {name} ({parts}){}{invisible}",
            key_options(index.names_btree, &index.comment)
        )
    }));
    lines.extend(table.foreign_keys.iter().map(|key| key.definition(table, true)));
    lines.extend(table.checks.iter().map(|check| {
        let ignored = if check.enforced { "" } else { " /*!80016 NOT ENFORCED */" };
        format!("CONSTRAINT {} CHECK ({}){ignored}", quote_identifier(&check.name), check.expr)
    }));
    let (name, lines) = (quote_identifier(&table.name), lines.join(",\n  "));
    let temporary = if table.temporary { "TEMPORARY " } else { "" };
    let mut text = format!("CREATE {temporary}TABLE {name} (\n  {lines}\n)");
    if cx.sql_mode.contains(SqlMode::ANSI) {
        return Ok(text);
    }
    text += &format!(" ENGINE={ENGINE}");
    if let Some(next @ 2..) = auto_increment {
        text += &format!(" AUTO_INCREMENT={next}");
    }
    text += &format!(" DEFAULT CHARSET={}", table.collation.charset());
    if needs_naming(table.collation) {
        text += &format!(" COLLATE={}", table.collation);
    }
    for (name, _) in PRINTED_OPTIONS {
        text.extend(table.options.get(name).map(|value| format!(" {name}={value}")));
    }
    Ok(text + &comment(" COMMENT=", &table.comment))
}

fn key_options(names_btree: bool, text: &str) -> String {
    format!("{}{}", if names_btree { " USING BTREE" } else { "" }, comment(" COMMENT ", text))
}

/// A stored expression as MySQL lists it outside SHOW CREATE TABLE.
pub(super) fn escaped(expr: &str) -> String {
    expr.replace('\\', "\\\\").replace('\'', "\\'")
}

fn of_column(table: &Table, column: &Column, zone: &TimeZone) -> Result<String> {
    let data_type = &column.data_type;
    let mut text = format!("{} {}", quote_identifier(&column.name), column_type(column));
    if let Some(collation) = text_collation(data_type) {
        let is_named = column.spelling == Spelling::WithCollation;
        if is_named || collation != table.collation {
            text += &format!(" CHARACTER SET {}", collation.charset());
        }
        if is_named
            || collation != collation.charset().default_collation()
            || collation != table.collation && needs_naming(collation)
        {
            text += &format!(" COLLATE {collation}");
        }
    }
    if let Some(generated) = &column.generated {
        let kind = if generated.stored { "STORED" } else { "VIRTUAL" };
        text += &format!(" GENERATED ALWAYS AS ({}) {kind}", generated.expr);
    }
    if !column.nullable {
        text += " NOT NULL";
    } else if let DataType::Timestamp { .. } = data_type {
        text += " NULL";
    }
    let is_blob = matches!(data_type, DataType::String { kind: StringKind::Text(_), .. });
    match &column.default {
        ColumnDefault::None if column.generated.is_some() => {}
        ColumnDefault::None if column.nullable && !is_blob => text += " DEFAULT NULL",
        ColumnDefault::None | ColumnDefault::Dropped => {}
        ColumnDefault::Now => text += &format!(" DEFAULT {}", current_timestamp(column)),
        ColumnDefault::Expr(expr) => text += &format!(" DEFAULT ({expr})"),
        ColumnDefault::Value(stored) => {
            let bytes = default_text(&stored.value(data_type)?, column, zone);
            let literal = match data_type {
                DataType::Bit { .. } => String::from_utf8_lossy(&bytes).into_owned(),
                _ => literal(&bytes),
            };
            text += &format!(" DEFAULT {literal}");
        }
    }
    if column.on_update_now {
        text += &format!(" ON UPDATE {}", current_timestamp(column));
    }
    if column.auto_increment {
        text += " AUTO_INCREMENT";
    }
    if !column.is_visible() {
        text += " /*!80023 INVISIBLE */";
    }
    Ok(text + &comment(" COMMENT ", &column.comment))
}

fn of_parts(table: &Table, parts: &[KeyPart]) -> String {
    let part = |part: &KeyPart| {
        let column = &table.columns[part.column];
        let text = match (&column.generated, column.visibility, part.prefix) {
            (Some(generated), Visibility::Hidden, _) => format!("({})", generated.expr),
            (.., Some(chars)) => format!("{}({chars})", quote_identifier(&column.name)),
            _ => quote_identifier(&column.name),
        };
        text + if part.descending { " DESC" } else { "" }
    };
    parts.iter().map(part).collect::<Vec<_>>().join(",")
}

pub(super) fn column_type(column: &Column) -> String {
    let Column { data_type, format, .. } = column;
    let width = format.display_length(data_type);
    let mut text = data_type.to_string();
    let after_name = data_type.name().len();
    if let Some(decimals) = format.decimals {
        text += &format!("({width},{decimals})");
    } else if matches!(data_type, DataType::Int { .. }) && format.zerofill
        || is_boolean(data_type, *format)
    {
        text.insert_str(after_name, &format!("({width})"));
    }
    text + if format.unsigned { " unsigned" } else { "" }
        + if format.zerofill { " zerofill" } else { "" }
}

/// `None` for what is not text.
pub(super) fn text_collation(data_type: &DataType) -> Option<Collation> {
    match *data_type {
        DataType::String { collation: Collation::Binary, .. } | DataType::Json => None,
        _ => data_type.is_textual().then(|| data_type.collation()),
    }
}

pub(super) fn current_timestamp(column: &Column) -> String {
    match column.data_type.scale() {
        0 => "CURRENT_TIMESTAMP".into(),
        fsp => format!("CURRENT_TIMESTAMP({fsp})"),
    }
}

pub(super) fn default_text(stored: &Value, column: &Column, zone: &TimeZone) -> Vec<u8> {
    let shown = match (stored, &column.data_type) {
        (Value::UInt(bits), DataType::Bit { .. }) => return format!("b'{bits:b}'").into(),
        (_, DataType::Timestamp { .. }) => &stored.from_utc(zone),
        _ => stored,
    };
    let mut text = Vec::new();
    column.format.write_text(shown, &column.data_type, &mut text);
    text
}

pub(super) fn hex(bytes: &[u8]) -> String {
    format!("0x{}", hex::encode_upper(bytes))
}

/// The default collation of utf8mb4 differs between MySQL's versions, so it is always named.
fn needs_naming(collation: Collation) -> bool {
    collation != collation.charset().default_collation() || collation.charset() == Charset::Utf8mb4
}

/// In hexadecimal if utf8mb3, the character set of MySQL's metadata, cannot hold it.
fn literal(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if Charset::Utf8mb3.first_unrepresentable(bytes).is_none() => quote(text),
        _ => hex(bytes),
    }
}

fn comment(keyword: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{keyword}{}", quote(text)) }
}
