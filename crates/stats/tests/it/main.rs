mod collecting;
mod estimates;
mod stored;

use std::sync::Arc;

use reckon_catalog::{Column, Index, KeyPart, Table};
use reckon_stats::{Collector, Options, Subject, Survey, TableStats};
use reckon_types::{Batch, DataType, Value, key};

fn seeded() -> fastrand::Rng {
    let seed =
        std::env::var("SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("SEED={seed}");
    fastrand::Rng::with_seed(seed)
}

/// The columns' ids count from 1.
fn table(types: &[DataType]) -> Table {
    let column =
        |(data_type, id): (&DataType, u32)| Column::new(id, format!("c{id}"), data_type.clone());
    Table::new(1, "test", "t", types.iter().zip(1..).map(column).collect())
}

fn index(id: u32, columns: &[usize], unique: bool) -> Index {
    Index::new(
        id,
        format!("i{id}"),
        columns.iter().copied().map(KeyPart::ascending).collect(),
        unique.into(),
    )
}

fn survey(table: &Table, options: Options, quota_bytes: u64) -> Arc<Survey> {
    let subjects: Vec<_> = Subject::columns(table).chain(Subject::keys(table)).collect();
    Arc::new(Survey::new(table, &subjects, options, quota_bytes, 4).unwrap())
}

struct Counting(std::ops::Range<usize>);

impl reckon_stats::Handles for Counting {
    fn visit(&self, mut visit: impl FnMut(&[u8])) {
        self.0.clone().for_each(|number| visit(&number.to_be_bytes()));
    }
}

/// Adds `rows`, whose handles count from `first`.
fn feed(collector: &mut Collector, table: &Table, first: usize, rows: &[Vec<Value>]) {
    let types: Vec<_> = table.columns.iter().map(|column| column.data_type.clone()).collect();
    let batches = Vec::from_iter(rows.chunks(700).map(|rows| Batch::from_rows(&types, rows)));
    collector.add(&Counting(first..first + rows.len()), &batches);
}

fn finish(collector: Collector) -> (TableStats, Vec<String>) {
    collector.finish(1_700_000_000, &|| Ok(())).unwrap()
}

fn analyze(table: &Table, options: Options, rows: &[Vec<Value>]) -> TableStats {
    let mut collector = Collector::new(survey(table, options, 1 << 30));
    for (chunk, rows) in rows.chunks(4096).enumerate() {
        feed(&mut collector, table, chunk * 4096, rows);
    }
    let (stats, losses) = finish(collector);
    assert_eq!(losses, [""; 0]);
    stats
}

fn key_of(value: &Value, data_type: &DataType) -> Vec<u8> {
    let mut key = Vec::new();
    key::write_value(value, data_type, false, &mut key);
    key
}
