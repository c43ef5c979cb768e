//! A column's type.

use reckon_catalog::Spelling;
use reckon_error::{Result, unsupported};
use reckon_sql::ast::{Encoding, TypeKind, TypeName};
use reckon_types::{BlobSize, Collation, DataType, Decimal, IntSize, StringKind};

use crate::{Ddl, errors};

const MAX_DISPLAY_WIDTH: u64 = 255;
const MAX_CHAR_LENGTH: u64 = 255;
const MAX_VARCHAR_BYTES: u64 = 65_535;
const MAX_FSP: u8 = 6;
const DEFAULT_PRECISION: u8 = 10;

impl Ddl<'_> {
    /// Text takes the collation `inherited` unless it names its own.
    pub(super) fn data_type(
        &self,
        column: &str,
        name: &TypeName,
        inherited: Collation,
    ) -> Result<DataType> {
        use TypeKind::*;
        if name.zerofill {
            return Err(unsupported("ZEROFILL"));
        }
        let collation = match name.kind {
            Binary | VarBinary | TinyBlob | Blob | MediumBlob | LongBlob => Collation::Binary,
            _ => self.column_collation(name, inherited)?,
        };
        let integer = |size| self.integer(column, name, size);
        let fsp = || precision(column, name.length.unwrap_or(0), MAX_FSP);
        match name.kind {
            TinyInt => integer(IntSize::Tiny),
            SmallInt => integer(IntSize::Small),
            MediumInt => integer(IntSize::Medium),
            Int => integer(IntSize::Int),
            BigInt => integer(IntSize::Big),
            Decimal | Float | Double if name.unsigned => {
                Err(unsupported("UNSIGNED on DECIMAL, FLOAT and DOUBLE"))
            }
            Float | Double if name.length.is_some() => {
                Err(unsupported("FLOAT(M,D) and DOUBLE(M,D)"))
            }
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
            Bit => Err(unsupported("BIT columns")),
            Year => Err(unsupported("YEAR columns")),
            Json => Err(unsupported("JSON columns")),
            Enum(_) => Err(unsupported("ENUM columns")),
            Set(_) => Err(unsupported("SET columns")),
        }
    }

    fn column_collation(&self, name: &TypeName, inherited: Collation) -> Result<Collation> {
        let collation = self.collation(&name.encoding)?.unwrap_or(inherited);
        if !name.binary_collation {
            return Ok(collation);
        }
        let instead = "a CHARACTER SET clause with _bin collation";
        self.cx.warn(errors::deprecated("BINARY as attribute of a type", instead));
        Ok(collation.charset().binary_collation())
    }

    fn integer(&self, column: &str, name: &TypeName, size: IntSize) -> Result<DataType> {
        match name.length {
            // The tree does not tell `TINYINT(1)` from `BOOL`, which draws no warning.
            _ if spelling(name) == Spelling::Boolean => {}
            Some(..=MAX_DISPLAY_WIDTH) => self.cx.warn(errors::display_width_deprecated()),
            Some(_) => return Err(errors::width_too_big(column, MAX_DISPLAY_WIDTH)),
            None => {}
        }
        Ok(DataType::Int { size, unsigned: name.unsigned })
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
        self.note(match collation {
            Collation::Binary => errors::converted_column(column, "VARBINARY", "BLOB"),
            _ => errors::converted_column(column, "VARCHAR", "TEXT"),
        });
        text_holding(column, length, collation)
    }
}

pub(super) fn spelling(name: &TypeName) -> Spelling {
    if name.kind == TypeKind::TinyInt && name.length == Some(1) && !name.unsigned {
        Spelling::Boolean
    } else if name.binary_collation || name.encoding != Encoding::default() {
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
    let scale = name.scale.unwrap_or(0);
    if scale > Decimal::MAX_SCALE.into() {
        return Err(errors::scale_too_big(scale, column, Decimal::MAX_SCALE));
    }
    match (precision(column, name.length.unwrap_or(0), Decimal::MAX_PRECISION)?, scale as u8) {
        (0, 0) => Ok(DataType::Decimal { precision: DEFAULT_PRECISION, scale: 0 }),
        (precision, scale) if scale > precision => Err(errors::scale_above_precision(column)),
        (precision, scale) => Ok(DataType::Decimal { precision, scale }),
    }
}

fn precision(column: &str, digits: u64, most: u8) -> Result<u8> {
    let fitting = u8::try_from(digits).ok().filter(|digits| *digits <= most);
    fitting.ok_or_else(|| errors::precision_too_big(digits, column, most))
}
