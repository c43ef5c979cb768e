//! Expressions. Parentheses leave no node.

use super::{OrderItem, Query, Scope, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Literal),
    /// `?`, numbered from 0 in the order of the text.
    Parameter(usize),
    Column(Box<ColumnName>),
    /// `@name`, as written.
    UserVariable(String),
    /// `@name := value`
    AssignUserVariable {
        name: String,
        value: Box<Expr>,
    },
    /// `@@[scope.]name`, in lower case.
    SystemVariable {
        scope: Option<Scope>,
        name: String,
    },
    /// Two or more terms.
    And(Vec<Expr>),
    /// Two or more terms.
    Or(Vec<Expr>),
    /// Also every negated form: `IS NOT`, `NOT IN`, `NOT BETWEEN`, `NOT LIKE`, `NOT REGEXP`.
    Not(Box<Expr>),
    /// Also `IS UNKNOWN`.
    IsNull(Box<Expr>),
    Compare {
        op: CompareOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Between {
        expr: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    InList {
        expr: Box<Expr>,
        list: Vec<Expr>,
    },
    InSubquery {
        expr: Box<Expr>,
        query: Box<Query>,
    },
    /// `left op ALL (query)`, or `ANY` and `SOME` when `all` is false.
    Quantified {
        op: CompareOp,
        all: bool,
        left: Box<Expr>,
        query: Box<Query>,
    },
    Exists(Box<Query>),
    Subquery(Box<Query>),
    /// `(a, b)` or `ROW(a, b)`
    Row(Vec<Expr>),
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    /// `CAST(e AS t)`, `CONVERT(e, t)`, `CONVERT(e USING charset)` and `BINARY e`.
    Cast {
        expr: Box<Expr>,
        target: Box<TypeName>,
    },
    /// The collation is in lower case.
    Collate {
        expr: Box<Expr>,
        collation: String,
    },
    Function(Box<Function>),
    /// Bare `DEFAULT`: only as a whole value of INSERT, UPDATE or SET.
    Default,
    /// `DEFAULT(column)`
    DefaultOf(Box<ColumnName>),
    /// `VALUES(column)`, for ON DUPLICATE KEY UPDATE.
    InsertedValue(Box<ColumnName>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    /// Never negative: `-1` is the function `-` of 1.
    Integer(u64),
    /// The text of a number with a point, or of an integer beyond 64 bits.
    Decimal(String),
    /// A number with an exponent. Finite.
    Float(f64),
    /// Unescaped bytes in the client's character set, or in the introducer's (`_latin1'a'`,
    /// `_binary x'00'`, `N'a'`), which is named in lower case without its underscore.
    String {
        bytes: Vec<u8>,
        introducer: Option<&'static str>,
    },
    /// `x'4a'` or `0x4a`, decoded.
    Hex(Vec<u8>),
    /// `b'101'` or `0b101`, decoded and padded on the left to whole bytes.
    Bit(Vec<u8>),
    /// `DATE '2020-01-01'` and the like. The text is not checked.
    Temporal {
        kind: TemporalKind,
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemporalKind {
    Date,
    Time,
    Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ColumnName {
    pub schema: Option<String>,
    pub table: Option<String>,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    NullSafeEq,
}

/// A scalar, aggregate or window call, or an operator. Special syntax becomes plain arguments,
/// with units and the like as string literals in upper case:
///
/// | Written | Call |
/// |---|---|
/// | `+ - * / DIV % & \| ^ ~ << >> XOR` | by that symbol; `MOD` is `%`; `-` may have one argument; `+a` is `a` |
/// | `a IS TRUE`, `a IS FALSE` | `IS TRUE(a)`, `IS FALSE(a)` |
/// | `a LIKE b [ESCAPE c]` | `LIKE(a, b [, c])` |
/// | `a REGEXP b`, `a SOUNDS LIKE b` | `REGEXP_LIKE(a, b)`, `SOUNDEX(a) = SOUNDEX(b)` |
/// | `a MEMBER OF (b)` | `MEMBER OF(a, b)` |
/// | `a->p`, `a->>p` | `JSON_EXTRACT(a, p)`, and `JSON_UNQUOTE` of that |
/// | `JSON_VALUE(a, p RETURNING t ERROR ON EMPTY DEFAULT d ON ERROR)` | `JSON_VALUE(a, p, CAST(NULL AS t), 'ERROR', NULL, 'DEFAULT', d)` |
/// | `CAST(a AT TIME ZONE z AS t)` | `CAST(AT TIME ZONE(a, z) AS t)` |
/// | `a + INTERVAL n DAY`, `ADDDATE(a, n)`, `TIMESTAMPADD(DAY, n, a)` | `DATE_ADD(a, n, 'DAY')`; `DATE_SUB` likewise |
/// | `EXTRACT(YEAR FROM a)`, `TIMESTAMPDIFF(DAY, a, b)`, `GET_FORMAT(DATE, a)` | the word is the first argument |
/// | `TRIM(s)`, `TRIM([side] [x] FROM s)` | `TRIM(s)`, `TRIM(s, x or ' ', side or 'BOTH')` |
/// | `SUBSTRING(s FROM a FOR b)`, `SUBSTR`, `MID` | `SUBSTRING(s, a, b)` |
/// | `POSITION(a IN b)` | `LOCATE(a, b)` |
/// | `CHAR(a USING c)` | `CONVERT(CHAR(a) USING c)` |
/// | `CURRENT_TIMESTAMP`, `LOCALTIME`, `LOCALTIMESTAMP` | `NOW()` |
/// | `CURRENT_DATE`, `CURRENT_TIME` | `CURDATE()`, `CURTIME()` |
/// | `COUNT(*)` | `COUNT()` |
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// In upper case. A stored function's `schema.name` keeps its dot.
    pub name: String,
    pub args: Vec<Expr>,
    pub distinct: bool,
    /// Of `GROUP_CONCAT`.
    pub order_by: Vec<OrderItem>,
    /// Of `GROUP_CONCAT`.
    pub separator: Option<Vec<u8>>,
    pub over: Option<Box<WindowSpec>>,
}

/// `OVER w` is a specification that has only a `base`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WindowSpec {
    pub base: Option<String>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<OrderItem>,
    pub frame: Option<Frame>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub units: FrameUnits,
    pub start: FrameBound,
    pub end: FrameBound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnits {
    Rows,
    Range,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FrameBound {
    UnboundedPreceding,
    Preceding(FrameOffset),
    CurrentRow,
    Following(FrameOffset),
    UnboundedFollowing,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FrameOffset {
    pub amount: Expr,
    /// The unit of `INTERVAL amount unit`, in upper case.
    pub unit: Option<&'static str>,
}

impl Expr {
    /// A call with nothing but arguments.
    pub fn call(name: impl Into<String>, args: Vec<Expr>) -> Self {
        Self::Function(Box::new(Function::new(name, args)))
    }

    /// A string literal with no introducer.
    pub fn string(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Literal(Literal::String { bytes: bytes.into(), introducer: None })
    }
}

impl Function {
    pub fn new(name: impl Into<String>, args: Vec<Expr>) -> Self {
        let name = name.into();
        Self { name, args, distinct: false, order_by: Vec::new(), separator: None, over: None }
    }
}
