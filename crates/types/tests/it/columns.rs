//! Column kernels against the same work done on lists of values.

use reckon_types::*;

use crate::random;

fn rows_of(batch: &Batch) -> Vec<Vec<Value>> {
    (0..batch.len()).map(|row| batch.row(row)).collect()
}

#[test]
fn kernels_agree_with_lists() {
    let mut rng = random::rng();
    let types = random::types();
    for count in [0, 1, 2, 9, 70, 200] {
        let all: Vec<Vec<_>> = (0..count + 5)
            .map(|_| types.iter().map(|t| random::value(&mut rng, t)).collect())
            .collect();
        let whole = Batch::from_rows(&types, &all);
        // Sliced twice, so that every kernel meets offsets.
        let (batch, rows) = (whole.slice(1, count + 3).slice(2, count), &all[3..][..count]);
        assert_eq!(rows_of(&batch), rows);

        let keep: BooleanBuffer = (0..count).map(|_| rng.bool()).collect();
        let kept: Vec<_> = keep.set_indices().map(|row| rows[row].clone()).collect();
        assert_eq!(rows_of(&batch.filter(&keep)), kept);
        assert_eq!(batch.project(&[]).filter(&keep).len(), kept.len());

        let picks: Vec<_> = (0..count * 2).map(|_| rng.u32(..count as u32)).collect();
        let picked: Vec<_> = picks.iter().map(|&row| rows[row as usize].clone()).collect();
        assert_eq!(rows_of(&batch.take(&picks)), picked);

        let joined = Batch::concat(&[batch.clone(), batch.slice(0, 0), whole, batch.clone()]);
        assert_eq!(rows_of(&joined), [rows, &all, rows].concat());

        let holes: Vec<_> = picks.iter().map(|&row| rng.bool().then_some(row)).collect();
        for (index, (column, data_type)) in batch.columns().iter().zip(&types).enumerate() {
            let cells: Vec<Value> = holes
                .iter()
                .map(|row| row.map(|row| rows[row as usize][index].clone()).into())
                .collect();
            assert_eq!(column.take_or_null(&holes), random::column(&cells, data_type));
            assert_eq!(&column.filter(&keep), batch.filter(&keep).column(index));
            assert_eq!(Column::concat(&[&Column::Null(2), column]).slice(2, count), *column);
            let value = &all[0][index];
            assert_eq!(
                Column::repeat(value, data_type, count),
                random::column(&vec![value.clone(); count], data_type)
            );
            for (row, values) in rows.iter().enumerate() {
                let mut text = Vec::new();
                column.write_text(row, data_type, &mut text);
                assert_eq!(text, *convert::to_text(&values[index], data_type));
            }
        }
    }
}

#[test]
fn a_decimal_cell_keeps_its_extra_digits_until_it_is_printed() {
    let data_type = DataType::Decimal { precision: 5, scale: 4 };
    let two_thirds = Decimal::from(2).checked_div(3.into(), 4);
    let column = random::column(&[Decimal::ONE.into(), Value::Null, two_thirds.into()], &data_type);
    assert_eq!(format!("{:?}", column.value(2)), "Decimal(0.666666666)");
    let mut text = Vec::new();
    (0..3).for_each(|row| column.write_text(row, &data_type, &mut text));
    assert_eq!(text, b"1.00000.6667");
    assert!(!convert::fits(&column, &data_type, &data_type));
}

#[test]
fn small_decimals_take_eight_bytes_each() {
    let data_type = DataType::Decimal { precision: 18, scale: 2 };
    assert_eq!(
        Column::repeat(&Decimal::max_value(18, 2).into(), &data_type, 100).heap_bytes(),
        800
    );
}

#[test]
fn a_cell_fits_exactly_when_assigning_would_leave_it_alone() {
    let mut rng = random::rng();
    let types = random::types();
    let cell = Assign::new("c", SqlMode::DEFAULT);
    for (from, to) in types.iter().flat_map(|from| types.iter().map(move |to| (from, to))) {
        for _ in 0..100 {
            let value = random::value(&mut rng, from);
            let (stored, problem) = convert::assign(&value, from, to, &cell);
            assert!(stored.is_null() || stored.class() == to.class());
            // Debug also shows a decimal's scale.
            let untouched = from.class() == to.class()
                && problem.is_none()
                && format!("{stored:?}") == format!("{value:?}");
            let is_doubtful = from.collation() != to.collation()
                && value.as_bytes().is_some_and(|text| !text.is_ascii());
            let fits = convert::fits(&Column::repeat(&value, from, 2), from, to);
            assert!(
                fits == untouched || (untouched && is_doubtful),
                "{value:?} from {from} to {to}"
            );
        }
    }
}
