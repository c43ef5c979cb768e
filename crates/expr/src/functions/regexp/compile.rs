//! Turns a pattern into steps. Every jump is relative, so the steps of a part can be wrapped as
//! they are.

use std::sync::Arc;

use reckon_error::{Result, unsupported};
use regex_syntax::hir::ClassUnicode;

use super::classes::{self, Set};
use super::scanner::{Escape, Scanner};
use crate::errors;

/// As in ICU.
pub(super) const MAX_NESTING: usize = 100;
const MAX_PATTERN_BYTES: usize = 64 << 10;
pub(super) const ENDLESS: usize = usize::MAX;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Flags {
    pub(super) ignores_case: bool,
    pub(super) multiline: bool,
    pub(super) dot_matches_all: bool,
    pub(super) unix_lines: bool,
    pub(super) free_spacing: bool,
}

pub(super) struct Program {
    pub(super) steps: Vec<Step>,
    /// Counts the whole match too.
    pub(super) groups: usize,
    pub(super) slots: usize,
    names: Vec<(String, usize)>,
}

/// A `length` or a `skip` counts the steps that follow.
pub(super) enum Step {
    Match,
    /// So many characters of a set, greedily.
    Run {
        set: Set,
        least: usize,
        most: usize,
    },
    Anchor(Anchor),
    /// Goes on, and skips if that fails.
    Either {
        skip: usize,
    },
    Skip(usize),
    /// Notes the position.
    Mark(usize),
    Capture {
        group: usize,
        start_slot: usize,
    },
    Again {
        group: usize,
        ignores_case: bool,
    },
    /// The slot after the count holds the position at which the last round began.
    BeginLoop {
        count_slot: usize,
    },
    Loop {
        count_slot: usize,
        least: usize,
        most: usize,
        is_lazy: bool,
        length: usize,
    },
    /// Goes back to its [`Step::Loop`], which has the same `length`.
    EndRound {
        count_slot: usize,
        length: usize,
    },
    Atomic {
        length: usize,
    },
    Look {
        behind_chars: Option<usize>,
        is_negative: bool,
        length: usize,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    End,
    LineStart {
        unix: bool,
    },
    LineEnd {
        unix: bool,
    },
    /// The end, or before a line break at the end.
    LastLineEnd {
        unix: bool,
    },
    WordBoundary(bool),
}

impl Program {
    pub(super) fn compile(pattern: &str, flags: Flags) -> Result<Self> {
        match pattern.len() {
            0 => return Err(errors::regexp_illegal_argument()),
            1..=MAX_PATTERN_BYTES => {}
            _ => return Err(errors::regexp_too_big()),
        }
        // There cannot be more groups than parentheses.
        let slots = 2 * (pattern.matches('(').count() + 1);
        let program = Self { steps: Vec::new(), groups: 1, slots, names: Vec::new() };
        let mut compiler =
            Compiler { scanner: Scanner::new(pattern, flags), program, last_reference: 0 };
        let steps = compiler.alternatives(0)?.then(Step::Match).steps;
        if compiler.scanner.peek().is_some() {
            return Err(errors::regexp_mismatched_parenthesis());
        }
        if compiler.last_reference >= compiler.program.groups {
            return Err(errors::regexp_invalid_back_reference());
        }
        Ok(Self { steps, ..compiler.program })
    }

    pub(super) fn group_named(&self, name: &str) -> Result<usize> {
        let found = self.names.iter().find(|(known, _)| known == name);
        found.map(|(_, group)| *group).ok_or_else(errors::regexp_invalid_group_name)
    }
}

/// The steps of a part of the pattern.
#[derive(Default)]
struct Part {
    steps: Vec<Step>,
    most_chars: usize,
}

impl Part {
    fn of(step: Step, most_chars: usize) -> Self {
        Self { steps: vec![step], most_chars }
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Puts a step in front, which is told how many follow it.
    fn under(mut self, step: impl FnOnce(usize) -> Step) -> Self {
        self.steps.insert(0, step(self.steps.len()));
        self
    }

    fn atomic(self) -> Self {
        self.then(Step::Match).under(|length| Step::Atomic { length })
    }

    fn append(&mut self, next: Self) {
        self.steps.extend(next.steps);
        self.most_chars = self.most_chars.saturating_add(next.most_chars);
    }
}

struct Compiler<'a> {
    scanner: Scanner<'a>,
    program: Program,
    last_reference: usize,
}

impl Compiler<'_> {
    fn alternatives(&mut self, depth: usize) -> Result<Part> {
        if depth > MAX_NESTING {
            return Err(errors::regexp_too_big());
        }
        let mut choices = vec![self.sequence(depth)?];
        while self.scanner.eat("|") {
            choices.push(self.sequence(depth)?);
        }
        let mut steps_left = choices.iter().map(|choice| choice.steps.len() + 2).sum::<usize>();
        let mut all = Part::default();
        for choice in choices {
            steps_left -= choice.steps.len() + 2;
            all.most_chars = all.most_chars.max(choice.most_chars);
            all.steps.extend(match steps_left {
                0 => choice.steps,
                _ => {
                    choice
                        .then(Step::Skip(steps_left - 2))
                        .under(|skip| Step::Either { skip })
                        .steps
                }
            });
        }
        Ok(all)
    }

    fn sequence(&mut self, depth: usize) -> Result<Part> {
        let mut sequence = Part::default();
        while !matches!(self.scanner.peek(), None | Some('|' | ')')) {
            let atom = self.atom(depth)?;
            sequence.append(self.repeated(atom)?);
        }
        Ok(sequence)
    }

    fn repeated(&mut self, mut atom: Part) -> Result<Part> {
        let Some((least, most)) = self.scanner.quantifier()? else { return Ok(atom) };
        let is_lazy = self.scanner.eat("?");
        let is_possessive = !is_lazy && self.scanner.eat("+");
        atom.most_chars = atom.most_chars.saturating_mul(most);
        if let ([Step::Run { set, least: 1, most: 1 }], false) = (&atom.steps[..], is_lazy) {
            atom.steps = vec![Step::Run { set: set.clone(), least, most }];
        } else {
            let count_slot = self.new_slots(2);
            let length = atom.steps.len() + 2;
            atom = atom
                .then(Step::EndRound { count_slot, length })
                .under(|_| Step::Mark(count_slot + 1))
                .under(|length| Step::Loop { count_slot, least, most, is_lazy, length })
                .under(|_| Step::BeginLoop { count_slot });
        }
        Ok(if is_possessive { atom.atomic() } else { atom })
    }

    fn new_slots(&mut self, count: usize) -> usize {
        self.program.slots += count;
        self.program.slots - count
    }

    fn atom(&mut self, depth: usize) -> Result<Part> {
        let Flags { multiline, dot_matches_all, unix_lines: unix, .. } = self.scanner.flags;
        let anchor = |anchor| Part::of(Step::Anchor(anchor), 0);
        Ok(match self.scanner.next_char()? {
            '(' => self.group(depth + 1)?,
            '[' => one_of(self.scanner.bracket(depth)?),
            '.' if dot_matches_all => one_of(classes::range('\0', char::MAX)),
            '.' => one_of(classes::complement(classes::line_breaks(unix))),
            '^' => anchor(if multiline { Anchor::LineStart { unix } } else { Anchor::Start }),
            '$' if multiline => anchor(Anchor::LineEnd { unix }),
            '$' => anchor(Anchor::LastLineEnd { unix }),
            '*' | '+' | '?' | '{' | '}' => return Err(self.scanner.syntax_error()),
            '\\' => match self.scanner.escape()? {
                Escape::Class(class) => one_of(class),
                Escape::Char(c) => self.literal(c),
                Escape::Other('A' | 'G') => anchor(Anchor::Start),
                Escape::Other('z') => anchor(Anchor::End),
                Escape::Other('Z') => anchor(Anchor::LastLineEnd { unix }),
                Escape::Other(c @ ('b' | 'B')) => anchor(Anchor::WordBoundary(c == 'b')),
                Escape::Other(digit @ '1'..='9') => self.again(digit as usize - '0' as usize),
                Escape::Other('k') if self.scanner.eat("<") => {
                    let group = self.program.group_named(self.scanner.group_name()?)?;
                    self.again(group)
                }
                Escape::Other('Q') => {
                    let mut quoted = Part::default();
                    self.scanner.quoted().chars().for_each(|c| quoted.append(self.literal(c)));
                    quoted
                }
                Escape::Other('R') => {
                    let mut pair = self.literal('\r');
                    pair.append(self.literal('\n'));
                    let mut either = pair.then(Step::Skip(1)).under(|skip| Step::Either { skip });
                    either.steps.extend(one_of(classes::line_breaks(false)).steps);
                    either.atomic()
                }
                Escape::Other(c @ ('N' | 'X')) => {
                    return Err(unsupported(format!("\\{c} in a regular expression")));
                }
                Escape::Other(c) => self.literal(c),
            },
            c => self.literal(c),
        })
    }

    fn literal(&self, c: char) -> Part {
        one_of(self.scanner.with_other_cases(classes::range(c, c)))
    }

    fn again(&mut self, group: usize) -> Part {
        self.last_reference = self.last_reference.max(group);
        Part::of(Step::Again { group, ignores_case: self.scanner.flags.ignores_case }, ENDLESS)
    }

    /// From after its opening parenthesis.
    fn group(&mut self, depth: usize) -> Result<Part> {
        let outer_flags = self.scanner.flags;
        let openers = ["?:", "?>", "?=", "?!", "?<=", "?<!", "?<", "?#", "?"];
        let opener = openers.into_iter().find(|opener| self.scanner.eat(opener)).unwrap_or("");
        let group = self.program.groups;
        match opener {
            "?#" => return self.scanner.skip_comment().map(|()| Part::default()),
            // Without a colon, the flags last to the end of the enclosing group.
            "?" if self.scanner.set_flags()? == ')' => return Ok(Part::default()),
            "?<" => self.program.names.push((self.scanner.group_name()?.to_owned(), group)),
            _ => {}
        }
        self.program.groups += usize::from(matches!(opener, "" | "?<"));
        let inner = self.alternatives(depth)?;
        if !self.scanner.eat(")") {
            return Err(errors::regexp_mismatched_parenthesis());
        }
        self.scanner.flags = outer_flags;
        Ok(match opener {
            "?:" | "?" => inner,
            "?>" => inner.atomic(),
            "" | "?<" => {
                let start_slot = self.new_slots(1);
                inner.under(|_| Step::Mark(start_slot)).then(Step::Capture { group, start_slot })
            }
            _ => {
                let behind_chars = opener.contains('<').then_some(inner.most_chars);
                if behind_chars == Some(ENDLESS) {
                    return Err(errors::regexp_endless_look_behind());
                }
                let is_negative = opener.ends_with('!');
                let look = |length| Step::Look { behind_chars, is_negative, length };
                Part { most_chars: 0, ..inner.then(Step::Match).under(look) }
            }
        })
    }
}

fn one_of(class: ClassUnicode) -> Part {
    Part::of(Step::Run { set: Set::new(class), least: 1, most: 1 }, 1)
}

/// The pattern that a call compiled last, which is all that it ever needs if that is a constant.
pub(crate) struct Compiled {
    pub(super) pattern: Vec<u8>,
    pub(super) flags: Flags,
    pub(super) program: Arc<Program>,
}
