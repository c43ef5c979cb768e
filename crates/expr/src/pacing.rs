//! Keeps work on long strings stoppable.
//!
//! A cancellation lasts, and the evaluator looks for one after every call. So a body may simply
//! stop early: what it then returns is never used.

use reckon_error::Result;
use reckon_types::json::{self, Invalid};

use crate::Context;

/// So many items, or bytes, take a few milliseconds at most.
pub(crate) const STRIDE: usize = 1 << 14;

impl Context {
    /// False for good once [`Self::check`] has failed.
    pub(crate) fn should_continue(&self) -> bool {
        self.check().is_ok()
    }

    /// The same items, but they end early once the statement is cancelled.
    pub(crate) fn paced<I: Iterator>(&self, items: I) -> impl Iterator<Item = I::Item> {
        let mut count = 0_usize;
        items.take_while(move |_| {
            count += 1;
            !count.is_multiple_of(STRIDE) || self.should_continue()
        })
    }

    /// As [`Self::paced`], for consecutive pieces of `bytes`.
    pub(crate) fn pieces<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        bytes.chunks(STRIDE).take_while(|piece| piece.len() < STRIDE || self.should_continue())
    }

    pub(crate) fn parse_json(&self, text: &[u8]) -> Result<Result<Vec<u8>, Invalid>> {
        let parsed = json::parse_while(text, &|| self.should_continue());
        self.unless_cancelled(Ok(parsed))
    }

    /// Discards what was worked out if the work may have stopped early.
    #[inline]
    pub(crate) fn unless_cancelled<T>(&self, outcome: Result<T>) -> Result<T> {
        self.ledger.cancelled().map_or(outcome, |interrupt| Err(interrupt.into()))
    }
}
