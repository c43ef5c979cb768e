//! The right side of a hash join. With no keys every row is a partner, which is a cross join.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashTable};
use reckon_error::{Result, unsupported};
use reckon_expr::{CompareOp, Context, Expr, ExprKind};
use reckon_types::{Batch, Class, Column, DataType, StringKind, key};

use super::Partners;
use crate::Operator;

const END_OF_CHAIN: u32 = u32::MAX;

/// The two sides of an `=`, which are equal exactly when their keys are.
#[derive(Clone)]
pub struct JoinKey {
    pub left: Expr,
    pub right: Expr,
    /// Carries the collation that the sides are compared under.
    data_type: DataType,
}

impl JoinKey {
    pub fn of(equality: &Expr) -> Option<Self> {
        let ExprKind::Compare { op: CompareOp::Eq, collation, left, right } = &equality.kind else {
            return None;
        };
        let (left, right) = (Expr::clone(left), Expr::clone(right));
        Some(match (left.data_type.class(), right.data_type.class()) {
            (Class::Int, Class::UInt) | (Class::UInt, Class::Int) => {
                let data_type = DataType::Decimal { precision: 20, scale: 0 };
                Self {
                    left: Expr::convert(left, &data_type),
                    right: Expr::convert(right, &data_type),
                    data_type,
                }
            }
            _ => Self {
                left,
                right,
                data_type: DataType::String {
                    kind: StringKind::VarChar,
                    length: 0,
                    collation: *collation,
                },
            },
        })
    }

    pub fn swapped(self) -> Self {
        Self { left: self.right, right: self.left, ..self }
    }

    /// Appends the key of a value of either side. Returns false for NULL, which equals nothing.
    pub fn write(&self, column: &Column, row: usize, out: &mut Vec<u8>) -> bool {
        key::write_cell(column, row, &self.data_type, false, out);
        !column.is_null(row)
    }
}

/// Reads all of its input when the first left row arrives.
pub struct HashedRows {
    input: Option<Box<dyn Operator>>,
    keys: Arc<[JoinKey]>,
    rows: Batch,
    /// Each distinct key once, end to end.
    key_bytes: Vec<u8>,
    chains: HashTable<Chain>,
    hasher: DefaultHashBuilder,
    /// For each row, the next one with the same key.
    next_in_chain: Vec<u32>,
    /// For each left row, its next partner.
    cursors: Vec<u32>,
    left_row: usize,
}

struct Chain {
    key: std::ops::Range<usize>,
    first: u32,
    last: u32,
}

impl HashedRows {
    pub fn new(input: Box<dyn Operator>, keys: Arc<[JoinKey]>) -> Self {
        Self {
            input: Some(input),
            keys,
            rows: Batch::new(Vec::new(), 0),
            key_bytes: Vec::new(),
            chains: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            next_in_chain: Vec::new(),
            cursors: Vec::new(),
            left_row: 0,
        }
    }

    fn read(&mut self, mut input: Box<dyn Operator>, cx: &Context) -> Result<()> {
        let (mut batches, keys) = (Vec::new(), self.keys.clone());
        while let Some(batch) = input.next(cx)? {
            if self.next_in_chain.len() + batch.len() >= END_OF_CHAIN as usize {
                return Err(unsupported("2^32 rows on the build side of a join"));
            }
            for_each_key(&keys, |key| &key.right, &batch, cx, |key| self.add(key))?;
            batches.push(batch);
        }
        if !batches.is_empty() {
            self.rows = Batch::concat(&batches);
        }
        Ok(())
    }

    fn add(&mut self, key: Option<&[u8]>) {
        let row = self.next_in_chain.len() as u32;
        self.next_in_chain.push(END_OF_CHAIN);
        let Some(key) = key else { return };
        let Self { chains, hasher, key_bytes, next_in_chain, .. } = self;
        let hash = hasher.hash_one(key);
        if let Some(chain) = chains.find_mut(hash, |chain| key_bytes[chain.key.clone()] == *key) {
            next_in_chain[std::mem::replace(&mut chain.last, row) as usize] = row;
            return;
        }
        let chain =
            Chain { key: key_bytes.len()..key_bytes.len() + key.len(), first: row, last: row };
        key_bytes.extend_from_slice(key);
        chains.insert_unique(hash, chain, |chain| hasher.hash_one(&key_bytes[chain.key.clone()]));
    }
}

impl Partners for HashedRows {
    fn start(&mut self, left: &Batch, cx: &Context) -> Result<()> {
        if let Some(input) = self.input.take() {
            self.read(input, cx)?;
        }
        let Self { chains, hasher, key_bytes, cursors, .. } = self;
        cursors.clear();
        self.left_row = 0;
        for_each_key(
            &self.keys,
            |key| &key.left,
            left,
            cx,
            |key| {
                let chain = key.and_then(|key| {
                    chains.find(hasher.hash_one(key), |chain| key_bytes[chain.key.clone()] == *key)
                });
                cursors.push(chain.map_or(END_OF_CHAIN, |chain| chain.first));
            },
        )
    }

    fn next_pairs(&mut self, _: &Batch, cx: &Context) -> Result<Option<(Vec<u32>, Batch)>> {
        let (mut left_rows, mut right_rows) = (Vec::new(), Vec::new());
        while left_rows.len() < cx.batch_rows
            && let Some(cursor) = self.cursors.get_mut(self.left_row)
        {
            if *cursor == END_OF_CHAIN {
                self.left_row += 1;
            } else {
                left_rows.push(self.left_row as u32);
                right_rows.push(std::mem::replace(cursor, self.next_in_chain[*cursor as usize]));
            }
        }
        Ok((!left_rows.is_empty()).then(|| (left_rows, self.rows.take(&right_rows))))
    }

    fn held_bytes(&self) -> usize {
        let links = self.next_in_chain.capacity() * size_of::<u32>();
        self.rows.heap_bytes() + self.key_bytes.capacity() + self.chains.allocation_size() + links
    }
}

/// Visits each row's key, or `None` where a part of it is NULL.
fn for_each_key(
    keys: &[JoinKey],
    side: fn(&JoinKey) -> &Expr,
    batch: &Batch,
    cx: &Context,
    mut visit: impl FnMut(Option<&[u8]>),
) -> Result<()> {
    let columns = keys.iter().map(|key| side(key).eval(batch, cx)).collect::<Result<Vec<_>>>()?;
    let mut bytes = Vec::new();
    for row in 0..batch.len() {
        bytes.clear();
        let present =
            keys.iter().zip(&columns).all(|(key, column)| key.write(column, row, &mut bytes));
        visit(present.then_some(&bytes));
    }
    Ok(())
}
