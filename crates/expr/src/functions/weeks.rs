//! The eight ways to number weeks.

use reckon_error::Result;
use reckon_types::{DateTime, Value, is_leap_year};

use super::Registry;
use crate::function::{Call, CallSite, Omittable, Parameter};
use crate::{Expr, Function};

pub(super) fn register(registry: &mut Registry) {
    let week = |call: &Call, date: DateTime, Omittable(mode): Omittable<Option<i64>>| {
        Ok(call.in_calendar(date)?.map(|date| WeekMode::numbered(mode.flatten()).week(date)))
    };
    registry.add(Function::strict("WEEK", week).prepare(pass_default_mode));
    registry.add(Function::rewrite("WEEKOFYEAR", &[Parameter::ANY], |mut args, options| {
        args.push(Expr::literal(Value::Int(3)));
        Expr::call("WEEK", args, options)
    }));
    let year_week = |call: &Call, date: DateTime, Omittable(mode): Omittable<Option<i64>>| {
        let mode = WeekMode::numbered(mode.flatten());
        let numbers = call.in_calendar(date)?.map(|date| mode.year_and_week(date));
        Ok(numbers.map(|(year, week)| year * 100 + week))
    };
    registry.add(Function::strict("YEARWEEK", year_week));
}

fn pass_default_mode(site: &mut CallSite) -> Result<()> {
    if site.args.len() == 1 {
        site.args.push(Expr::literal(Value::Int(site.options.default_week_format.into())));
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub(super) struct WeekMode {
    begins_on_monday: bool,
    /// The days before a year's first week are in the last week of the year before, not in week 0.
    counts_from_one: bool,
    /// A week belongs to the year of its fourth day, as in ISO 8601, and not of its first.
    goes_by_majority: bool,
}

impl WeekMode {
    pub(super) const SUNDAY: Self = Self::numbered(Some(0));
    pub(super) const MONDAY: Self = Self::numbered(Some(1));

    const fn numbered(mode: Option<i64>) -> Self {
        let mode = if let Some(mode) = mode { mode } else { 0 };
        let begins_on_monday = mode & 1 != 0;
        let goes_by_majority = begins_on_monday != (mode & 4 != 0);
        Self { begins_on_monday, counts_from_one: mode & 2 != 0, goes_by_majority }
    }

    /// The day of the year of the day that decides the year of this date's week. It may lie outside.
    fn deciding_day(self, date: DateTime) -> i64 {
        let days_into_week = (date.weekday() + u32::from(!self.begins_on_monday)) % 7;
        let first = i64::from(date.day_of_year()) - i64::from(days_into_week);
        first + if self.goes_by_majority { 3 } else { 0 }
    }

    pub(super) fn week(self, date: DateTime) -> i64 {
        match self.counts_from_one {
            true => self.year_and_week(date).1,
            false => (self.deciding_day(date) + 6) / 7,
        }
    }

    /// The week counts from 1, and may be in the year before or after.
    pub(super) fn year_and_week(self, date: DateTime) -> (i64, i64) {
        let days_in = |year: i64| 365 + i64::from(is_leap_year(year.max(0) as u32));
        let year = i64::from(date.year());
        match self.deciding_day(date) {
            day @ ..=0 => (year - 1, (day + days_in(year - 1) + 6) / 7),
            day if day > days_in(year) => (year + 1, 1),
            day => (year, (day + 6) / 7),
        }
    }

    /// The day number of a weekday, of which Monday is 0, in a week of a year.
    pub(super) fn day_number(self, year: u32, week: u32, weekday: u32) -> Option<i64> {
        let new_year = DateTime::from_date(year, 1, 1)?;
        let deciding_day = self.deciding_day(new_year);
        let first_day = deciding_day - if self.goes_by_majority { 3 } else { 0 };
        let weeks = i64::from(week) - i64::from(deciding_day > 0);
        let days_into_week = (weekday + u32::from(!self.begins_on_monday)) % 7;
        Some(new_year.day_number() - 1 + first_day + 7 * weeks + i64::from(days_into_week))
    }
}
