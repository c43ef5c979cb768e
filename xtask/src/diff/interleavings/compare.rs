//! Runs a schedule on both servers, and gives the verdict.

use std::fmt::Write;

use anyhow::Result;

use super::evaluate::result_text;
use super::innodb::{self, Lock};
use super::kinds::{Kind, Parting};
use super::model::Model;
use super::rows::{COLUMNS, inserts};
use super::schedule::Schedule;
use super::side::{Side, State, Turn};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    /// In every wait, outcome and final row.
    Agrees,
    Harmless(Kind),
    /// The model objects to our run.
    Wrong,
    Unexplained,
}

pub(super) struct Comparison {
    pub(super) verdict: Verdict,
    reason: String,
    pub(super) ours: Vec<Turn>,
    /// Up to the first that differs.
    pub(super) theirs: Vec<Turn>,
}

pub(super) struct Pair {
    pub(super) ours: Side,
    pub(super) mysql: Side,
}

/// What the model says to a run.
#[derive(Clone)]
struct Review {
    objection: Option<String>,
    /// How many turns came before the objection.
    accepted: usize,
    is_in_doubt: bool,
}

impl Review {
    fn new(schedule: &Schedule, turns: &[Turn], final_rows: Option<&str>) -> Self {
        let mut model = Model::new(schedule);
        let mut accepted = 0;
        let followed = turns.iter().try_for_each(|turn| model.follow(turn).map(|()| accepted += 1));
        let objection = followed.err().or_else(|| {
            let rows =
                model.committed.iter().map(|(key, row)| format!("{} {}", key.0, row.text(" ")));
            let expected = result_text(rows.collect());
            let rows = final_rows.filter(|rows| *rows != expected)?;
            Some(format!("the tables end with `{rows}`, and not `{expected}`"))
        });
        Self { objection, accepted, is_in_doubt: model.is_in_doubt }
    }

    fn firm_objection(&self) -> Option<&str> {
        self.objection.as_deref().filter(|_| !self.is_in_doubt)
    }
}

impl Pair {
    /// We run the whole schedule, since the model can judge that. MySQL runs until it differs.
    pub(super) fn compare(&mut self, schedule: &Schedule) -> Result<Comparison> {
        self.ours.prepare(schedule)?;
        let ours = self.ours.run(schedule)?;
        let our_rows = self.ours.empty_tables()?;

        self.mysql.prepare(schedule)?;
        let mut theirs = Vec::new();
        let mut locks = None;
        for turn in &ours {
            let their_turn = self.mysql.take_turn(schedule, turn.step)?;
            let differs = their_turn.states != turn.states;
            theirs.push(their_turn);
            if differs {
                locks = Some(innodb::locks(&mut self.mysql)?);
                self.mysql.roll_back(schedule)?;
                break;
            }
        }
        let their_rows = self.mysql.empty_tables()?;

        let our_review = Review::new(schedule, &ours, Some(&our_rows));
        let is_same = locks.is_none() && our_rows == their_rows;
        let their_review = match is_same {
            true => our_review.clone(),
            false => Review::new(schedule, &theirs, locks.is_none().then_some(&*their_rows)),
        };
        // Doubt excuses us only where MySQL strays from the model too, or has not run.
        let strays_alone = their_review.objection.is_none() && our_review.accepted < theirs.len();
        let objection = our_review
            .firm_objection()
            .or(our_review.objection.as_deref().filter(|_| strays_alone));
        let found = match (objection, their_review.firm_objection(), locks) {
            (_, Some(reason), _) => Err(format!("the model is wrong about MySQL: {reason}")),
            (Some(reason), ..) => {
                let reason = reason.into();
                return Ok(Comparison { verdict: Verdict::Wrong, reason, ours, theirs });
            }
            _ if is_same => Ok(Verdict::Agrees),
            (.., None) if our_review.objection.is_none() => Ok(Verdict::Harmless(Kind::Overtaken)),
            (.., None) => Err(format!("we end with `{our_rows}`, and MySQL with `{their_rows}`")),
            (.., Some(locks)) => {
                let both_fit = their_review.objection.is_none();
                explain(schedule, &ours, &theirs, &locks, both_fit).map(Verdict::Harmless)
            }
        };
        let (verdict, reason) = match found {
            Ok(verdict) => (verdict, String::new()),
            Err(reason) => (Verdict::Unexplained, reason),
        };
        Ok(Comparison { verdict, reason, ours, theirs })
    }

    /// Takes steps and rows away for as long as the verdict stays.
    pub(super) fn shrink(
        &mut self,
        mut schedule: Schedule,
        mut found: Comparison,
    ) -> Result<String> {
        let mut position = 0;
        while let Some(smaller) = schedule.smaller().into_iter().nth(position) {
            let comparison = self.compare(&smaller)?;
            if comparison.verdict == found.verdict {
                (schedule, found) = (smaller, comparison);
            } else {
                position += 1;
            }
        }
        Ok(found.script(&schedule)?)
    }
}

/// The runs differ first in the last of `theirs`.
fn explain(
    schedule: &Schedule,
    ours: &[Turn],
    theirs: &[Turn],
    locks: &[Lock],
    both_fit: bool,
) -> Result<Kind, String> {
    let last = theirs.len() - 1;
    let mut before = Model::new(schedule);
    ours[..last].iter().try_for_each(|turn| before.follow(turn))?;
    let mut after = before.clone();
    after.follow(&ours[last])?;
    let parting = Parting {
        schedule,
        step: ours[last].step,
        ours: &ours[last].states,
        theirs: &theirs[last].states,
        before: &before,
        after: &after,
        locks,
        both_fit,
    };
    parting.kind()
}

impl Comparison {
    /// In the form of the isolation cases: a session, a statement, and our outcome `~` MySQL's.
    fn script(&self, schedule: &Schedule) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        if !self.reason.is_empty() {
            writeln!(text, "# {}", self.reason)?;
        }
        writeln!(text, "0 CREATE TABLE t {COLUMNS}; CREATE TABLE s LIKE t")?;
        for insert in inserts(&schedule.rows) {
            writeln!(text, "0 {insert}")?;
        }
        for (number, session) in schedule.sessions.iter().enumerate() {
            if schedule.steps.iter().any(|step| step.session == number) {
                writeln!(text, "{} {}", number + 1, session.settings())?;
            }
        }
        for (position, turn) in self.ours.iter().enumerate() {
            let step = &schedule.steps[turn.step];
            let others = (0..turn.states.len()).filter(|session| *session != step.session);
            for session in [step.session].into_iter().chain(others) {
                let ours = shown(&turn.states[session]);
                let theirs =
                    self.theirs.get(position).map_or(ours, |it| shown(&it.states[session]));
                let outcome =
                    if ours == theirs { ours.into() } else { format!("{ours} ~ {theirs}") };
                if session == step.session {
                    writeln!(text, "{} {} => {outcome}", session + 1, step.statement)?;
                } else if !outcome.is_empty() && outcome != "blocks" {
                    writeln!(text, "{} resumes => {outcome}", session + 1)?;
                }
            }
            if position + 1 == self.theirs.len() && position + 1 < self.ours.len() {
                writeln!(text, "# From here on, only ReckonDB ran")?;
            }
        }
        Ok(text)
    }
}

fn shown(state: &State) -> &str {
    match state {
        State::Idle => "",
        State::Waiting => "blocks",
        State::Ended(outcome) => outcome,
    }
}
