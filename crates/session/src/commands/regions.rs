//! SPLIT TABLE and SHOW TABLE REGIONS.

use std::sync::Arc;

use reckon_catalog::{KeyPart, KeyRef, SystemTable, Table, describe_key, keys};
use reckon_error::Result;
use reckon_expr::Context;
use reckon_sql::ast::{self, SplitPoints};
use reckon_store::Key;
use reckon_types::convert::{self, Clock};
use reckon_types::{Assign, DataType, IntSize, Value, key};

use super::query;
use crate::frame::Frame;
use crate::planning::{self, Planning};
use crate::{errors, transaction};

const MAX_REGIONS: u64 = 1000;
const LEAST_INTEGER_STEP: i128 = 1000;
/// That of a server on its own.
const STORE_ID: u64 = 1;

/// The key that a split cuts: an index's, or the rows'.
struct SplitKey<'a> {
    prefix: [u8; keys::PREFIX_BYTES],
    /// Each part's name, type and direction.
    parts: Vec<(&'a str, DataType, bool)>,
    is_integer_handle: bool,
    /// An index may be cut by its leading parts alone.
    least_values: usize,
}

pub(crate) fn split(frame: &mut Frame, split: &ast::SplitTable) -> Result<()> {
    let table = locked_table(frame, &split.table)?;
    let which = key_named(&table, split.index.as_deref())?;
    let key = SplitKey::of(&table, which);
    let values = |exprs: &[ast::Expr]| {
        let given = exprs.iter().map(|expr| planning::evaluate(frame, expr));
        key.assign(given.collect::<Result<_>>()?, &frame.cx)
    };
    let mut points: Vec<Key> = match &split.points {
        SplitPoints::By(rows) => {
            rows.iter().map(|row| Ok(key.encode(&values(row)?))).collect::<Result<_>>()?
        }
        SplitPoints::Between { lower, upper, regions } => {
            key.between(&values(lower)?, &values(upper)?, *regions)?
        }
    };
    // Rows and indexes part ways, and an index that is split parts from its neighbours.
    if !table.indexes.is_empty() {
        points.push(table.range_of(KeyRef::Primary).start);
    }
    if let Some(index) = table.index(which) {
        let range = table.range_of(which);
        points.extend(table.indexes.iter().any(|other| other.id < index.id).then_some(range.start));
        points.extend(table.indexes.iter().any(|other| other.id > index.id).then_some(range.end));
    }
    let made = frame.session.server.coprocessor.regions.split(table.storage(), points)?;
    let result = SystemTable::of(vec![made as u64])
        .column("TOTAL_SPLIT_REGION", |made| *made)
        .column("SCATTER_FINISH_RATIO", |_| 1.0);
    query::send_table(frame, result.finish(), None)
}

pub(crate) fn table(
    frame: &mut Frame,
    name: &ast::TableName,
    index: Option<&str>,
) -> Result<Arc<SystemTable>> {
    let table = locked_table(frame, name)?;
    let range = match index {
        Some(_) => table.range_of(key_named(&table, index)?),
        None => keys::storage_range(table.storage()),
    };
    let regions =
        frame.session.server.coprocessor.regions.describe(table.storage(), &range, &frame.cx)?;
    let rows = regions.into_iter().map(|region| {
        let bounds = [&region.range.start, &region.range.end].map(|key| describe_key(&table, key));
        Arc::new((region, bounds))
    });
    let placement = frame.session.server.coprocessor.endpoint.placement();
    Ok(SystemTable::of(rows.collect())
        .column("REGION_ID", |row| u64::from(row.0.id))
        .typed_column("START_KEY", DataType::TEXT, |row| row.1[0].clone())
        .typed_column("END_KEY", DataType::TEXT, |row| row.1[1].clone())
        // A region has one copy, which goes by the region's own id.
        .column("LEADER_ID", |row| u64::from(row.0.id))
        .column("LEADER_STORE_ID", move |row| {
            placement.store_of(row.0.id).map_or(STORE_ID, u64::from)
        })
        .column("PEERS", |row| row.0.id.to_string())
        .column("SCATTERING", |_| 0_u64)
        .column("WRITTEN_BYTES", |row| row.0.written_bytes)
        .column("READ_BYTES", |row| row.0.read_bytes)
        .column("APPROXIMATE_SIZE(MB)", |row| row.0.bytes.div_ceil(1 << 20))
        .column("APPROXIMATE_KEYS", |row| row.0.keys)
        .finish())
}

/// The table, with DDL kept off it until the transaction ends.
fn locked_table(frame: &mut Frame, name: &ast::TableName) -> Result<Arc<Table>> {
    let find = |frame: &Frame| Planning::of(frame).binder().stored_table(name);
    loop {
        let table = find(frame)?;
        transaction::lock_to_inspect(frame, &table)?;
        if Arc::ptr_eq(&table, &find(frame)?) {
            return Ok(table);
        }
    }
}

/// A statement that names no index means the rows.
fn key_named(table: &Table, name: Option<&str>) -> Result<KeyRef> {
    let Some(name) = name else { return Ok(KeyRef::Primary) };
    table.key_named(name).ok_or_else(|| errors::no_such_key(name, &table.name))
}

impl<'a> SplitKey<'a> {
    fn of(table: &'a Table, key: KeyRef) -> Self {
        let part = |part: &KeyPart| {
            let column = &table.columns[part.column];
            let data_type = match column.data_type {
                // A point may lie beyond the values that the column can hold.
                DataType::Int { unsigned, .. } => DataType::Int { size: IntSize::Big, unsigned },
                ref other => other.clone(),
            };
            (column.name.as_str(), data_type, part.descending)
        };
        let mut parts: Vec<_> = table.parts_of(key).iter().map(part).collect();
        if parts.is_empty() {
            parts.push(("row id", DataType::BIGINT, false));
        }
        Self {
            prefix: table.prefix_of(key),
            is_integer_handle: key == KeyRef::Primary && table.integer_handle().is_some(),
            least_values: if key == KeyRef::Primary { parts.len() } else { 1 },
            parts,
        }
    }

    fn assign(&self, given: Vec<(Value, DataType)>, cx: &Context) -> Result<Vec<Value>> {
        if !(self.least_values..=self.parts.len()).contains(&given.len()) {
            let count = given.len();
            let parts = self.parts.len();
            return Err(errors::bad_split(format!(
                "Split region value count is {count}, but the key has {parts} column(s)"
            )));
        }
        let assign =
            |((value, from), (name, to, _)): (&(Value, DataType), &(&str, DataType, bool))| {
                let clock = Clock { now: cx.now, time_zone: &cx.time_zone };
                match convert::assign(
                    value,
                    from,
                    to,
                    &Assign { clock, ..Assign::new(name, cx.sql_mode) },
                ) {
                    (_, Some(problem)) => Err(problem.error),
                    (Value::Null, _) if self.is_integer_handle => {
                        Err(errors::bad_split("Split region value cannot be NULL"))
                    }
                    (value, _) if matches!(to, DataType::Timestamp { .. }) => {
                        Ok(value.to_utc(&cx.time_zone))
                    }
                    (value, _) => Ok(value),
                }
            };
        given.iter().zip(&self.parts).map(assign).collect()
    }

    fn encode(&self, values: &[Value]) -> Key {
        let mut bytes = self.prefix.to_vec();
        for (value, (_, data_type, descending)) in values.iter().zip(&self.parts) {
            key::write_value(value, data_type, *descending, &mut bytes);
        }
        bytes.into()
    }

    fn between(&self, lower: &[Value], upper: &[Value], regions: u64) -> Result<Vec<Key>> {
        if !(1..=MAX_REGIONS).contains(&regions) {
            return Err(errors::bad_split(format!(
                "Split region num should be from 1 to {MAX_REGIONS}"
            )));
        }
        let (low, high) = (self.encode(lower), self.encode(upper));
        let (low, high) = if self.parts[0].2 { (high, low) } else { (low, high) };
        if low >= high {
            return Err(errors::invalid_split_range(
                "the lower value should be less than the upper value",
            ));
        }
        let (true, Some(first), Some(last)) =
            (self.is_integer_handle, lower[0].as_integer(), upper[0].as_integer())
        else {
            return Ok(reckon_copr::interpolate(&low, &high, regions));
        };
        let step = (last - first) / i128::from(regions);
        if step < LEAST_INTEGER_STEP {
            return Err(errors::invalid_split_range(format!(
                "the region size is too small, expected at least {LEAST_INTEGER_STEP}, but got {step}"
            )));
        }
        let handle = |number: i128| {
            if let Value::UInt(_) = lower[0] {
                Value::UInt(number as u64)
            } else {
                Value::Int(number as i64)
            }
        };
        Ok((1..regions).map(|k| self.encode(&[handle(first + i128::from(k) * step)])).collect())
    }
}
