//! Reads the small parts of a pattern: escapes, quantifiers, flags and sets in brackets.

use reckon_error::{Error, Result};
use regex_syntax::hir::ClassUnicode;

use super::classes::{self, complement};
use super::compile::{ENDLESS, Flags, MAX_NESTING};
use crate::errors;

/// As in ICU.
const MAX_REPEATS: usize = 0xFF_FFFF;

pub(super) struct Scanner<'a> {
    pattern: &'a str,
    rest: &'a str,
    pub(super) flags: Flags,
}

pub(super) enum Escape {
    Char(char),
    Class(ClassUnicode),
    /// What it means depends on where it stands.
    Other(char),
}

impl<'a> Scanner<'a> {
    pub(super) fn new(pattern: &'a str, flags: Flags) -> Self {
        Self { pattern, rest: pattern, flags }
    }

    pub(super) fn syntax_error(&self) -> Error {
        errors::regexp_syntax(self.pattern[..self.pattern.len() - self.rest.len()].chars().count())
    }

    pub(super) fn peek(&mut self) -> Option<char> {
        while self.flags.free_spacing {
            self.rest = self.rest.trim_start();
            let Some(comment) = self.rest.strip_prefix('#') else { break };
            self.rest = comment.split_once('\n').map_or("", |(_, rest)| rest);
        }
        self.rest.chars().next()
    }

    pub(super) fn next_char(&mut self) -> Result<char> {
        let c = self.rest.chars().next().ok_or_else(|| self.syntax_error())?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    /// Takes the text before `end`, and `end` too.
    fn until(&mut self, end: &str) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_once(end)?;
        Some(taken)
    }

    /// From after `\Q`.
    pub(super) fn quoted(&mut self) -> &'a str {
        self.until("\\E").unwrap_or_else(|| std::mem::take(&mut self.rest))
    }

    pub(super) fn skip_comment(&mut self) -> Result<()> {
        self.until(")").map(drop).ok_or_else(errors::regexp_mismatched_parenthesis)
    }

    pub(super) fn group_name(&mut self) -> Result<&'a str> {
        let is_sound = |name: &&str| {
            name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_ascii_alphanumeric())
        };
        self.until(">").filter(is_sound).ok_or_else(errors::regexp_invalid_group_name)
    }

    /// Reads the likes of `i-m`, and returns the `:` or `)` that ends them.
    pub(super) fn set_flags(&mut self) -> Result<char> {
        let mut is_on = true;
        loop {
            match self.next_char()? {
                end @ (':' | ')') => return Ok(end),
                '-' => is_on = false,
                'i' => self.flags.ignores_case = is_on,
                'm' => self.flags.multiline = is_on,
                's' => self.flags.dot_matches_all = is_on,
                'd' => self.flags.unix_lines = is_on,
                'x' => self.flags.free_spacing = is_on,
                _ => return Err(self.syntax_error()),
            }
        }
    }

    /// The least and the most repeats.
    pub(super) fn quantifier(&mut self) -> Result<Option<(usize, usize)>> {
        self.peek();
        let simple = [("*", (0, ENDLESS)), ("+", (1, ENDLESS)), ("?", (0, 1))];
        if !self.eat("{") {
            return Ok(simple.into_iter().find(|(sign, _)| self.eat(sign)).map(|(_, range)| range));
        }
        let count = |digits: &str| match digits.parse() {
            Ok(count @ ..=MAX_REPEATS) => Ok(count),
            Ok(_) => Err(errors::regexp_number_too_big()),
            Err(_) => Err(errors::regexp_bad_interval()),
        };
        let interval = self.until("}").ok_or_else(errors::regexp_bad_interval)?;
        let (least, most) = interval.split_once(',').unwrap_or((interval, interval));
        let least = count(least)?;
        let most = if most.is_empty() { ENDLESS } else { count(most)? };
        if most < least { Err(errors::regexp_reversed_interval()) } else { Ok(Some((least, most))) }
    }

    /// From after the backslash.
    pub(super) fn escape(&mut self) -> Result<Escape> {
        let letter = self.next_char().map_err(|_| errors::regexp_bad_escape())?;
        Ok(Escape::Char(match letter {
            'a' => '\x07',
            'e' => '\x1B',
            'f' => '\x0C',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'c' => char::from(self.next_char()? as u8 & 0x1F),
            '0' => self.code(8, 1, 3)?,
            'u' => self.code(16, 4, 4)?,
            'U' => self.code(16, 8, 8)?,
            'x' if self.eat("{") => {
                let c = self.code(16, 1, 8)?;
                self.eat("}").then_some(c).ok_or_else(errors::regexp_bad_escape)?
            }
            'x' => self.code(16, 1, 2)?,
            'p' | 'P' => {
                let name = self.eat("{").then(|| self.until("}")).flatten();
                let class = classes::property(name.ok_or_else(errors::regexp_illegal_argument)?)?;
                let class = self.with_other_cases(class);
                return Ok(Escape::Class(if letter == 'P' { complement(class) } else { class }));
            }
            _ => return Ok(classes::shorthand(letter).map_or(Escape::Other(letter), Escape::Class)),
        }))
    }

    fn code(&mut self, radix: u32, least_digits: usize, most_digits: usize) -> Result<char> {
        let count = self.rest.chars().take(most_digits).take_while(|c| c.is_digit(radix)).count();
        let digits;
        (digits, self.rest) = self.rest.split_at(count);
        let code = u32::from_str_radix(digits, radix).ok().filter(|_| count >= least_digits);
        code.and_then(char::from_u32).ok_or_else(errors::regexp_bad_escape)
    }

    pub(super) fn with_other_cases(&self, mut class: ClassUnicode) -> ClassUnicode {
        if self.flags.ignores_case {
            class.case_fold_simple();
        }
        class
    }

    /// From after the opening bracket.
    pub(super) fn bracket(&mut self, depth: usize) -> Result<ClassUnicode> {
        if depth > MAX_NESTING {
            return Err(errors::regexp_too_big());
        }
        if let Some((name, rest)) = self.rest.strip_prefix(':').and_then(|r| r.split_once(":]")) {
            self.rest = rest;
            let class = self.with_other_cases(classes::property(name.trim_start_matches('^'))?);
            return Ok(if name.starts_with('^') { complement(class) } else { class });
        }
        let is_negated = self.eat("^");
        let mut class = self.members(depth)?;
        while !self.eat("]") {
            if self.eat("&&") {
                class.intersect(&self.members(depth)?);
            } else if self.eat("--") {
                class.difference(&self.members(depth)?);
            }
        }
        Ok(if is_negated { complement(class) } else { class })
    }

    /// At least one, so a closing bracket that comes first is a member.
    fn members(&mut self, depth: usize) -> Result<ClassUnicode> {
        let mut class = ClassUnicode::empty();
        loop {
            class.union(&match self.member(depth)? {
                Escape::Class(class) => class,
                Escape::Char(first) | Escape::Other(first) => {
                    let is_range = !["-]", "--", "-["].iter().any(|end| self.rest.starts_with(end))
                        && self.eat("-");
                    match if is_range { self.member(depth)? } else { Escape::Char(first) } {
                        Escape::Char(last) | Escape::Other(last) if first <= last => {
                            self.with_other_cases(classes::range(first, last))
                        }
                        Escape::Class(_) => return Err(self.syntax_error()),
                        _ => return Err(errors::regexp_invalid_range()),
                    }
                }
            });
            if ["]", "&&", "--"].iter().any(|end| self.rest.starts_with(end)) {
                return Ok(class);
            }
        }
    }

    fn member(&mut self, depth: usize) -> Result<Escape> {
        match self.next_char().map_err(|_| errors::regexp_unclosed_bracket())? {
            '[' => self.bracket(depth + 1).map(Escape::Class),
            '\\' => self.escape(),
            c => Ok(Escape::Char(c)),
        }
    }
}
