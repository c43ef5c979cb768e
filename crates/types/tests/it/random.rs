//! Random values that favour edges and collisions.

use fastrand::Rng;
use reckon_types::*;

/// Prints its seed. Set `SEED` to repeat a run.
pub(crate) fn rng() -> Rng {
    let seed =
        std::env::var("SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("SEED={seed}");
    Rng::with_seed(seed)
}

pub(crate) fn types() -> Vec<DataType> {
    let string = |kind, collation| DataType::String { kind, length: 3, collation };
    vec![
        DataType::Null,
        DataType::INT,
        DataType::BIGINT,
        DataType::Int { size: IntSize::Tiny, unsigned: true },
        DataType::BIGINT_UNSIGNED,
        DataType::Decimal { precision: 5, scale: 2 },
        DataType::Decimal { precision: 65, scale: 30 },
        DataType::Float,
        DataType::Double,
        DataType::TEXT,
        DataType::varbinary(9),
        string(StringKind::Char, Collation::Binary),
        string(StringKind::Char, Charset::Utf8mb4.binary_collation()),
        string(StringKind::VarChar, Charset::Latin1.default_collation()),
        DataType::Date,
        DataType::DateTime { fsp: 0 },
        DataType::DateTime { fsp: 6 },
        DataType::Time { fsp: 0 },
        DataType::Time { fsp: 6 },
    ]
}

pub(crate) fn decimal(rng: &mut Rng) -> Decimal {
    let most = [2, 20, 38][rng.usize(..3)];
    let sign = ["", "-"][rng.usize(..2)];
    let mut digits = || {
        (0..rng.usize(..=most))
            .map(|_| ['0', '0', '1', '5', '9', '9'][rng.usize(..6)])
            .collect::<String>()
    };
    format!("{sign}0{}.{}", digits(), digits()).parse().unwrap()
}

pub(crate) fn value(rng: &mut Rng, data_type: &DataType) -> Value {
    let word = rng.i64(..) >> rng.u32(..64);
    let fsp = data_type.scale();
    match data_type.class() {
        _ if rng.u8(..10) == 0 => Value::Null,
        Class::Null => Value::Null,
        Class::Int => word.into(),
        Class::UInt => word.cast_unsigned().into(),
        Class::Double => (word as f64 * [1.0, -1.0, 1e-320, 0.1, 1e280][rng.usize(..5)]).into(),
        Class::Decimal if fsp == 2 => Decimal::from_i128(word.into(), 2).into(),
        Class::Decimal => decimal(rng).into(),
        Class::Bytes => {
            let pieces =
                ["a", "A", "ä", " ", "\0", "1", "9999", "00", "-", ":", ".", "e", "T", "+"];
            (0..rng.usize(..9))
                .map(|_| pieces[rng.usize(..pieces.len())])
                .collect::<String>()
                .into()
        }
        Class::DateTime => {
            let year = [0, 1970, 2024, 9999][rng.usize(..4)];
            let value = DateTime::new(
                year,
                rng.u32(..=12),
                rng.u32(..=31),
                rng.u32(22..24),
                59,
                59,
                rng.u32(..1_000_000),
            )
            .unwrap();
            if *data_type == DataType::Date { value.date() } else { value.truncate(fsp) }.into()
        }
        Class::Time => Time::clamped(word).truncate(fsp).into(),
    }
}

pub(crate) fn column(values: &[Value], data_type: &DataType) -> Column {
    let mut builder = ColumnBuilder::new(data_type, values.len());
    values.iter().for_each(|value| builder.push(value));
    builder.finish()
}
