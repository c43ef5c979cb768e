//! Types, as a column or a cast names them.

/// The type of a column or of a cast, with synonyms resolved and sizes unchecked.
///
/// `BOOL` is `TINYINT(1)`. In a cast, `SIGNED` and `UNSIGNED` are `BigInt`, `BINARY e` is `Binary`
/// and `CONVERT(e USING c)` is `Char`, the last two with no length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeName {
    pub kind: TypeKind,
    /// The first number in parentheses: length, precision, display width or fractional digits.
    pub length: Option<u64>,
    pub scale: Option<u64>,
    /// Also set by `ZEROFILL`.
    pub unsigned: bool,
    pub zerofill: bool,
    pub encoding: Encoding,
    /// The attribute `BINARY`, which asks for the character set's binary collation.
    pub binary_collation: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeKind {
    TinyInt,
    SmallInt,
    MediumInt,
    Int,
    BigInt,
    Decimal,
    /// `FLOAT(p)` arrives as `Float` or `Double` with no length.
    Float,
    Double,
    Bit,
    Char,
    VarChar,
    Binary,
    VarBinary,
    TinyText,
    Text,
    MediumText,
    LongText,
    TinyBlob,
    Blob,
    MediumBlob,
    LongBlob,
    Date,
    Time,
    DateTime,
    Timestamp,
    Year,
    Json,
    Enum(Vec<Vec<u8>>),
    Set(Vec<Vec<u8>>),
}

/// `CHARACTER SET` and `COLLATE`, in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    pub charset: Option<String>,
    pub collation: Option<String>,
}

impl TypeName {
    pub fn new(kind: TypeKind) -> Self {
        Self {
            kind,
            length: None,
            scale: None,
            unsigned: false,
            zerofill: false,
            encoding: Encoding::default(),
            binary_collation: false,
        }
    }
}
