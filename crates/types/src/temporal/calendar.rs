//! MySQL's calendar: Gregorian all the way back, except that the year 0 is not a leap year.

use super::{DateTime, MICROS_PER_DAY, Time};

pub fn is_leap_year(year: u32) -> bool {
    year != 0 && year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400))
}

pub fn days_in_month(year: u32, month: u32) -> u32 {
    match month {
        2 => 28 + u32::from(is_leap_year(year)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

fn days_before_year(year: u32) -> u32 {
    let past = year.saturating_sub(1);
    year * 365 + past / 4 - past / 100 + past / 400
}

/// The day number of 9999-12-31.
const LAST_DAY: u32 = 3_652_424;

impl DateTime {
    /// Counts from 1 on the first of January.
    pub fn day_of_year(self) -> u32 {
        (1..self.month()).map(|month| days_in_month(self.year(), month)).sum::<u32>() + self.day()
    }

    /// As `TO_DAYS`: 0000-01-01 is 1.
    pub fn day_number(self) -> i64 {
        (days_before_year(self.year()) + self.day_of_year()).into()
    }

    /// Midnight of that day. `None` outside the years 0 to 9999.
    pub fn from_day_number(number: i64) -> Option<Self> {
        let number = u32::try_from(number).ok().filter(|number| (1..=LAST_DAY).contains(number))?;
        let latest_year = number / 365;
        let year = (0..=latest_year).rev().find(|&year| days_before_year(year) < number)?;
        let mut month = 1;
        let mut day = number - days_before_year(year);
        while day > days_in_month(year, month) {
            day -= days_in_month(year, month);
            month += 1;
        }
        Self::from_date(year, month, day)
    }

    /// Monday is 0.
    pub fn weekday(self) -> u32 {
        ((self.day_number() + 5) % 7) as u32
    }

    /// Microseconds since the start of day number 0. Differences of these are durations.
    pub fn total_micros(self) -> i64 {
        self.day_number() * MICROS_PER_DAY + self.time().micros()
    }

    /// `None` outside the years 0 to 9999.
    pub fn from_total_micros(micros: i64) -> Option<Self> {
        let time = Time::from_packed(micros.rem_euclid(MICROS_PER_DAY));
        Some(Self::from_day_number(micros.div_euclid(MICROS_PER_DAY))?.at(time))
    }

    /// `None` if the date has a zero part, or the result is out of range.
    pub fn add_micros(self, micros: i64) -> Option<Self> {
        if self.has_zero_part() {
            return None;
        }
        Self::from_total_micros(self.total_micros().checked_add(micros)?)
    }

    pub fn add_days(self, days: i64) -> Option<Self> {
        self.add_micros(days.checked_mul(MICROS_PER_DAY)?)
    }

    /// A day that the new month lacks becomes its last day.
    pub fn add_months(self, months: i64) -> Option<Self> {
        if self.has_zero_part() {
            return None;
        }
        let months = i64::from(self.year() * 12 + self.month() - 1).checked_add(months)?;
        let months = u32::try_from(months).ok()?;
        let year = months / 12;
        let month = months % 12 + 1;
        Some(
            Self::from_date(year, month, self.day().min(days_in_month(year, month)))?
                .at(self.time()),
        )
    }
}
