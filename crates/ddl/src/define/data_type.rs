//! A column's type.

use reckon_catalog::{Column, Spelling, Table};
use reckon_error::{Error, Level, Result, sql_errors};
use reckon_expr::Context;
use reckon_sql::ast::{Encoding, TypeKind, TypeName};
use reckon_types::{BlobSize, Collation, DataType, Decimal, IntSize, NumberFormat, StringKind};

use super::options::named_collation;
use crate::{Ddl, errors};

const MAX_BITS: u64 = 64;
const MAX_CHAR_LENGTH: u64 = 255;
const MAX_VARCHAR_BYTES: u64 = 65_535;
const MAX_FSP: u8 = 6;
const DEFAULT_PRECISION: u8 = 10;

sql_errors! {
    width_deprecated() = 1681, "HY000", "Integer display width is deprecated and will be removed in a future release.";
    zerofill_deprecated() = 1681, "HY000", "The ZEROFILL attribute is deprecated and will be removed in a future release. Use the LPAD function to zero-pad numbers, or store the formatted numbers in a CHAR column.";
    float_digits_deprecated() = 1681, "HY000", "Specifying number of digits for floating point data types is deprecated and will be removed in a future release.";
    unsigned_deprecated() = 1681, "HY000", "UNSIGNED for decimal and floating point data types is deprecated and support for it will be removed in a future release.";
    invalid_year_width() = 1818, "HY000", "Invalid display width. Use YEAR instead.";
    invalid_size(column) = 3013, "HY000", "Invalid size for column '{column}'.";
}

/// Reads types as they are written. Its warnings go to the context.
pub struct TypeReader<'a> {
    pub cx: &'a Context,
}

impl TypeReader<'_> {
    /// Text takes the collation `inherited` unless it names its own.
    pub fn formatted_type(
        &self,
        column: &str,
        name: &TypeName,
        inherited: Collation,
    ) -> Result<(DataType, NumberFormat)> {
        let data_type = self.data_type(column, name, inherited)?;
        self.number_format(column, name, &data_type).map(|format| (data_type, format))
    }

    pub(crate) fn data_type(
        &self,
        column: &str,
        name: &TypeName,
        inherited: Collation,
    ) -> Result<DataType> {
        use TypeKind::*;
        let collation = match name.kind {
            Binary | VarBinary | TinyBlob | Blob | MediumBlob | LongBlob => Collation::Binary,
            _ => self.column_collation(name, inherited)?,
        };
        let integer = |size| Ok(DataType::Int { size, unsigned: name.unsigned });
        let fsp = || precision(column, name.length.unwrap_or(0), MAX_FSP);
        match name.kind {
            TinyInt => integer(IntSize::Tiny),
            SmallInt => integer(IntSize::Small),
            MediumInt => integer(IntSize::Medium),
            Int => integer(IntSize::Int),
            BigInt => integer(IntSize::Big),
            Decimal => decimal(column, name),
            Float => Ok(DataType::Float),
            Double => Ok(DataType::Double),
            Char | Binary => match name.length.unwrap_or(1) {
                length @ ..=MAX_CHAR_LENGTH => Ok(DataType::String {
                    kind: StringKind::Char,
                    length: length as u32,
                    collation,
                }),
                _ => Err(errors::column_too_long(column, MAX_CHAR_LENGTH)),
            },
            VarChar | VarBinary => self.varchar(column, name.length.unwrap_or(1), collation),
            TinyText | TinyBlob => Ok(DataType::text(BlobSize::Tiny, collation)),
            Text | Blob => match name.length {
                Some(length) => text_holding(column, length, collation),
                None => Ok(DataType::text(BlobSize::Regular, collation)),
            },
            MediumText | MediumBlob => Ok(DataType::text(BlobSize::Medium, collation)),
            LongText | LongBlob => Ok(DataType::text(BlobSize::Long, collation)),
            Date => Ok(DataType::Date),
            Time => Ok(DataType::Time { fsp: fsp()? }),
            DateTime => Ok(DataType::DateTime { fsp: fsp()? }),
            Timestamp => Ok(DataType::Timestamp { fsp: fsp()? }),
            Bit => match name.length.unwrap_or(1) {
                0 => Err(invalid_size(column)),
                width @ ..=MAX_BITS => Ok(DataType::Bit { width: width as u8 }),
                _ => Err(errors::width_too_big(column, MAX_BITS)),
            },
            Year => match name.length {
                None => Ok(DataType::Year),
                Some(4) => {
                    self.cx.warn(errors::deprecated("YEAR(4)", "YEAR"));
                    Ok(DataType::Year)
                }
                Some(_) => Err(invalid_year_width()),
            },
            Json => Ok(DataType::Json),
            Enum(ref members) | Set(ref members) => {
                self.enum_or_set(column, &name.kind, members, collation)
            }
        }
    }

    fn column_collation(&self, name: &TypeName, inherited: Collation) -> Result<Collation> {
        let collation = named_collation(&name.encoding, self.cx)?.unwrap_or(inherited);
        if !name.binary_collation {
            return Ok(collation);
        }
        let instead = "a CHARACTER SET clause with _bin collation";
        self.cx.warn(errors::deprecated("BINARY as attribute of a type", instead));
        Ok(collation.charset().binary_collation())
    }

    pub(super) fn number_format(
        &self,
        column: &str,
        name: &TypeName,
        data_type: &DataType,
    ) -> Result<NumberFormat> {
        let is_integer = matches!(data_type, DataType::Int { .. });
        let is_float = matches!(data_type, DataType::Float | DataType::Double);
        if !is_integer && !is_float && name.kind != TypeKind::Decimal {
            return Ok(NumberFormat::default());
        }
        let width = name.length.filter(|_| is_integer || is_float).map(u8::try_from).transpose();
        let width = width.map_err(|_| errors::width_too_big(column, u8::MAX))?;
        let decimals = name.scale.filter(|_| is_float).map(|scale| checked_scale(column, scale));
        let decimals = decimals.transpose()?;
        if decimals > width {
            return Err(errors::scale_above_precision(column));
        }
        if is_float && width == Some(0) {
            return Err(errors::width_too_big(column, u8::MAX));
        }
        let unsigned = name.unsigned && !is_integer;
        let zerofill = name.zerofill;
        let format =
            NumberFormat { width: width.filter(|width| *width > 0), decimals, unsigned, zerofill };
        // The tree does not tell `TINYINT(1)` from `BOOL`, which draws no warning.
        let deprecations = [
            (zerofill, zerofill_deprecated as fn() -> Error),
            (is_integer && width.is_some() && !is_boolean(data_type, format), width_deprecated),
            (decimals.is_some(), float_digits_deprecated),
            (unsigned && !zerofill, unsigned_deprecated),
        ];
        for (_, warning) in deprecations.into_iter().filter(|(applies, _)| *applies) {
            self.cx.warn(warning());
        }
        Ok(format)
    }

    /// Outside strict mode, one that is too long becomes TEXT.
    fn varchar(&self, column: &str, length: u64, collation: Collation) -> Result<DataType> {
        let most = MAX_VARCHAR_BYTES / u64::from(collation.charset().max_bytes_per_char());
        if length <= most {
            let length = length as u32;
            return Ok(DataType::String { kind: StringKind::VarChar, length, collation });
        }
        if self.cx.sql_mode.is_strict() {
            return Err(errors::column_too_long(column, most));
        }
        self.cx.warnings.push(
            Level::Note,
            match collation {
                Collation::Binary => errors::converted_column(column, "VARBINARY", "BLOB"),
                _ => errors::converted_column(column, "VARCHAR", "TEXT"),
            },
        );
        text_holding(column, length, collation)
    }
}

impl Ddl<'_> {
    /// CONVERT TO CHARACTER SET. Every column keeps room for as many characters as it had.
    pub(crate) fn convert_text(&self, table: &mut Table, encoding: &Encoding) -> Result<()> {
        let default = || Ok(self.catalog.schema().require_database(&table.database)?.collation);
        table.collation = self.collation(encoding)?.map_or_else(default, Ok::<_, Error>)?;
        for Column { name, data_type, .. } in &mut table.columns {
            let bytes_per_char = u64::from(data_type.collation().charset().max_bytes_per_char());
            match data_type {
                DataType::String { collation: Collation::Binary, .. } => {}
                DataType::String { kind: StringKind::VarChar, length, .. } => {
                    *data_type = TypeReader { cx: self.cx }.varchar(
                        name,
                        (*length).into(),
                        table.collation,
                    )?;
                }
                DataType::String { kind: StringKind::Text(_), length, .. } => {
                    *data_type =
                        text_holding(name, u64::from(*length) / bytes_per_char, table.collation)?;
                }
                DataType::String { collation, .. }
                | DataType::Enum { collation, .. }
                | DataType::Set { collation, .. } => *collation = table.collation,
                _ => {}
            }
        }
        Ok(())
    }
}

/// `BOOL` or `TINYINT(1)`, which drivers read as a truth value.
pub(crate) fn is_boolean(data_type: &DataType, format: NumberFormat) -> bool {
    *data_type == DataType::Int { size: IntSize::Tiny, unsigned: false } && format.width == Some(1)
}

pub(super) fn spelling(name: &TypeName) -> Spelling {
    if name.binary_collation || name.encoding != Encoding::default() {
        Spelling::WithCollation
    } else {
        Spelling::Plain
    }
}

fn text_holding(column: &str, chars: u64, collation: Collation) -> Result<DataType> {
    if chars > u32::MAX.into() {
        return Err(errors::width_too_big(column, u32::MAX));
    }
    let bytes = chars * u64::from(collation.charset().max_bytes_per_char());
    Ok(DataType::text(BlobSize::holding(bytes), collation))
}

fn decimal(column: &str, name: &TypeName) -> Result<DataType> {
    let scale = checked_scale(column, name.scale.unwrap_or(0))?;
    match (precision(column, name.length.unwrap_or(0), Decimal::MAX_PRECISION)?, scale) {
        (0, 0) => Ok(DataType::Decimal { precision: DEFAULT_PRECISION, scale: 0 }),
        (precision, scale) if scale > precision => Err(errors::scale_above_precision(column)),
        (precision, scale) => Ok(DataType::Decimal { precision, scale }),
    }
}

fn checked_scale(column: &str, scale: u64) -> Result<u8> {
    let fitting = u8::try_from(scale).ok().filter(|scale| *scale <= Decimal::MAX_SCALE);
    fitting.ok_or_else(|| errors::scale_too_big(scale, column, Decimal::MAX_SCALE))
}

fn precision(column: &str, digits: u64, most: u8) -> Result<u8> {
    let fitting = u8::try_from(digits).ok().filter(|digits| *digits <= most);
    fitting.ok_or_else(|| errors::precision_too_big(digits, column, most))
}
