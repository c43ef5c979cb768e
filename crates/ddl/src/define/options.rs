//! Engines, character sets and comments.

use reckon_catalog::{Table, resolve_collation};
use reckon_error::{Error, Result, unsupported};
use reckon_sql::ast::{Encoding, TableOptions};
use reckon_types::{Charset, Collation};

use crate::{Ddl, errors};

/// The engine whose behaviour every table has.
pub(crate) const ENGINE: &str = "InnoDB";
const OTHER_ENGINES: &str =
    "ARCHIVE BLACKHOLE CSV FEDERATED HEAP MEMORY MERGE MRG_MYISAM MYISAM NDB NDBCLUSTER";
const MAX_TABLE_COMMENT_CHARS: usize = 2048;

impl Ddl<'_> {
    /// All but AUTO_INCREMENT, which is not part of the definition.
    pub(crate) fn apply_options(&self, table: &mut Table, options: &TableOptions) -> Result<()> {
        options.engine.as_deref().map_or(Ok(()), check_engine)?;
        table.collation = self.collation(&options.encoding)?.unwrap_or(table.collation);
        if let Some(comment) = &options.comment {
            table.comment = self.comment(comment, MAX_TABLE_COMMENT_CHARS, |most| {
                errors::table_comment_too_long(&table.name, most)
            })?;
        }
        Ok(())
    }

    /// `None` if neither a character set nor a collation is named.
    pub(crate) fn collation(&self, encoding: &Encoding) -> Result<Option<Collation>> {
        let (charset, name) = (encoding.charset.as_deref(), encoding.collation.as_deref());
        let collation = resolve_collation(charset, name)?;
        match charset {
            Some("utf8") => self.cx.warn(errors::utf8_is_an_alias()),
            Some("utf8mb3") => self.cx.warn(errors::deprecated("utf8mb3", "utf8mb4")),
            _ => {}
        }
        if let Some(named) = name.and(collation).filter(|it| it.charset() == Charset::Utf8mb3) {
            self.cx.warn(errors::deprecated_collation(named));
        }
        Ok(collation)
    }

    /// Outside strict mode, a comment that is too long is cut.
    pub(super) fn comment(
        &self,
        text: &str,
        max_chars: usize,
        too_long: impl FnOnce(usize) -> Error,
    ) -> Result<String> {
        let Some((end, _)) = text.char_indices().nth(max_chars) else { return Ok(text.into()) };
        self.raise(too_long(max_chars))?;
        Ok(text[..end].into())
    }
}

fn check_engine(name: &str) -> Result<()> {
    if name.eq_ignore_ascii_case(ENGINE) {
        Ok(())
    } else if OTHER_ENGINES.split(' ').any(|other| other.eq_ignore_ascii_case(name)) {
        Err(unsupported(format_args!("ENGINE={name}")))
    } else {
        Err(errors::unknown_engine(name))
    }
}
