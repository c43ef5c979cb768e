//! Counts the cases, and groups the disagreements by the form that is to blame.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::answer::Answer;
use super::generate::Case;
use super::known;

pub(super) struct Disagreement {
    pub(super) case: Case,
    pub(super) ours: Answer,
    pub(super) theirs: Answer,
    /// The errors that both servers give for a smaller expression in the case.
    pub(super) inner_errors: Vec<u16>,
}

impl Disagreement {
    pub(super) fn aspect(&self) -> &'static str {
        self.ours.difference(&self.theirs).unwrap_or("warnings")
    }

    fn add_to(self, groups: &mut Groups) {
        groups.entry(format!("{} of {}", self.aspect(), self.case.form)).or_default().push(self);
    }
}

type Groups = BTreeMap<String, Vec<Disagreement>>;

#[derive(Default)]
pub(super) struct Report {
    by_kind: BTreeMap<&'static str, Counts>,
    disagreements: Groups,
    warnings: Groups,
    known: BTreeMap<&'static str, usize>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    agreed: usize,
    disagreed: usize,
    known: usize,
    /// Of those that agreed.
    warned_otherwise: usize,
}

impl Counts {
    fn agreement(self) -> f64 {
        100.0 * self.agreed as f64 / (self.agreed + self.disagreed) as f64
    }
}

impl Report {
    pub(super) fn agreed(&mut self, kind: &'static str) {
        self.by_kind.entry(kind).or_default().agreed += 1;
    }

    pub(super) fn warned_otherwise(&mut self, disagreement: Disagreement) {
        let counts = self.by_kind.entry(disagreement.case.kind).or_default();
        counts.agreed += 1;
        counts.warned_otherwise += 1;
        disagreement.add_to(&mut self.warnings);
    }

    pub(super) fn differed_knowingly(&mut self, kind: &'static str, difference: &'static str) {
        self.by_kind.entry(kind).or_default().known += 1;
        *self.known.entry(difference).or_default() += 1;
    }

    pub(super) fn disagreed(&mut self, kind: &'static str, disagreement: Disagreement) {
        if let Some(difference) = known::difference(&disagreement) {
            return self.differed_knowingly(kind, difference);
        }
        self.by_kind.entry(kind).or_default().disagreed += 1;
        disagreement.add_to(&mut self.disagreements);
    }

    /// In percent of the cases that are not known differences.
    pub(super) fn agreement(&self) -> f64 {
        self.total().agreement()
    }

    fn total(&self) -> Counts {
        self.by_kind.values().fold(Counts::default(), |a, b| Counts {
            agreed: a.agreed + b.agreed,
            disagreed: a.disagreed + b.disagreed,
            known: a.known + b.known,
            warned_otherwise: a.warned_otherwise + b.warned_otherwise,
        })
    }

    pub(super) fn print(&self, examples: usize, shows_warnings: bool) {
        if shows_warnings {
            print_groups(&self.warnings, examples);
        }
        print_groups(&self.disagreements, examples);
        println!();
        for (name, count) in &self.known {
            println!("{count} x known difference: {name}");
        }
        let Counts { agreed, disagreed, known, .. } = self.total();
        let share = 100.0 * known as f64 / (agreed + disagreed + known) as f64;
        println!("Known differences are {share:.2}% of the cases, and do not count below.");
        println!("\n| Kind | Agree | Disagree | Agreement | Known differences | Other warnings |");
        println!("|---|---|---|---|---|---|");
        for (kind, counts) in self.by_kind.iter().chain([(&"all", &self.total())]) {
            let Counts { agreed, disagreed, known, warned_otherwise } = counts;
            let share = counts.agreement();
            println!(
                "| {kind} | {agreed} | {disagreed} | {share:.2}% | {known} | {warned_otherwise} |"
            );
        }
    }
}

/// The largest group first, and in each the shortest cases.
fn print_groups(groups: &Groups, examples: usize) {
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, members)| Reverse(members.len()));
    for (title, members) in groups {
        println!("{} x {title}", members.len());
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|member| member.case.sql.len());
        for Disagreement { case, ours, theirs, .. } in members.into_iter().take(examples) {
            println!("  {}{}", case.sql, if case.is_lax { " -- sql_mode = ''" } else { "" });
            println!("    ours:  {}\n    MySQL: {}", ours.against(theirs), theirs.against(ours));
        }
    }
}
