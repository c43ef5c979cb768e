use reckon_types::convert::{self, Clock};
use reckon_types::*;

fn at(text: &str) -> DateTime {
    DateTime::parse(text.as_bytes()).unwrap().value
}

#[test]
fn the_calendar_agrees_with_jiff() {
    let mut date = jiff::civil::date(1, 1, 1);
    for number in (366..).step_by(97) {
        let ours = DateTime::from_day_number(number).unwrap();
        assert_eq!(ours, at(&date.to_string()));
        assert_eq!(ours.day_number(), number);
        assert_eq!(ours.weekday() as i8, date.weekday().to_monday_zero_offset());
        let Ok(next) = date.checked_add(jiff::Span::new().days(97)) else { break };
        date = next;
    }
    assert_eq!(date.year(), 9999);
}

#[test]
fn arithmetic_stays_in_the_calendar() {
    assert_eq!(at("2024-01-31 01:02:03").add_months(1), Some(at("2024-02-29 01:02:03")));
    assert_eq!(at("2024-02-29").add_months(-12), Some(at("2023-02-28")));
    assert_eq!(at("2024-01-01").add_micros(-1), Some(at("2023-12-31 23:59:59.999999")));
    assert_eq!(at("9999-12-31").add_days(1), None);
    assert_eq!(at("2024-00-01").add_days(1), None);
    for extreme in [i64::MIN, i64::MAX, 1 << 31] {
        assert_eq!(at("2024-01-01").add_months(extreme), None);
        assert_eq!(at("2024-01-01").add_days(extreme), None);
    }
}

#[test]
fn timestamps_follow_daylight_saving() {
    let paris = TimeZone::parse("europe/paris").unwrap();
    assert_eq!(paris.to_string(), "Europe/Paris");
    let data_type = DataType::Timestamp { fsp: 6 };
    for (local, utc) in [
        ("2024-01-01 00:30:00.5", "2023-12-31 23:30:00.5"),
        ("2024-07-01 12:00:00", "2024-07-01 10:00:00"),
        ("2024-10-27 02:30:00", "2024-10-27 00:30:00"),
        ("0000-00-00", "0000-00-00"),
    ] {
        let column = |text| Column::repeat(&at(text).into(), &data_type, 2);
        assert_eq!(column(local).to_utc(&paris), column(utc));
        assert_eq!(column(utc).from_utc(&paris), column(local));
    }

    let clock = Clock { time_zone: &paris, ..Clock::EPOCH };
    let cell = Assign { clock, ..Assign::new("c", SqlMode::EMPTY) };
    let (stored, problem) =
        convert::assign(&"2024-03-31 02:30:00".into(), &DataType::TEXT, &data_type, &cell);
    assert_eq!((stored, problem.unwrap().error.code()), (at("2024-03-31 03:00:00").into(), 1299));
}

#[test]
fn only_a_timestamp_surely_fits_a_timestamp() {
    let data_type = DataType::Timestamp { fsp: 0 };
    let fits =
        |text, from| convert::fits(&Column::repeat(&at(text).into(), from, 1), from, &data_type);
    assert!(fits("2024-01-01", &data_type));
    assert!(!fits("0000-00-00", &data_type));
    assert!(!fits("2024-01-01 00:00:00.5", &DataType::Timestamp { fsp: 1 }));
    assert!(!fits("2024-01-01", &DataType::Date));
}

#[test]
fn modes_change_what_is_stored() {
    let stored = |text: &str, mode| {
        convert::assign(
            &text.into(),
            &DataType::TEXT,
            &DataType::DateTime { fsp: 0 },
            &Assign::new("c", mode),
        )
    };
    assert_eq!(stored("2021-02-31", SqlMode::ALLOW_INVALID_DATES), (at("2021-02-31").into(), None));
    assert_eq!(
        stored("2021-01-01 00:00:00.9999999", SqlMode::TIME_TRUNCATE_FRACTIONAL),
        (at("2021-01-01").into(), None)
    );
}
