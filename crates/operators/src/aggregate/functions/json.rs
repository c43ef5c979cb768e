//! `JSON_ARRAYAGG` and `JSON_OBJECTAGG`.

use reckon_error::Result;
use reckon_expr::{Context, null_json_key};
use reckon_types::json::{Builder, Json};
use reckon_types::{Column, ColumnBuilder};

use crate::aggregate::accumulator::{Fold, Rows};

pub(super) struct Gather {
    /// The arguments are a key and a value, not just a value.
    pub(super) has_keys: bool,
    pub(super) owned_bytes: usize,
}

fn bytes(column: &Column, row: usize) -> Option<&[u8]> {
    match column {
        Column::Bytes(array) if !column.is_null(row) => Some(array.value(row)),
        _ => None,
    }
}

impl Fold for Gather {
    type State = Builder;

    fn add(&mut self, states: &mut [Builder], args: &[Column], rows: Rows) -> Result<()> {
        let mut lacks_key = false;
        rows.each(states, |items, row| {
            let value = bytes(&args[args.len() - 1], row).map_or(Json::Null, Json::read);
            let size_before = items.size();
            match bytes(&args[0], row) {
                _ if !self.has_keys => items.push(value),
                Some(key) => items.push_member(key, value),
                None => lacks_key = true,
            }
            self.owned_bytes += items.size() - size_before;
        });
        if lacks_key { Err(null_json_key()) } else { Ok(()) }
    }

    fn combine(&self, items: &mut Builder, later: &Builder) -> Result<()> {
        items.append(later);
        Ok(())
    }

    fn write(&mut self, items: &Builder, out: &mut ColumnBuilder, cx: &Context) -> Result<()> {
        // The document and the cell are copies, and an object is sorted in another.
        cx.reserve(items.size() * if self.has_keys { 3 } else { 2 })?;
        match items.size() {
            0 => out.push_null(),
            _ if self.has_keys => out.push_bytes(&items.clone().object().to_document()?),
            _ => out.push_bytes(&items.array().to_document()?),
        }
        Ok(())
    }

    fn owned_bytes(&self) -> usize {
        self.owned_bytes
    }
}
