//! A mergeable summary of any number of values, in bounded space.
//!
//! Values are counted in buckets whose bounds grow geometrically, as in DDSketch, and only the
//! buckets between the least and the greatest value are stored.

/// Smaller values have a bucket each. From here up, rounding an answer adds under 0.2% of error.
const EXACT_BELOW: u64 = 256;
/// The logarithm of the ratio of a bucket's bounds. Its middle is within 0.8% of both.
const BUCKET_WIDTH: f64 = 0.0158;

/// Exact count, sum, minimum and maximum, and quantiles within 1%.
///
/// An empty summary allocates nothing and answers zero. No summary allocates more than 22 KiB.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    count: u64,
    sum: u64,
    min: u64,
    max: u64,
    first_bucket: usize,
    buckets: Vec<u64>,
}

impl Summary {
    /// An empty summary.
    pub fn new() -> Summary {
        Summary::default()
    }

    /// Adds a value.
    pub fn record(&mut self, value: u64) {
        self.record_many(value, 1);
    }

    /// Adds a value `count` times.
    pub fn record_many(&mut self, value: u64, count: u64) {
        if count > 0 {
            self.add_buckets(bucket_of(value), &[count]);
            self.add_totals(count, value.saturating_mul(count), value, value);
        }
    }

    /// Adds all of `other`'s values. The result is what recording them one by one would give.
    pub fn merge(&mut self, other: &Summary) {
        if other.count > 0 {
            self.add_buckets(other.first_bucket, &other.buckets);
            self.add_totals(other.count, other.sum, other.min, other.max);
        }
    }

    /// How many values there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their sum, which stops at `u64::MAX`.
    pub fn sum(&self) -> u64 {
        self.sum
    }

    /// The least value.
    pub fn min(&self) -> u64 {
        self.min
    }

    /// The greatest value.
    pub fn max(&self) -> u64 {
        self.max
    }

    /// The sum divided by the count, rounded down.
    pub fn mean(&self) -> u64 {
        self.sum.checked_div(self.count).unwrap_or(0)
    }

    /// The least value that `fraction` (0 to 1) of all values do not exceed.
    pub fn quantile(&self, fraction: f64) -> u64 {
        let rank = (fraction * self.count as f64).ceil() as u64;
        if rank >= self.count {
            return self.max;
        }
        if rank <= 1 {
            return self.min;
        }
        let mut seen = 0u64;
        let before_rank = self.buckets.iter().take_while(|&&count| {
            seen = seen.saturating_add(count);
            seen < rank
        });
        middle_of(self.first_bucket + before_rank.count()).clamp(self.min, self.max)
    }

    /// The memory that the buckets take.
    pub fn heap_bytes(&self) -> usize {
        self.buckets.capacity() * size_of::<u64>()
    }

    fn add_totals(&mut self, count: u64, sum: u64, min: u64, max: u64) {
        self.min = if self.count == 0 { min } else { self.min.min(min) };
        self.max = self.max.max(max);
        self.count = self.count.saturating_add(count);
        self.sum = self.sum.saturating_add(sum);
    }

    fn add_buckets(&mut self, first: usize, counts: &[u64]) {
        if self.buckets.is_empty() {
            self.first_bucket = first;
        }
        let start = self.first_bucket.min(first);
        let end = (self.first_bucket + self.buckets.len()).max(first + counts.len());
        if end - start > self.buckets.len() {
            // Sized exactly: doubling would break the bound, and the range soon stops growing.
            let mut wider = vec![0; end - start];
            wider[self.first_bucket - start..][..self.buckets.len()].copy_from_slice(&self.buckets);
            (self.first_bucket, self.buckets) = (start, wider);
        }
        for (bucket, count) in self.buckets[first - start..].iter_mut().zip(counts) {
            *bucket = bucket.saturating_add(*count);
        }
    }
}

fn bucket_of(value: u64) -> usize {
    if value < EXACT_BELOW {
        return value as usize;
    }
    EXACT_BELOW as usize + ((value as f64 / EXACT_BELOW as f64).ln() / BUCKET_WIDTH) as usize
}

fn middle_of(bucket: usize) -> u64 {
    let Some(steps) = bucket.checked_sub(EXACT_BELOW as usize) else { return bucket as u64 };
    (EXACT_BELOW as f64 * ((steps as f64 + 0.5) * BUCKET_WIDTH).exp()).round() as u64
}
