//! A batch as bytes. It is for spill files and other nodes, and is never stored.

use arrow_buffer::i256;
use reckon_error::{Result, internal};

use crate::{Batch, Class, Column, ColumnBuilder, Decimal};

const CLASSES: [Class; 8] = [
    Class::Null,
    Class::Int,
    Class::UInt,
    Class::Double,
    Class::Decimal,
    Class::Bytes,
    Class::DateTime,
    Class::Time,
];

pub fn encode_batch(batch: &Batch, out: &mut Vec<u8>) {
    out.extend((batch.len() as u32).to_le_bytes());
    out.extend((batch.columns().len() as u32).to_le_bytes());
    for column in batch.columns() {
        let class = CLASSES.iter().position(|class| *class == column.class());
        let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
        out.extend([class.expect("every class is listed") as u8, nulls.is_some().into()]);
        for row in 0..batch.len() {
            let is_null = nulls.as_ref().map(|nulls| nulls.is_null(row));
            out.extend(is_null.map(u8::from));
            if is_null != Some(true) {
                encode_cell(column, row, out);
            }
        }
    }
}

#[inline]
fn encode_cell(column: &Column, row: usize, out: &mut Vec<u8>) {
    match column {
        Column::Null(_) => {}
        Column::Int(array) | Column::DateTime(array) | Column::Time(array) => {
            out.extend(array.value(row).to_le_bytes())
        }
        Column::UInt(array) => out.extend(array.value(row).to_le_bytes()),
        Column::Double(array) => out.extend(array.value(row).to_le_bytes()),
        Column::Decimal(array) => {
            let decimal = array.value(row);
            let narrow = decimal.mantissa().to_i128().and_then(|wide| i64::try_from(wide).ok());
            out.extend([decimal.scale(), narrow.is_some().into()]);
            match narrow {
                Some(mantissa) => out.extend(mantissa.to_le_bytes()),
                None => out.extend(decimal.mantissa().to_le_bytes()),
            }
        }
        Column::Bytes(array) => {
            out.extend((array.value(row).len() as u32).to_le_bytes());
            out.extend_from_slice(array.value(row));
        }
    }
}

pub fn decode_batch(bytes: &[u8]) -> Result<Batch> {
    Reader(bytes).batch().ok_or_else(|| internal("a batch does not decode"))
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn batch(&mut self) -> Option<Batch> {
        let rows = self.length()?;
        let columns = self.length()?;
        let columns = (0..columns).map(|_| self.column(rows)).collect::<Option<_>>()?;
        Some(Batch::new(columns, rows))
    }

    fn column(&mut self, rows: usize) -> Option<Column> {
        let [class, has_nulls] = self.array()?;
        let class = *CLASSES.get(usize::from(class))?;
        let mut builder = ColumnBuilder::of_class(class, rows);
        for _ in 0..rows {
            if has_nulls == 1 && self.array()? == [1] {
                builder.push_null();
                continue;
            }
            match class {
                Class::Double => builder.push_double(f64::from_le_bytes(self.array()?)),
                Class::Decimal => builder.push_decimal(self.decimal()?),
                Class::Bytes => {
                    let length = self.length()?;
                    builder.push_bytes(self.0.split_off(..length)?);
                }
                _ => builder.push_int(i64::from_le_bytes(self.array()?)),
            }
        }
        Some(builder.finish())
    }

    fn decimal(&mut self) -> Option<Decimal> {
        let [scale, is_narrow] = self.array()?;
        let mantissa = match is_narrow {
            1 => i64::from_le_bytes(self.array()?).into(),
            _ => i256::from_le_bytes(self.array()?),
        };
        Some(Decimal::new(mantissa, scale))
    }

    fn length(&mut self) -> Option<usize> {
        self.array().map(|bytes| u32::from_le_bytes(bytes) as usize)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }
}
