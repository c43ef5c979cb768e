//! Runs a [`Program`] by backtracking, with a bound on its time and on its stack.

use std::ops::Range;

use reckon_error::Result;

use super::classes::{Set, is_line_break, is_word};
use super::compile::{Anchor, Program, Step};
use crate::{Context, errors};

/// A search may backtrack this often, and [`RETRIES_PER_BYTE`] more for each byte of its text.
const BASE_RETRIES: usize = 1_000_000;
const RETRIES_PER_BYTE: usize = 32;
const MAX_STACK_ENTRIES: usize = 1 << 20;
const STEPS_BETWEEN_CHECKS: u32 = 1 << 14;
const UNSET: usize = usize::MAX;

pub(super) struct Matcher<'a> {
    program: &'a Program,
    text: &'a str,
    cx: &'a Context,
    /// Where the next search starts, unless the text is used up.
    resume_at: Option<usize>,
    /// The ends of the groups, and then the counters and positions of loops.
    slots: Vec<usize>,
    stack: Vec<Undo>,
    retries_left: usize,
    steps: u32,
}

enum Undo {
    /// Try the step `next` at `at`, and then at each earlier character down to `earliest`.
    Retry {
        next: usize,
        at: usize,
        earliest: usize,
    },
    Restore {
        slot: usize,
        value: usize,
    },
}

impl<'a> Matcher<'a> {
    pub(super) fn new(program: &'a Program, text: &'a str, start: usize, cx: &'a Context) -> Self {
        Self {
            program,
            text,
            cx,
            resume_at: Some(start),
            slots: vec![UNSET; program.slots],
            stack: Vec::new(),
            retries_left: BASE_RETRIES + RETRIES_PER_BYTE * text.len(),
            steps: 0,
        }
    }

    pub(super) fn next_match(&mut self) -> Result<Option<Range<usize>>> {
        self.slots.fill(UNSET);
        self.stack.clear();
        while let Some(start) = self.resume_at {
            self.resume_at = self.after(start).map(|c| start + c.len_utf8());
            if let Some(end) = self.run(0, start, None)? {
                self.resume_at = if end > start { Some(end) } else { self.resume_at };
                self.slots[..2].copy_from_slice(&[start, end]);
                return Ok(Some(start..end));
            }
        }
        Ok(None)
    }

    /// Of the last match. Group 0 is all of it.
    pub(super) fn group(&self, group: usize) -> Option<&'a str> {
        self.text.get(*self.slots.get(2 * group)?..self.slots[2 * group + 1])
    }

    fn after(&self, at: usize) -> Option<char> {
        self.text[at..].chars().next()
    }

    fn before(&self, at: usize) -> Option<char> {
        self.text[..at].chars().next_back()
    }

    /// Where the steps from `next` first reach [`Step::Match`], at `end` if one is given.
    ///
    /// It recurses only as deep as the pattern nests look-arounds and atomic groups.
    fn run(&mut self, mut next: usize, mut at: usize, end: Option<usize>) -> Result<Option<usize>> {
        let program = self.program;
        let base = self.stack.len();
        loop {
            self.tick()?;
            let step = &program.steps[next];
            next += 1;
            let reached = match *step {
                Step::Match if end.is_none_or(|end| end == at) => return Ok(Some(at)),
                Step::Match => None,
                Step::Run { ref set, least, most } => self.run_of(set, least, most, next, at)?,
                Step::Anchor(anchor) => self.is_at(anchor, at).then_some(at),
                Step::Either { skip } => Some(self.retry_later(next + skip, at, at)?),
                Step::Skip(skip) => {
                    next += skip;
                    Some(at)
                }
                Step::Mark(slot) => Some(self.set(slot, at).map(|()| at)?),
                Step::Capture { group, start_slot } => {
                    self.set(2 * group, self.slots[start_slot])?;
                    Some(self.set(2 * group + 1, at).map(|()| at)?)
                }
                Step::Again { group, ignores_case } => self.again(group, ignores_case, at)?,
                Step::BeginLoop { count_slot } => {
                    self.set(count_slot, 0)?;
                    Some(self.set(count_slot + 1, UNSET).map(|()| at)?)
                }
                Step::Loop { count_slot, least, most, is_lazy, length } => {
                    let count = self.slots[count_slot];
                    let exit = next + length;
                    // A round that took nothing would go on for ever.
                    if count >= most || (count >= least && self.slots[count_slot + 1] == at) {
                        next = exit;
                    } else if count >= least {
                        self.retry_later(if is_lazy { next } else { exit }, at, at)?;
                        next = if is_lazy { exit } else { next };
                    }
                    Some(at)
                }
                Step::EndRound { count_slot, length } => {
                    next -= length + 1;
                    Some(self.set(count_slot, self.slots[count_slot] + 1).map(|()| at)?)
                }
                Step::Atomic { length } => {
                    next += length;
                    self.once(next - length, at, None)?
                }
                Step::Look { behind_chars, is_negative, length } => {
                    next += length;
                    (self.look(next - length, at, behind_chars)? != is_negative).then_some(at)
                }
            };
            match reached {
                Some(reached) => at = reached,
                None => match self.backtrack(base)? {
                    Some(retry) => (next, at) = retry,
                    None => return Ok(None),
                },
            }
        }
    }

    #[inline]
    fn tick(&mut self) -> Result<()> {
        self.steps = self.steps.wrapping_add(1);
        if self.steps.is_multiple_of(STEPS_BETWEEN_CHECKS) { self.cx.check() } else { Ok(()) }
    }

    fn push(&mut self, undo: Undo) -> Result<()> {
        if self.stack.len() == MAX_STACK_ENTRIES {
            return Err(errors::regexp_stack_overflow());
        }
        self.stack.push(undo);
        Ok(())
    }

    fn retry_later(&mut self, next: usize, at: usize, earliest: usize) -> Result<usize> {
        self.push(Undo::Retry { next, at, earliest }).map(|()| at)
    }

    fn set(&mut self, slot: usize, value: usize) -> Result<()> {
        let value = std::mem::replace(&mut self.slots[slot], value);
        self.push(Undo::Restore { slot, value })
    }

    /// The step and the place to try next, if any is left above `base`.
    fn backtrack(&mut self, base: usize) -> Result<Option<(usize, usize)>> {
        while self.stack.len() > base {
            match self.stack.pop() {
                Some(Undo::Restore { slot, value }) => self.slots[slot] = value,
                Some(Undo::Retry { next, at, earliest }) => {
                    self.retries_left =
                        self.retries_left.checked_sub(1).ok_or_else(errors::regexp_timeout)?;
                    if at > earliest {
                        self.retry_later(next, self.text.floor_char_boundary(at - 1), earliest)?;
                    }
                    return Ok(Some((next, at)));
                }
                None => {}
            }
        }
        Ok(None)
    }

    /// Takes as many characters of the set as it may, and leaves one entry to give them back by.
    fn run_of(
        &mut self,
        set: &Set,
        least: usize,
        most: usize,
        next: usize,
        mut at: usize,
    ) -> Result<Option<usize>> {
        let mut count = 0;
        let mut earliest = at;
        while count < most
            && let Some(c) = self.after(at).filter(|c| set.contains(*c))
        {
            self.tick()?;
            count += 1;
            at += c.len_utf8();
            earliest = if count <= least { at } else { earliest };
        }
        if count > least {
            self.retry_later(next, self.text.floor_char_boundary(at - 1), earliest)?;
        }
        Ok((count >= least).then_some(at))
    }

    /// Like [`Self::run`], but a later failure does not come back into it.
    fn once(&mut self, next: usize, at: usize, end: Option<usize>) -> Result<Option<usize>> {
        let base = self.stack.len();
        let reached = self.run(next, at, end)?;
        let inner = self.stack.split_off(base);
        self.stack.extend(inner.into_iter().filter(|undo| matches!(undo, Undo::Restore { .. })));
        Ok(reached)
    }

    fn look(&mut self, next: usize, at: usize, behind_chars: Option<usize>) -> Result<bool> {
        let Some(chars) = behind_chars else { return Ok(self.once(next, at, None)?.is_some()) };
        let earlier = self.text[..at].char_indices().rev().take(chars).map(|(start, _)| start);
        for start in [at].into_iter().chain(earlier) {
            if self.once(next, start, Some(at))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Matches what a group matched.
    fn again(&mut self, group: usize, ignores_case: bool, mut at: usize) -> Result<Option<usize>> {
        let Some(wanted) = self.group(group) else { return Ok(None) };
        for a in wanted.chars() {
            self.tick()?;
            let is_same =
                |b: &char| a == *b || ignores_case && a.to_lowercase().eq(b.to_lowercase());
            let Some(b) = self.after(at).filter(is_same) else { return Ok(None) };
            at += b.len_utf8();
        }
        Ok(Some(at))
    }

    fn is_at(&self, anchor: Anchor, at: usize) -> bool {
        let before = self.before(at);
        let after = self.after(at);
        let splits_break = |unix: bool| !unix && (before, after) == (Some('\r'), Some('\n'));
        let ends_line = |unix| after.is_none_or(|c| is_line_break(c, unix)) && !splits_break(unix);
        match anchor {
            Anchor::Start => before.is_none(),
            Anchor::End => after.is_none(),
            Anchor::LineStart { unix } => {
                before.is_none_or(|c| is_line_break(c, unix) && after.is_some())
                    && !splits_break(unix)
            }
            Anchor::LineEnd { unix } => ends_line(unix),
            Anchor::LastLineEnd { unix } => {
                let rest = &self.text[at..];
                ends_line(unix) && (rest.chars().nth(1).is_none() || rest == "\r\n")
            }
            Anchor::WordBoundary(wanted) => {
                (before.is_some_and(is_word) != after.is_some_and(is_word)) == wanted
            }
        }
    }
}
