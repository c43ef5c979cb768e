//! What all sessions share.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

use reckon_accounts::Accounts;
use reckon_analyze::Statistics;
use reckon_catalog::{Catalog, SystemTable, system_database};
use reckon_copr::{ColumnCache, Coprocessor, Endpoint, Pool, Regions, Router, Service};
use reckon_ddl::{Figures, Metadata};
use reckon_error::Result;
use reckon_govern::{Governor, MemoryGuard};
use reckon_insight::{Insight, InsightOptions};
use reckon_peers::Peers;
use reckon_profiler::Profiler;
use reckon_store::Store;
use reckon_txn::Transactions;

use crate::auto_analyze::AutoAnalyze;
use crate::cluster::{ClusterOptions, Guests};
use crate::cluster_tables::ClusterTables;
use crate::variables::{Globals, Variables};

/// What `VERSION()` gives. Clients choose their features by its first number.
pub const VERSION: &str = concat!("8.4.0-ReckonDB-", env!("CARGO_PKG_VERSION"));

type SystemTables = Vec<(&'static str, Arc<SystemTable>)>;

pub struct ServerOptions {
    pub store: Arc<dyn Store>,
    pub profiler: Option<Arc<Profiler>>,
    pub pool_threads: usize,
    pub column_cache_bytes: u64,
    pub slow_log: PathBuf,
    /// Where statements spill. It must exist.
    pub temp_dir: PathBuf,
    /// The canonical path of the folder that BACKUP may write into.
    pub backup_dir: Option<PathBuf>,
    /// For `@@port`.
    pub port: u16,
    /// `None` unless other processes write to the store too.
    pub cluster: Option<ClusterOptions>,
}

pub struct Server {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) peers: Option<Arc<dyn Peers>>,
    pub(crate) accounts: Arc<Accounts>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) transactions: Arc<Transactions>,
    pub(crate) backup_dir: Option<PathBuf>,
    pub(crate) coprocessor: Coprocessor,
    pub(crate) statistics: Arc<Statistics>,
    pub(crate) auto_analyze: AutoAnalyze,
    /// How system tables name this server.
    pub(crate) instance: String,
    pub(crate) globals: Globals,
    pub(crate) insight: Arc<Insight>,
    pub(crate) memory: Arc<MemoryGuard>,
    pub(crate) governor: Arc<Governor>,
    /// Leaked, so that a statement's context can hold it at no cost.
    pub(crate) temp_dir: &'static Path,
    temp_limit_bytes: AtomicU64,
    pub(crate) metadata: Metadata,
    pub(crate) prepared_statements: AtomicUsize,
    /// Set once. Some of the tables list all the others.
    system_tables: Arc<OnceLock<SystemTables>>,
}

/// `tidb_server_memory_limit` as it is stored, for what must be sized before the server opens.
pub fn stored_memory_limit(store: Arc<dyn Store>) -> Result<Option<u64>> {
    Ok(Globals::open(store, 0)?.get().tidb_server_memory_limit.bytes())
}

impl Server {
    pub fn open(options: ServerOptions) -> Result<Arc<Self>> {
        let ServerOptions {
            store,
            profiler,
            pool_threads,
            slow_log,
            temp_dir,
            backup_dir,
            port,
            column_cache_bytes,
            cluster,
        } = options;
        let cache = ColumnCache::new(column_cache_bytes);
        let store = cache.guard(store);
        let catalog = Catalog::open(store.clone())?;
        let regions = Regions::open(store.clone(), catalog.clone())?;
        let pool = Pool::start(pool_threads, profiler.as_ref()).map_err(reckon_error::internal)?;
        let insight = Insight::start(InsightOptions { store: store.clone(), profiler, slow_log })?;
        let (guests, alarms) = Guests::new(insight.clone());
        let local = Arc::new(Service::new(regions.clone(), pool, cache));
        let (endpoint, transactions): (Arc<dyn Endpoint>, _) = match &cluster {
            None => (local, Transactions::new(store.clone(), regions.clone())),
            Some(cluster) => {
                let router = Arc::new(Router {
                    local,
                    peers: cluster.peers.clone(),
                    store: store.clone(),
                    catalog: catalog.clone(),
                    host: Arc::new(guests),
                    merges: cluster.merges_analyze_batches,
                });
                router.serve();
                let locks = cluster.locks.clone();
                (router, Transactions::in_cluster(store.clone(), regions.clone(), locks))
            }
        };
        let coprocessor = Coprocessor { regions, endpoint };
        let statistics = Statistics::open(store.clone(), catalog.clone(), coprocessor.clone())?;
        let system_tables = Arc::new(OnceLock::<SystemTables>::new());
        let listed = Arc::downgrade(&system_tables);
        let itself = Arc::new(OnceLock::<Weak<Self>>::new());
        let opened = itself.clone();
        let (peers, instance) = cluster.map(|it| (it.peers, it.instance)).unzip();
        let instance = instance.unwrap_or_else(|| format!("localhost:{port}"));
        let server = Self {
            peers,
            accounts: Accounts::open(store.clone())?,
            transactions,
            backup_dir,
            coprocessor,
            statistics: statistics.clone(),
            auto_analyze: AutoAnalyze::default(),
            governor: Governor::start(store.clone(), instance.clone())?,
            instance,
            globals: Globals::open(store.clone(), port)?,
            memory: MemoryGuard::start(insight.clone(), store.clone())?,
            temp_dir: temp_dir.leak(),
            temp_limit_bytes: AtomicU64::new(0),
            insight,
            metadata: Metadata {
                catalog: catalog.clone(),
                system_tables: Arc::new(move || {
                    listed.upgrade().and_then(|tables| tables.get().cloned()).unwrap_or_default()
                }),
                figures: Arc::new(move |table| Figures {
                    rows: statistics.row_count(table).unwrap_or(0),
                    updated_at: statistics.updated_at(table),
                    stats: statistics.of(table),
                }),
                describe_view: Arc::new(move |view| {
                    let server = opened.get().and_then(Weak::upgrade);
                    server.ok_or_else(|| reckon_error::internal("no server"))?.describe_view(view)
                }),
            },
            prepared_statements: AtomicUsize::new(0),
            system_tables,
            catalog,
            store,
        };
        server.system_tables.get_or_init(|| server.list_system_tables());
        server.apply(&server.globals.get());
        let server = Arc::new(server);
        itself.get_or_init(|| Arc::downgrade(&server));
        server.follow_dropped_tables();
        if let Some(peers) = &server.peers {
            server.join(peers, alarms)?;
        }
        AutoAnalyze::start(&server)?;
        Ok(server)
    }

    fn list_system_tables(&self) -> SystemTables {
        let of_schema = |table| ("information_schema", table);
        let (catalog, insight) = (self.catalog.clone(), self.insight.clone());
        let lock_waits = crate::lock_waits::table(self.transactions.clone(), catalog, insight);
        let about_schema = self.metadata.information_schema().into_iter();
        let mut tables: SystemTables =
            about_schema.chain(self.memory.tables()).chain([lock_waits]).map(of_schema).collect();
        tables.extend(self.governor.tables());
        tables.extend(self.insight.tables());
        tables.extend(self.accounts.tables());
        let own = tables.iter().map(|(_, table)| table);
        let of_all = ClusterTables::of(own, self.instance.clone(), self.peers.clone());
        tables.into_iter().chain(of_all.into_iter().map(of_schema)).collect()
    }

    pub fn accounts(&self) -> &Arc<Accounts> {
        &self.accounts
    }

    pub fn insight(&self) -> &Arc<Insight> {
        &self.insight
    }

    pub fn governor(&self) -> &Arc<Governor> {
        &self.governor
    }

    /// Saves what is kept in memory between commits. Call it once the last session has ended.
    pub fn stop(&self) -> Result<()> {
        self.auto_analyze.stop(&self.insight);
        self.insight.stop();
        self.governor.stop()?;
        self.statistics.stop()?;
        self.catalog.give_back_unused_numbers()
    }

    pub(crate) fn system_table(&self, database: &str, name: &str) -> Option<Arc<SystemTable>> {
        let database = system_database(database)?;
        let is_named = |(owner, table): &&(&str, Arc<SystemTable>)| {
            *owner == database && table.name().eq_ignore_ascii_case(name)
        };
        self.system_tables.get()?.iter().find(is_named).map(|(_, table)| table.clone())
    }

    pub(crate) fn temp_limit_bytes(&self) -> u64 {
        self.temp_limit_bytes.load(Relaxed)
    }

    /// Passes on the global variables that steer other parts of the server.
    pub(crate) fn apply(&self, globals: &Variables) {
        self.memory.set_limit(globals.tidb_server_memory_limit);
        self.temp_limit_bytes.store(globals.reckon_tmp_storage_limit.bytes(), Relaxed);
        self.accounts.require_secure_transport(globals.require_secure_transport);
        self.insight.set_top_sql(globals.tidb_enable_top_sql);
        self.insight.set_top_sql_series(globals.tidb_top_sql_max_time_series_count.count());
    }
}
