//! The token bucket that holds a group to its rate.
//!
//! A step's cost is known only afterwards, so it is paid on credit, and the statement then waits
//! until the debt up to its own charge is covered. Waiting for the bucket to be out of debt would
//! wake every statement at once. This way they go on one at a time, in the order of their charges.

use std::time::{Duration, Instant};

/// All the units that had been spent, up to and including one charge.
#[derive(Clone, Copy, Default)]
pub(super) struct Ticket(f64);

pub(super) struct Bucket {
    units_per_second: f64,
    spent_units: f64,
    /// At most one second's worth more than what is spent.
    earned_units: f64,
    filled_at: Instant,
    /// What this node has spent since it last told the others.
    unsent_units: f64,
}

impl Bucket {
    /// It starts full.
    pub(super) fn new(units_per_second: u64, now: Instant) -> Self {
        let units_per_second = units_per_second as f64;
        Self {
            units_per_second,
            spent_units: 0.0,
            earned_units: units_per_second,
            filled_at: now,
            unsent_units: 0.0,
        }
    }

    /// Starts afresh at another rate. Every ticket so far counts as covered.
    pub(super) fn set_rate(&mut self, units_per_second: u64) {
        self.units_per_second = units_per_second as f64;
        self.earned_units = self.spent_units + self.units_per_second;
    }

    pub(super) fn charge(&mut self, units: f64, now: Instant) -> Ticket {
        self.unsent_units += units;
        self.spend(units, now);
        Ticket(self.spent_units)
    }

    /// Also for what another node has spent.
    pub(super) fn spend(&mut self, units: f64, now: Instant) {
        self.fill(now);
        self.spent_units += units;
    }

    pub(super) fn take_unsent_units(&mut self) -> f64 {
        std::mem::take(&mut self.unsent_units)
    }

    pub(super) fn time_until(&mut self, Ticket(units): Ticket, now: Instant) -> Duration {
        self.fill(now);
        let seconds = (units - self.earned_units).max(0.0) / self.units_per_second;
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }

    pub(super) fn forgive_debt(&mut self) {
        self.earned_units = self.earned_units.max(self.spent_units);
    }

    fn fill(&mut self, now: Instant) {
        let seconds = now.saturating_duration_since(self.filled_at).as_secs_f64();
        let full = self.spent_units + self.units_per_second;
        self.earned_units = full.min(self.earned_units + seconds * self.units_per_second);
        self.filled_at = self.filled_at.max(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait_ms(bucket: &mut Bucket, units: f64, now: Instant) -> u64 {
        let ticket = bucket.charge(units, now);
        (bucket.time_until(ticket, now).as_secs_f64() * 1e3).round() as u64
    }

    #[test]
    fn it_holds_one_seconds_worth_however_long_it_rests() {
        let start = Instant::now();
        let mut bucket = Bucket::new(100, start);
        let later = start + Duration::from_secs(3600);
        assert_eq!(wait_ms(&mut bucket, 100.0, later), 0);
        assert_eq!(wait_ms(&mut bucket, 50.0, later), 500);
    }

    #[test]
    fn those_who_wait_go_on_in_turn() {
        let now = Instant::now();
        let mut bucket = Bucket::new(100, now);
        assert_eq!([100.0, 1.0, 1.0, 5.0].map(|it| wait_ms(&mut bucket, it, now)), [0, 10, 20, 70]);
    }

    #[test]
    fn steps_of_any_size_keep_to_the_rate_and_share_it() {
        for step_units in [0.01, 0.5, 7.0] {
            let start = Instant::now();
            let mut bucket = Bucket::new(200, start);
            let end = start + Duration::from_secs(20);
            let mut clients = [(start, 0.0); 4];
            while let Some((now, spent)) = clients.iter_mut().min_by_key(|(now, _)| *now)
                && *now < end
            {
                let ticket = bucket.charge(step_units, *now);
                *now += bucket.time_until(ticket, *now) + Duration::from_micros(10);
                *spent += step_units;
            }
            for (_, spent) in clients {
                let fair = 200.0 * 21.0 / 4.0;
                assert!((spent - fair).abs() <= 2.0 * step_units + 0.1, "{spent} by {step_units}");
            }
        }
    }

    #[test]
    fn a_new_rate_or_a_pardon_ends_the_debt() {
        let now = Instant::now();
        let mut bucket = Bucket::new(1, now);
        let ticket = bucket.charge(1000.0, now);
        bucket.set_rate(10);
        assert_eq!(bucket.time_until(ticket, now), Duration::ZERO);
        assert_eq!(wait_ms(&mut bucket, 30.0, now), 2000);
        bucket.forgive_debt();
        assert_eq!(wait_ms(&mut bucket, 1.0, now), 100);
    }
}
