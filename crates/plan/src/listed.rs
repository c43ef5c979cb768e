//! The rows after `INSERT ... VALUES`.
//!
//! A dump lists millions of constants. As expressions they would take ten times their text, so they
//! are kept in a column for each of their types.

use std::collections::HashMap;

use reckon_error::Result;
use reckon_expr::Expr;
use reckon_types::{Column, ColumnBuilder, DataType, Value};

/// Fewer values than this are not worth any columns.
const PLAIN_VALUES: usize = 256;

#[derive(Default)]
pub struct ListedRows {
    /// Row after row.
    cells: Vec<Cell>,
    rows: usize,
    exprs: Vec<Expr>,
    constants: Vec<(DataType, Column)>,
}

#[derive(Clone, Copy)]
enum Cell {
    Default,
    Expr(u32),
    Constant { column: u32, row: u32 },
}

pub enum ListedValue<'a> {
    Default,
    /// It may read the row's columns, as filled so far.
    Expr(&'a Expr),
    Constant(Value, &'a DataType),
}

impl ListedRows {
    /// Takes the values of so many rows of one length. `None` is `DEFAULT`.
    pub(crate) fn new(
        rows: usize,
        values: impl Iterator<Item = Result<Option<Expr>>>,
    ) -> Result<Self> {
        let mut list = Self { rows, ..Self::default() };
        let mut positions = HashMap::new();
        let mut builders = Vec::new();
        for expr in values {
            let Some(expr) = expr? else {
                list.cells.push(Cell::Default);
                continue;
            };
            let cell = match expr.as_constant().filter(|_| list.cells.len() >= PLAIN_VALUES) {
                Some(value) => {
                    let column = *positions.entry(expr.data_type.clone()).or_insert_with(|| {
                        builders
                            .push((expr.data_type.clone(), ColumnBuilder::new(&expr.data_type, 0)));
                        builders.len() as u32 - 1
                    });
                    let builder = &mut builders[column as usize].1;
                    builder.push(value);
                    Cell::Constant { column, row: builder.len() as u32 - 1 }
                }
                None => {
                    list.exprs.push(expr);
                    Cell::Expr(list.exprs.len() as u32 - 1)
                }
            };
            list.cells.push(cell);
        }
        list.constants = builders.into_iter().map(|(of, cells)| (of, cells.finish())).collect();
        Ok(list)
    }

    pub fn count(&self) -> usize {
        self.rows
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = ListedValue<'_>> {
        let width = self.cells.len() / self.rows;
        self.cells[row * width..][..width].iter().map(|cell| match *cell {
            Cell::Default => ListedValue::Default,
            Cell::Expr(position) => ListedValue::Expr(&self.exprs[position as usize]),
            Cell::Constant { column, row } => {
                let (data_type, values) = &self.constants[column as usize];
                ListedValue::Constant(values.value(row as usize), data_type)
            }
        })
    }
}
