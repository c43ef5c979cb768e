//! A table in memory behind a coprocessor.

use std::sync::Arc;

use reckon_catalog::{Catalog, Column, Encoder, KeyPart, KeyRef, Table};
use reckon_copr::{
    AnalyzeFigures, AnalyzeScan, BatchShape, ColumnCache, Coprocessor, Endpoint, Pool, Regions,
    ReplyTo, Request, Scope,
};
use reckon_error::Result;
use reckon_expr::Context;
use reckon_meter::Ledger;
use reckon_stats::{Options, SampleSize, Subject, Survey, TableStats};
use reckon_store::{Key, MemoryStore, Store, WriteBatch};
use reckon_types::{Batch, DataType, Value};

/// Runs `test` with seeds from `SEED`, or from a random one.
pub(crate) fn with_seeds(count: u64, mut test: impl FnMut(&mut fastrand::Rng)) {
    let given = std::env::var("SEED").map(|seed| seed.parse().unwrap());
    let first: u64 = given.unwrap_or_else(|_| fastrand::u64(..1 << 48));
    for seed in first..first + count {
        println!("SEED={seed}");
        test(&mut fastrand::Rng::with_seed(seed));
    }
}

/// `t (id BIGINT PRIMARY KEY, number BIGINT, text VARCHAR(20))`.
pub(crate) struct Fixture {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) table: Arc<Table>,
    pub(crate) coprocessor: Coprocessor,
}

impl Fixture {
    pub(crate) fn new(ids: impl IntoIterator<Item = i64>, threads: usize) -> Self {
        let store: Arc<dyn Store> = Arc::new(MemoryStore::new());
        let catalog = Catalog::open(store.clone()).unwrap();
        let regions = Regions::open(store.clone(), catalog.clone()).unwrap();
        let coprocessor =
            Coprocessor::local(regions, Pool::start(threads, None).unwrap(), ColumnCache::new(0));
        let table = Arc::new(table(catalog.allocate_ids(1).unwrap().start));
        let fixture = Self { store, catalog, table, coprocessor };

        let row = |id: i64| {
            let text = (id % 5 != 0).then(|| format!("text {}", id * id % 101));
            vec![id.into(), (id % 7).into(), text.into()]
        };
        fixture.store.commit(fixture.puts(&Vec::from_iter(ids.into_iter().map(row)))).unwrap();
        fixture
    }

    pub(crate) fn puts(&self, rows: &[Vec<Value>]) -> WriteBatch {
        let types: Vec<_> = self.table.columns.iter().map(|it| it.data_type.clone()).collect();
        let rows = Batch::from_rows(&types, rows);
        let (encoder, mut batch) = (Encoder::new(&self.table), WriteBatch::new());
        let (mut key, mut value) = (Vec::new(), Vec::new());
        for row in 0..rows.len() {
            encoder.row_key(&rows, row, &mut key);
            encoder.row_value(&rows, row, &mut value);
            batch.put(&key, &value);
        }
        batch
    }

    pub(crate) fn key(&self, id: i64) -> Key {
        let mut key = self.table.prefix_of(KeyRef::Primary).to_vec();
        reckon_types::key::write_value(&Value::Int(id), &DataType::BIGINT, false, &mut key);
        key[..].into()
    }

    pub(crate) fn split(&self, ids: impl IntoIterator<Item = i64>) -> usize {
        let points = ids.into_iter().map(|id| self.key(id)).collect();
        self.coprocessor.regions.split(self.table.storage(), points).unwrap()
    }

    /// A new statement's view of the table.
    pub(crate) fn scope(&self) -> Scope {
        let cx = Arc::new(Context::new(Ledger::child_of(Ledger::server())));
        Scope { storage: self.table.storage(), snapshot: self.store.snapshot().unwrap(), cx }
    }

    /// The same regions, with `send` standing between the client and the real endpoint.
    pub(crate) fn behind(
        &self,
        send: impl Fn(&dyn Endpoint, Request, ReplyTo) + Send + Sync + 'static,
    ) -> Coprocessor {
        let endpoint = Arc::new(Wrapper { inner: self.coprocessor.endpoint.clone(), send });
        Coprocessor { regions: self.coprocessor.regions.clone(), endpoint }
    }

    pub(crate) fn analyze(
        &self,
        coprocessor: Coprocessor,
        scope: &Arc<Scope>,
        shape: BatchShape,
    ) -> (Result<TableStats>, AnalyzeFigures) {
        let subjects: Vec<_> = Subject::columns(&self.table).collect();
        let options = Options { sample: SampleSize::Rows(100), ..Options::default() };
        let scans = shape.width * shape.outer;
        let survey =
            Arc::new(Survey::new(&self.table, &subjects, options, 1 << 30, scans).unwrap());
        let scan = AnalyzeScan::new(coprocessor, scope.clone(), &self.table, survey, shape);
        let (collector, figures) = scan.run(&|_| ());
        (collector.and_then(|it| it.finish(0, &|| Ok(()))).map(|(stats, _)| stats), figures)
    }

    /// From one task at a time, with nothing in the way.
    pub(crate) fn plain_stats(&self) -> TableStats {
        self.analyze(self.coprocessor.clone(), &self.scope().into(), BatchShape::new(1, 0))
            .0
            .unwrap()
    }
}

struct Wrapper<F> {
    inner: Arc<dyn Endpoint>,
    send: F,
}

impl<F: Fn(&dyn Endpoint, Request, ReplyTo) + Send + Sync> Endpoint for Wrapper<F> {
    fn send(&self, request: Request, reply_to: ReplyTo) {
        (self.send)(&*self.inner, request, reply_to);
    }

    fn parallelism(&self) -> usize {
        self.inner.parallelism()
    }
}

fn table(id: u32) -> Table {
    let column = |(data_type, id): (DataType, u32)| Column {
        nullable: id > 1,
        ..Column::new(id, format!("c{id}"), data_type)
    };
    let types = [DataType::BIGINT, DataType::BIGINT, DataType::varchar(20)];
    let columns = types.into_iter().zip(1..).map(column).collect();
    Table { primary_key: vec![KeyPart::ascending(0)], ..Table::new(id, "test", "t", columns) }
}
