/// The parts of `sql_mode` that change how text is read. The default is MySQL's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// `"x"` is an identifier.
    pub ansi_quotes: bool,
    /// A backslash in a string is an ordinary character.
    pub no_backslash_escapes: bool,
    /// `||` is `CONCAT`.
    pub pipes_as_concat: bool,
    /// `NOT` binds as tightly as `!`.
    pub high_not_precedence: bool,
    /// `COUNT (a)` is `COUNT(a)`, which makes such function names reserved.
    pub ignore_space: bool,
    /// The type `REAL` is `FLOAT`, and not `DOUBLE`.
    pub real_as_float: bool,
}
