//! Window functions, window specifications and frames.

use reckon_error::{Result, unsupported};

use super::Parser;
use crate::ast::{Expr, Frame, FrameBound, FrameOffset, FrameUnits, Function, WindowSpec};
use crate::token::Kind::*;

impl Parser<'_> {
    /// A function that must have OVER.
    pub(super) fn window_call(&mut self) -> Result<Expr> {
        let keyword = self.kind();
        let (least, most) = match keyword {
            FIRST_VALUE | LAST_VALUE | NTILE => (1, 1),
            LAG | LEAD => (1, 3),
            NTH_VALUE => (2, 2),
            _ => (0, 0),
        };
        self.advance();
        let args = self.parenthesized(|p| p.arguments(least, most))?;
        if keyword == NTH_VALUE && self.eat(FROM) {
            if self.at(LAST) {
                return Err(unsupported("FROM LAST"));
            }
            self.expect(FIRST)?;
        }
        if least > 0 && keyword != NTILE {
            if self.eat_phrase(&[IGNORE, NULLS])? {
                return Err(unsupported("IGNORE NULLS"));
            }
            self.eat_phrase(&[RESPECT, NULLS])?;
        }
        self.expect(OVER)?;
        let over = Some(self.over()?);
        Ok(Expr::Function(Box::new(Function { over, ..Function::new(keyword.spelling(), args) })))
    }

    /// What follows OVER.
    pub(super) fn over(&mut self) -> Result<Box<WindowSpec>> {
        if self.at(Open) {
            return self.parenthesized(Self::window_spec).map(Box::new);
        }
        Ok(Box::new(WindowSpec { base: Some(self.name()?), ..WindowSpec::default() }))
    }

    pub(super) fn named_window(&mut self) -> Result<(String, WindowSpec)> {
        let name = self.name()?;
        self.expect(AS)?;
        Ok((name, self.parenthesized(Self::window_spec)?))
    }

    fn window_spec(&mut self) -> Result<WindowSpec> {
        let base = self.optional_name()?;
        let mut partition_by = Vec::new();
        if self.eat_phrase(&[PARTITION, BY])? {
            partition_by = self.list(|p| Ok(p.order_item()?.expr))?;
        }
        Ok(WindowSpec { base, partition_by, order_by: self.order_by()?, frame: self.frame()? })
    }

    fn frame(&mut self) -> Result<Option<Frame>> {
        if self.at(GROUPS) {
            return Err(unsupported("GROUPS"));
        }
        let Some(units) = self.choice(&[(ROWS, FrameUnits::Rows), (RANGE, FrameUnits::Range)])
        else {
            return Ok(None);
        };
        let (start, end) = if self.eat(BETWEEN) {
            let start = self.frame_bound(true)?;
            self.expect(AND)?;
            (start, self.frame_bound(true)?)
        } else {
            (self.frame_bound(false)?, FrameBound::CurrentRow)
        };
        if self.at(EXCLUDE) {
            return Err(unsupported("EXCLUDE"));
        }
        Ok(Some(Frame { units, start, end }))
    }

    fn frame_bound(&mut self, may_follow: bool) -> Result<FrameBound> {
        if self.eat_phrase(&[CURRENT, ROW])? {
            return Ok(FrameBound::CurrentRow);
        }
        let offset = if self.eat(UNBOUNDED) { None } else { Some(self.frame_offset()?) };
        if may_follow && self.eat(FOLLOWING) {
            return Ok(offset.map_or(FrameBound::UnboundedFollowing, FrameBound::Following));
        }
        self.expect(PRECEDING)?;
        Ok(offset.map_or(FrameBound::UnboundedPreceding, FrameBound::Preceding))
    }

    fn frame_offset(&mut self) -> Result<FrameOffset> {
        if self.eat(INTERVAL) {
            return Ok(FrameOffset { amount: self.expr()?, unit: Some(self.unit()?) });
        }
        match self.kind() {
            Integer | Fraction | Scientific | Question => {
                Ok(FrameOffset { amount: self.operand()?, unit: None })
            }
            _ => Err(self.unexpected()),
        }
    }
}
