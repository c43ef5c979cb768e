//! Replays the answers of MySQL 8.4 in `tests/recorded`. `record.py` there describes the files.

use reckon_error::Level;
use reckon_types::convert::{self, Clock};
use reckon_types::*;

const SESSION_ZONE: &str = "+02:00";
const NOW: jiff::Timestamp = jiff::Timestamp::constant(1_700_000_000, 0);

/// Sections and the starts of inputs for which the answer must not be MySQL's.
const KNOWN_DIFFERENCES: &[(&str, &str)] = &[
    // MySQL cuts the operands of a product that would pass 81 digits. Ours is exact.
    ("SELECT", "-32876612686627035808."),
    ("SELECT", "221661352765094815245074687528."),
    // MySQL fails with 1690 and the text of the expression, which only the caller has.
    ("CAST signed", "-1e100"),
    ("CAST unsigned", "-1e100"),
    // MySQL stores something else without a word. We report it.
    ("INSERT time(2)", "'1e2'"),
    ("INSERT time(2)", "'99999999999'"),
    ("INSERT time(2)", "'4294967296:00:00'"),
    ("INSERT varchar(3)", "0.001e0"),
];

#[test]
fn numbers() {
    replay(include_str!("../recorded/numbers.tsv"));
}

#[test]
fn decimals() {
    replay(include_str!("../recorded/decimals.tsv"));
}

#[test]
fn strings() {
    replay(include_str!("../recorded/strings.tsv"));
}

#[test]
fn temporals() {
    replay(include_str!("../recorded/temporals.tsv"));
}

fn replay(file: &str) {
    let time_zone = TimeZone::parse(SESSION_ZONE).unwrap();
    let clock = Clock { now: NOW, time_zone: &time_zone };
    let (mut section, mut cases, mut wrong) = ("", 0, Vec::new());
    for line in file.lines() {
        let Some((input, recorded)) = line.split_once('\t') else {
            section = line.strip_prefix('[').expect("an input has no answer").trim_end_matches(']');
            continue;
        };
        let ours = match section.split_once(' ') {
            Some(("INSERT", target)) => insert(input, &data_type(target), clock),
            Some(("CAST", target)) => cast(input, target, clock),
            _ => select(input),
        };
        cases += 1;
        let is_known =
            KNOWN_DIFFERENCES.iter().any(|known| section == known.0 && input.starts_with(known.1));
        if (ours != recorded) != is_known {
            wrong.push(format!("[{section}] {input}\n  MySQL {recorded}\n  ours  {ours}"));
        }
    }
    assert!(cases > 0);
    assert!(wrong.is_empty(), "{} of {cases} differ:\n{}", wrong.len(), wrong.join("\n"));
}

fn insert(input: &str, to: &DataType, clock: Clock) -> String {
    let (value, from) = literal(input);
    let column = Column::repeat(&value, &from, 1);
    let ways = [(SqlMode::DEFAULT, false), (SqlMode::DEFAULT, true), (SqlMode::EMPTY, false)];
    let answers = ways.map(|(mode, ignore)| {
        let is_strict = mode.is_strict() && !ignore;
        let cell = Assign { ignore, clock, ..Assign::new("c", mode) };
        let (stored, problem) = convert::assign(&value, &from, to, &cell);
        assert_eq!(stored.class(), to.class());
        assert!(!convert::fits(&column, &from, to) || (stored == value && problem.is_none()));
        match problem {
            Some(Problem { error, level: Level::Warning }) if is_strict => {
                format!("Error {} {}", error.code(), error.message())
            }
            _ => show(&stored, to, problem, is_strict),
        }
    });
    answers.join("\t")
}

fn cast(input: &str, target: &str, clock: Clock) -> String {
    fn widen((value, problem): (impl Into<Value>, Option<Problem>)) -> (Value, Option<Problem>) {
        (value.into(), problem)
    }
    let (value, from) = literal(input);
    let to = data_type(target);
    let (result, problem) = match to.class() {
        Class::Int => widen(convert::to_int(&value, &from)),
        Class::UInt => widen(convert::to_uint(&value, &from)),
        Class::Double => widen(convert::to_double(&value, &from)),
        Class::Decimal => widen(convert::to_decimal(&value, &from)),
        Class::DateTime => widen(convert::to_datetime(&value, &from, SqlMode::DEFAULT, clock)),
        _ => widen(convert::to_time_at(&value, &from, clock)),
    };
    show(&result, &to, problem, true)
}

/// A literal, or decimal arithmetic from left to right.
fn select(input: &str) -> String {
    let mut words = input.split(' ');
    let (mut value, mut value_type) = literal(words.next().unwrap());
    while let (Some(operator), Some(operand), Value::Decimal(left)) =
        (words.next(), words.next(), &value)
    {
        let right: Decimal = operand.parse().unwrap();
        let (scale, wider) = (value_type.scale(), value_type.scale().max(right.scale()));
        let (result, scale) = match operator {
            "+" => (left.checked_add(right), wider),
            "-" => (left.checked_sub(right), wider),
            "%" => (left.checked_rem(right), wider),
            "*" => (left.checked_mul(right), scale + right.scale()),
            _ => (left.checked_div(right, 4), scale + 4),
        };
        (value, value_type) =
            (result.into(), DataType::Decimal { precision: 65, scale: scale.min(30) });
    }
    show(&value, &value_type, None, true)
}

fn show(
    value: &Value,
    data_type: &DataType,
    problem: Option<Problem>,
    with_message: bool,
) -> String {
    let shown = match convert::to_text(value, data_type) {
        _ if value.is_null() => "NULL".to_owned(),
        text if text.len() > 100 => format!("{} bytes", text.len()),
        text => format!("'{}'", text.escape_ascii()).replace("\\t", "\\x09"),
    };
    match problem {
        Some(Problem { error, level }) if with_message => {
            format!("{shown} {level:?} {} {}", error.code(), error.message())
        }
        Some(Problem { error, level }) => format!("{shown} {level:?} {}", error.code()),
        None => shown,
    }
}

fn literal(sql: &str) -> (Value, DataType) {
    let Some((prefix, (text, suffix))) =
        sql.split_once('\'').map(|(prefix, rest)| (prefix, rest.rsplit_once('\'').unwrap()))
    else {
        return number(sql);
    };
    let date_time = || DateTime::parse(text.as_bytes()).unwrap();
    match prefix {
        "" => (text.into(), DataType::TEXT),
        "REPEAT(" => {
            (text.repeat(suffix.trim_matches([',', ')']).parse().unwrap()).into(), DataType::TEXT)
        }
        "x" => {
            let bytes = (0..text.len())
                .step_by(2)
                .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap());
            (Value::Bytes(bytes.collect()), DataType::varbinary(100))
        }
        "DATE" => (date_time().value.into(), DataType::Date),
        "TIMESTAMP" => (date_time().value.into(), DataType::DateTime { fsp: date_time().fsp }),
        _ => {
            let time = Time::parse(text.as_bytes()).unwrap();
            (time.value.into(), DataType::Time { fsp: time.fsp })
        }
    }
}

fn number(sql: &str) -> (Value, DataType) {
    if let Ok(value) = sql.parse() {
        (Value::Int(value), DataType::BIGINT)
    } else if let Ok(value) = sql.parse() {
        (Value::UInt(value), DataType::BIGINT_UNSIGNED)
    } else if sql.contains('e') {
        (Value::Double(sql.parse().unwrap()), DataType::Double)
    } else {
        let value: Decimal = sql.parse().unwrap();
        (value.into(), DataType::Decimal { precision: value.precision(), scale: value.scale() })
    }
}

/// Finds the type by its own spelling, which checks `Display` too.
fn data_type(sql: &str) -> DataType {
    let (spelling, collation) = match sql.split_once(" charset ") {
        Some((spelling, charset)) => {
            (spelling, Charset::from_name(charset).unwrap().default_collation())
        }
        None if sql == "signed" => return DataType::BIGINT,
        None if sql == "unsigned" => return DataType::BIGINT_UNSIGNED,
        None => (sql, Collation::DEFAULT),
    };
    let mut numbers =
        spelling.split(['(', ',', ')']).filter_map(|number| number.parse::<u8>().ok());
    let (first, scale) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    let mut candidates = vec![
        DataType::Decimal { precision: first, scale },
        DataType::Float,
        DataType::Double,
        DataType::Date,
        DataType::DateTime { fsp: first },
        DataType::Timestamp { fsp: first },
        DataType::Time { fsp: first },
    ];
    for size in [IntSize::Tiny, IntSize::Medium, IntSize::Big] {
        candidates.extend([false, true].map(|unsigned| DataType::Int { size, unsigned }));
    }
    for kind in [StringKind::Char, StringKind::VarChar, StringKind::Text(BlobSize::Tiny)] {
        candidates.extend([collation, Collation::Binary].map(|collation| DataType::String {
            kind,
            length: first.into(),
            collation,
        }));
    }
    candidates.into_iter().find(|candidate| candidate.to_string() == spelling).expect(sql)
}
