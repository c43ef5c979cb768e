//! Whether a figure is flat.
//!
//! The first ten minutes, or the first third of a shorter run, are left out. Of the rest, the last
//! third is compared with the first third. Each counts with the median of its minutes, so that
//! neither the saw-tooth of compaction nor a bad minute of the machine decides.

use crate::bench::{mib, print_header, print_row, quantile};

pub(super) const SAMPLES_PER_MINUTE: usize = 60;
const WARM_UP_SAMPLES: usize = 10 * SAMPLES_PER_MINUTE;
const MIB: f64 = (1 << 20) as f64;

pub(super) struct Sample {
    pub(super) resident_bytes: u64,
    pub(super) disk_bytes: u64,
    pub(super) descriptors: u64,
    /// Of those that have ended since the sample before.
    pub(super) transfers_ms: Vec<f64>,
}

/// It is flat if it ends at no more than `factor` times what it was, plus `slack`.
pub(super) struct Figure {
    pub(super) name: &'static str,
    of_minute: fn(&[Sample]) -> f64,
    format: fn(f64) -> String,
    factor: f64,
    slack: f64,
}

pub(super) const FIGURES: [Figure; 4] = [
    Figure {
        name: "Resident",
        of_minute: |samples| median(samples.iter().map(|it| it.resident_bytes as f64)),
        format: |bytes| mib(bytes as u64),
        factor: 1.1,
        slack: 8.0 * MIB,
    },
    Figure {
        name: "Folder",
        of_minute: |samples| median(samples.iter().map(|it| it.disk_bytes as f64)),
        format: |bytes| mib(bytes as u64),
        factor: 1.25,
        slack: 32.0 * MIB,
    },
    Figure {
        name: "Descriptors",
        of_minute: |samples| median(samples.iter().map(|it| it.descriptors as f64)),
        format: |count| format!("{count:.0}"),
        factor: 1.1,
        slack: 8.0,
    },
    Figure {
        name: "Transfers' p99",
        of_minute: p99_ms,
        format: |ms| format!("{ms:.1} ms"),
        factor: 2.0,
        slack: 5.0,
    },
];

impl Figure {
    pub(super) fn describe(&self, samples: &[Sample]) -> String {
        (self.format)(self.over(samples))
    }

    fn over(&self, samples: &[Sample]) -> f64 {
        median(samples.chunks(SAMPLES_PER_MINUTE).map(self.of_minute))
    }
}

/// Prints the comparison, and returns the figures that are not flat. It needs a minute of samples.
pub(super) fn judge(samples: &[Sample]) -> Vec<&'static str> {
    let settled = &samples[WARM_UP_SAMPLES.min(samples.len() / 3)..];
    let third = settled.len() / 3;
    let (early, late) = (&settled[..third], &settled[settled.len() - third..]);
    print_header(&["After the warm-up", "First third", "Last third", "Flat up to"]);
    let mut rising = Vec::new();
    for figure in &FIGURES {
        let (early, late) = (figure.over(early), figure.over(late));
        let most = early * figure.factor + figure.slack;
        let cells = [early, late, most].map(figure.format);
        print_row(&Vec::from_iter([figure.name.into()].into_iter().chain(cells)));
        rising.extend((late > most).then_some(figure.name));
    }
    rising
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    quantile(&Vec::from_iter(values), 0.5)
}

fn p99_ms(samples: &[Sample]) -> f64 {
    let all = Vec::from_iter(samples.iter().flat_map(|it| &it.transfers_ms).copied());
    if all.is_empty() { f64::INFINITY } else { quantile(&all, 0.99) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leak_rises_but_a_warm_up_a_saw_tooth_and_a_bad_minute_do_not() {
        let run = |leak: u64| {
            let sample = |second: u64| Sample {
                resident_bytes: (second.min(500) << 18) + leak * (second << 16),
                disk_bytes: ((100 + second % 170) << 20) + leak * (second << 20),
                descriptors: 40 + leak * second / 30,
                transfers_ms: vec![match second / 60 {
                    29 => 900.0,
                    minute => 3.0 + (leak * minute * minute) as f64,
                }],
            };
            judge(&Vec::from_iter((0..1800).map(sample)))
        };
        assert!(run(0).is_empty());
        assert_eq!(run(1), FIGURES.map(|figure| figure.name));
    }
}
