//! What has been learnt from some of a table's rows.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use reckon_error::{Result, internal};
use reckon_types::{Batch, NullBuffer};
use serde::{Deserialize, Serialize};

use crate::hashes::{combine, hash_column, value_bytes};
use crate::sample::Sample;
use crate::sketch::{Precision, Sketch};
use crate::survey::Group;
use crate::{Check, Handles, Measures, Survey, TableStats, summarize};

/// Beyond this a partial sample saves no work, and a table of large regions would take more memory
/// than one of small regions.
const PARTIAL_SAMPLE_BYTES: usize = 256 << 10;

/// A new collector allocates next to nothing, and grows with the rows that it sees.
pub struct Collector {
    survey: Arc<Survey>,
    rows: u64,
    /// One for each of the survey's groups.
    tallies: Vec<Tally>,
    sample: Sample,
}

#[derive(Serialize, Deserialize)]
struct Tally {
    nulls: u64,
    bytes: u64,
    sketch: Sketch,
}

impl Collector {
    pub fn new(survey: Arc<Survey>) -> Self {
        Self::with_cutoff(survey, u64::MAX)
    }

    /// A collector that will be merged into one whose [`cutoff`](Self::cutoff) is known, and so
    /// does not sample the rows that the merge would drop.
    pub fn with_cutoff(survey: Arc<Survey>, cutoff: u64) -> Self {
        let tally = |_| Tally { nulls: 0, bytes: 0, sketch: Sketch::new() };
        let tallies = survey.groups.iter().map(tally).collect();
        Self { rows: 0, tallies, sample: Sample::new(&survey, cutoff), survey }
    }

    /// For another node, which has the same survey.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(&(self.rows, &self.tallies, &self.sample)).map_err(internal)
    }

    pub fn from_bytes(survey: Arc<Survey>, bytes: &[u8]) -> Result<Self> {
        let (rows, tallies, sample) = postcard::from_bytes(bytes).map_err(internal)?;
        Ok(Self { survey, rows, tallies, sample })
    }

    /// How choosy the sample has become. It only falls.
    pub fn cutoff(&self) -> u64 {
        self.sample.cutoff()
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Whether it has used a scan's share of the budget, and should be handed over to be merged.
    pub fn is_full(&self) -> bool {
        let sketch_bytes: usize = self.tallies.iter().map(|tally| tally.sketch.heap_bytes()).sum();
        self.sample.bytes() >= PARTIAL_SAMPLE_BYTES
            || self.sample.bytes() + sketch_bytes >= self.survey.budget.partial_bytes
    }

    /// `batches` have the survey's [fields](Survey::fields). The sample grows until the next merge,
    /// so ask [`is_full`](Self::is_full) between calls.
    pub fn add(&mut self, handles: &impl Handles, batches: &[Batch]) {
        batches.iter().for_each(|rows| self.count(rows));
        self.sample.add(&self.survey, handles, batches);
    }

    fn count(&mut self, rows: &Batch) {
        let Survey { columns, groups, budget, .. } = &*self.survey;
        let hashed = vec![OnceCell::new(); columns.len()];
        let hash = |at: usize| hash_column(rows.column(at), &columns[at].data_type);
        let hashes_of = |at: usize| hashed[at].get_or_init(|| hash(at)).as_slice();
        for (tally, group) in self.tallies.iter_mut().zip(groups) {
            tally.add(group, rows, hashes_of, budget.precision);
        }
        self.rows += rows.len() as u64;
    }

    /// Takes in a collector that saw other rows. After a failure, this one is of no use.
    pub fn merge(&mut self, other: Self, check: Check) -> Result<()> {
        if !Arc::ptr_eq(&self.survey, &other.survey) {
            return Err(internal("collectors of different surveys cannot be merged"));
        }
        self.rows += other.rows;
        for (ours, theirs) in self.tallies.iter_mut().zip(other.tallies) {
            ours.nulls += theirs.nulls;
            ours.bytes += theirs.bytes;
            ours.sketch.merge(theirs.sketch, self.survey.budget.precision);
        }
        self.sample.merge(other.sample, &self.survey, check)
    }

    /// The statistics, dated `now` in seconds since 1970, and what the limits on memory cost them,
    /// if anything.
    pub fn finish(self, now: i64, check: Check) -> Result<(TableStats, Vec<String>)> {
        let Self { survey, rows, mut tallies, mut sample } = self;
        let precision = survey.budget.precision;
        tallies.iter_mut().for_each(|tally| tally.sketch.settle(precision));
        sample.trim(&survey, check)?;

        let mut losses = Vec::new();
        if sample.is_short(&survey) {
            losses.push(format!("sampled only {} of {rows} rows", sample.len()));
        }
        if precision != Precision::FULL && tallies.iter().any(|tally| !tally.sketch.is_exact()) {
            let percent = 500.0 * precision.standard_error();
            losses.push(format!("counted distinct values only to within {percent:.0}%"));
        }
        let measure = |(tally, group): (Tally, &Group)| {
            let values = rows - tally.nulls;
            let distinct = if group.unique { values } else { tally.sketch.count(precision) };
            let measures =
                Measures { nulls: tally.nulls, bytes: tally.bytes, distinct: distinct.min(values) };
            (measures, tally.sketch.is_exact())
        };
        let measures: Vec<_> = tallies.into_iter().zip(&survey.groups).map(measure).collect();
        let table = summarize::Observed { survey: &survey, rows, measures, sample, now, check };
        let (distributions, coarse) = table.summarize()?;
        if coarse {
            losses.push("kept fewer buckets and top values".into());
        }
        Ok((TableStats::new(distributions), losses))
    }
}

impl Tally {
    /// As in `COUNT(DISTINCT a, b)`, a row with a NULL in any of the columns has no value.
    fn add<'a>(
        &mut self,
        group: &Group,
        rows: &Batch,
        hashes_of: impl Fn(usize) -> &'a [u64],
        precision: Precision,
    ) {
        let present = group.columns.iter().fold(None, |present: Option<NullBuffer>, at| {
            NullBuffer::union(present.as_ref(), rows.column(*at).nulls().as_ref())
        });
        let nulls = present.as_ref().map_or(0, NullBuffer::null_count);
        self.nulls += nulls as u64;
        self.bytes += group.columns.iter().map(|at| value_bytes(rows.column(*at))).sum::<u64>();
        if group.unique || nulls == rows.len() {
            return;
        }
        let mut hashes = Cow::from(hashes_of(group.columns[0]));
        for at in &group.columns[1..] {
            let pairs = hashes.to_mut().iter_mut().zip(hashes_of(*at));
            pairs.for_each(|(leading, last)| *leading = combine(*leading, *last));
        }
        match present {
            Some(rows) => {
                self.sketch.extend(rows.valid_indices().map(|row| hashes[row]), precision)
            }
            None => self.sketch.extend(hashes.iter().copied(), precision),
        }
    }
}
