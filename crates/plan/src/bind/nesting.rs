//! Bounds on how far common tables and views may expand a statement.

use reckon_error::{Result, unsupported};

use crate::errors;

/// As for the text. Common tables and views can nest queries without nesting it.
const MAX_QUERY_DEPTH: usize = 300;
/// One that cannot be shared is bound again for each use, so a chain could double with every link.
const MAX_COMMON_TABLES: usize = 1024;

#[derive(Default)]
pub(super) struct Nesting {
    /// How many queries lie around the one being bound.
    depth: usize,
    deepest: usize,
    /// How many times one has been bound.
    common_tables: usize,
}

impl Nesting {
    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    pub(super) fn enter(&mut self) -> Result<()> {
        self.reach(1)?;
        self.depth += 1;
        Ok(())
    }

    pub(super) fn leave(&mut self) {
        self.depth -= 1;
    }

    pub(super) fn count_common_table(&mut self) -> Result<()> {
        self.common_tables += 1;
        if self.common_tables > MAX_COMMON_TABLES {
            let what = format!("more than {MAX_COMMON_TABLES} common table expressions");
            return Err(unsupported(what));
        }
        Ok(())
    }

    /// Notes that queries nest `height` further from here.
    pub(super) fn reach(&mut self, height: usize) -> Result<()> {
        self.deepest = self.deepest.max(self.depth + height);
        if self.deepest > MAX_QUERY_DEPTH { Err(errors::nested_too_deeply()) } else { Ok(()) }
    }

    /// Returns the mark for [`Self::height_since`].
    pub(super) fn start_measuring(&mut self) -> usize {
        std::mem::replace(&mut self.deepest, self.depth)
    }

    pub(super) fn height_since(&mut self, mark: usize) -> usize {
        let height = self.deepest - self.depth;
        self.deepest = self.deepest.max(mark);
        height
    }
}
