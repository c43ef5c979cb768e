//! Turns the final sample into distributions, one subject at a time.

use std::cmp::{Ordering, Reverse};

use reckon_error::Result;

use crate::cell::{self, KEY_BYTES, NULL_KEY};
use crate::histogram::{self, Run, Sampling};
use crate::sample::Sample;
use crate::survey::SurveyedSubject;
use crate::{Bucket, Check, Distribution, Measures, Subject, Survey, TopValue};

/// A value that a partial sample holds fewer times may be there by chance.
const SIGNIFICANT_REPEATS: u32 = 10;
/// The most that the steps of one histogram take, whatever the quota.
const STEPS_BYTES: usize = 256 << 10;

pub(crate) struct Observed<'a> {
    pub(crate) survey: &'a Survey,
    pub(crate) rows: u64,
    /// For each group, with whether its distinct count is exact.
    pub(crate) measures: Vec<(Measures, bool)>,
    pub(crate) sample: Sample,
    pub(crate) now: i64,
    pub(crate) check: Check<'a>,
}

/// A key, its row's place in the table's order, and its row's place in the sample.
type Keyed<'a> = (&'a [u8], u32, u32);

impl Observed<'_> {
    /// Also tells whether the budget made any distribution coarser than the options ask for.
    pub(crate) fn summarize(&self) -> Result<(Vec<Distribution>, bool)> {
        let handles = cell::unpack(self.sample.handles()).zip(0..);
        let mut handles: Vec<Keyed> = handles.map(|(cell, row)| (cell.key, 0, row)).collect();
        self.sort(&mut handles)?;
        let mut places = vec![0; handles.len()];
        handles.into_iter().zip(0..).for_each(|((.., row), place)| places[row as usize] = place);

        let mut coarse = false;
        let describe = |target| self.describe(target, &places, &mut coarse);
        Ok((self.survey.targets.iter().map(describe).collect::<Result<_>>()?, coarse))
    }

    fn describe(
        &self,
        target: &SurveyedSubject,
        places: &[u32],
        coarse: &mut bool,
    ) -> Result<Distribution> {
        // A column's NULLs are counted exactly. In an index they are keys like any other.
        let is_column = matches!(target.subject, Subject::Column(_));
        let joined = (!is_column).then(|| self.index_keys(target));
        let cells =
            cell::unpack(joined.as_deref().unwrap_or(self.sample.column(target.parts[0].column)));
        let mut keys: Vec<Keyed> = Vec::with_capacity(places.len());
        keys.extend(cells.zip(places).zip(0..).map(|((cell, at), row)| (cell.key, *at, row)));
        keys.retain(|(key, ..)| !is_column || *key != NULL_KEY);
        self.sort(&mut keys)?;
        let sampled = keys.len();
        let correlation = correlation(&keys);
        let key_bytes = keys.iter().map(|(key, ..)| key.len()).sum::<usize>() / sampled.max(1);
        let mut runs: Vec<Run> = keys
            .chunk_by(|a, b| a.0 == b.0)
            .map(|run| Run { key: run[0].0, rows: run.len() as u32, example: run[0].2 })
            .collect();
        drop(keys);

        let mut prefixes: Vec<Measures> =
            target.groups.iter().map(|at| self.measures[*at].0).collect();
        let whole = target.groups.len() - 1;
        let is_exact = self.measures[target.groups[target.groups.len() - 1]].1;
        let values = self.rows - prefixes[whole].nulls;
        // Neither the sample nor the sketch gives a reason to doubt that every value differs.
        let doubt = 4.0 * self.survey.budget.precision.standard_error();
        if !is_exact
            && runs.len() == sampled
            && prefixes[whole].distinct as f64 >= values as f64 * (1.0 - doubt)
        {
            prefixes[whole].distinct = values;
        }
        let described_rows = if is_column { values } else { self.rows };
        let sampling = Sampling::new(&runs, described_rows, prefixes[whole].distinct);

        // A bucket with its first step holds two keys and two texts, and a top value one of each.
        let options = self.survey.options;
        let allowed_bytes = self.survey.budget.distribution_bytes;
        let wanted = (2 * options.buckets + options.top_values).min(2 * runs.len());
        let share = (allowed_bytes as f64 / 2.0 / (wanted * (2 * key_bytes + 64)) as f64).min(1.0);
        *coarse |= share < 1.0;
        let afford = |count: usize| (count as f64 * share).ceil() as usize;

        let top = take_top(&mut runs, afford(options.top_values), &sampling);
        let buckets = histogram::equal_depth(&runs, afford(options.buckets));
        (self.check)()?;
        let steps =
            histogram::steps(&runs, &buckets, &sampling, STEPS_BYTES.min(allowed_bytes / 2));

        let bounds = buckets.iter().flat_map(|bucket| [&runs[bucket.start], &runs[bucket.end - 1]]);
        let texts = self.texts(target, bounds.chain(&top).map(|run| run.example).collect());
        let text = |run: &Run| {
            let at = texts.binary_search_by_key(&run.example, |(row, _)| *row);
            at.map_or_else(|_| String::new(), |at| texts[at].1.clone())
        };
        let mut through = 0;
        let bucket = |runs: &[Run]| {
            let first = &runs[0];
            let last = &runs[runs.len() - 1];
            through += runs.iter().map(|run| run.rows).sum::<u32>();
            Bucket {
                rows_through: sampling.rows(through),
                repeats: sampling.repeats(runs),
                distinct: sampling.distinct(runs),
                lower: text(first),
                upper: text(last),
            }
        };
        let top_value = |run: &Run| TopValue {
            key: run.key.into(),
            text: text(run),
            rows: sampling.rows(run.rows),
        };
        Ok(Distribution {
            subject: target.subject,
            key_forms: target.key_forms.clone(),
            analyzed_at: self.now,
            rows: self.rows,
            prefixes,
            correlation,
            rare_value_rows: sampling.rare_value_rows(),
            top: top.iter().map(top_value).collect(),
            buckets: buckets.into_iter().map(|range| &runs[range]).map(bucket).collect(),
            steps,
        })
    }

    /// Packed cells whose keys are as the index stores them.
    fn index_keys(&self, target: &SurveyedSubject) -> Vec<u8> {
        let columns = || target.parts.iter().map(|part| self.sample.column(part.column));
        let most_bytes = columns().map(<[u8]>::len).sum::<usize>();
        let mut packed = Vec::with_capacity(most_bytes.min(self.sample.len() * (KEY_BYTES + 10)));
        let mut columns: Vec<_> = columns().map(cell::unpack).collect();
        let mut key = Vec::new();
        for _ in 0..self.sample.len() {
            key.clear();
            for (cell, part) in columns.iter_mut().filter_map(Iterator::next).zip(&target.parts) {
                key.extend(cell.key.iter().map(|byte| if part.descending { !byte } else { *byte }));
            }
            cell::push(&key, &[], &mut packed);
        }
        packed
    }

    /// The values in some rows of the sample as text, in order of row.
    fn texts(&self, target: &SurveyedSubject, mut rows: Vec<u32>) -> Vec<(u32, String)> {
        rows.sort_unstable();
        rows.dedup();
        let mut values = vec![Vec::new(); rows.len()];
        for part in &target.parts {
            let data_type = &self.survey.columns[part.column].data_type;
            let mut cells = cell::unpack(self.sample.column(part.column)).zip(0..);
            for (row, values) in rows.iter().zip(&mut values) {
                values
                    .extend(cells.find(|(_, at)| at == row).map(|(cell, _)| cell.text(data_type)));
            }
        }
        let joined = values.into_iter().map(|mut values| match values.len() {
            1 => values.remove(0),
            _ => format!("({})", values.join(", ")),
        });
        rows.into_iter().zip(joined).collect()
    }

    /// Halves a long list about its median, so that no step between two checks is long.
    fn sort(&self, keys: &mut [Keyed]) -> Result<()> {
        (self.check)()?;
        if keys.len() <= 32 * 1024 {
            keys.sort_unstable_by(order);
            return Ok(());
        }
        let (lower, _, upper) = keys.select_nth_unstable_by(keys.len() / 2, order);
        self.sort(lower)?;
        self.sort(upper)
    }
}

/// The order of the tuples. The key of a number is compared as two words, which spares a call.
#[inline]
fn order(a: &Keyed, b: &Keyed) -> Ordering {
    let words = |key: &[u8]| {
        let first = key.first_chunk()?;
        let last = key.last_chunk()?;
        Some(u128::from(u64::from_be_bytes(*first)) << 64 | u128::from(u64::from_be_bytes(*last)))
    };
    match (words(a.0), words(b.0)) {
        (Some(ours), Some(theirs)) if a.0.len() == b.0.len() && a.0.len() <= 16 => {
            (ours, a.1, a.2).cmp(&(theirs, b.1, b.2))
        }
        _ => a.cmp(b),
    }
}

/// Moves out the most frequent values, in order of key.
fn take_top<'a>(runs: &mut Vec<Run<'a>>, count: usize, sampling: &Sampling) -> Vec<Run<'a>> {
    let fewest_rows = match () {
        () if sampling.all_distinct() <= count as u64 => 1,
        () if sampling.is_complete() => 2,
        () => SIGNIFICANT_REPEATS,
    };
    let mut top: Vec<Run> = runs.iter().filter(|run| run.rows >= fewest_rows).copied().collect();
    top.sort_by_key(|run| Reverse(run.rows));
    top.truncate(count);
    top.sort_unstable_by_key(|run| run.key);
    let mut taken = top.iter().peekable();
    runs.retain(|run| taken.next_if(|top| top.example == run.example).is_none());
    top
}

/// Pearson's coefficient between the order of the values and the order of their rows.
fn correlation(sorted: &[Keyed]) -> f64 {
    let count = sorted.len() as f64;
    let mean_place = sorted.iter().map(|(_, place, _)| f64::from(*place)).sum::<f64>() / count;
    let mut product = 0.0;
    let mut rank_spread = 0.0;
    let mut place_spread = 0.0;
    for (rank, (_, place, _)) in sorted.iter().enumerate() {
        let rank = rank as f64 - (count - 1.0) / 2.0;
        let place = f64::from(*place) - mean_place;
        product += rank * place;
        rank_spread += rank * rank;
        place_spread += place * place;
    }
    match sorted.len() {
        0 => 0.0,
        1 => 1.0,
        _ => (product / (rank_spread * place_spread).sqrt()).clamp(-1.0, 1.0),
    }
}
