//! Opens the store and the folder for spill files.

use std::fs::DirBuilder;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use reckon_catalog::keys;
use reckon_cluster::{Cluster, JoinOptions, StoreUrl};
use reckon_error::Result;
use reckon_meter::machine_memory_bytes;
use reckon_store::{EmbeddedOptions, EmbeddedStore, Store};

use crate::config::{ClusterConfig, Config};
use crate::errors::without_number;

const LARGEST_DEFAULT_CACHE_BYTES: u64 = 8 << 30;

/// Also returns the size of the column cache: it and the store's cache get half each.
pub(crate) fn open_store(
    dir: &Path,
    cache_bytes: Option<u64>,
) -> Result<(Arc<EmbeddedStore>, u64)> {
    let usual = || cache_under(reckon_govern::MemorySize::DEFAULT_LIMIT.bytes());
    let options = EmbeddedOptions {
        cache_bytes: cache_bytes.unwrap_or_else(usual) / 2,
        open_files: reckon_spill::descriptor_shares().table_files,
        is_row_data: |key| keys::storage_of(key).is_some(),
        ..EmbeddedOptions::default()
    };
    let store = Arc::new(EmbeddedStore::open(dir, options)?);
    // The limit that the caches follow lies in the store.
    let limit = reckon_session::stored_memory_limit(store.clone())?;
    let half = cache_bytes.unwrap_or_else(|| cache_under(limit)) / 2;
    store.set_cache_bytes(half);
    Ok((store, half))
}

/// The default size of all caches, under a limit on the server's memory.
fn cache_under(limit: Option<u64>) -> u64 {
    (limit.unwrap_or_else(machine_memory_bytes) / 4).min(LARGEST_DEFAULT_CACHE_BYTES)
}

/// Where a server keeps its data.
pub(crate) struct Storage {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) column_cache_bytes: u64,
    pub(crate) cluster: Option<Cluster>,
}

impl Storage {
    pub(crate) fn open(config: &Config) -> anyhow::Result<Self> {
        let Config { data_dir, cache_bytes, advertise_host, .. } = config;
        let Some(ClusterConfig { url, peer_host, peer_port, .. }) = &config.cluster else {
            let (store, column_cache_bytes) =
                open_store(data_dir, *cache_bytes).map_err(without_number)?;
            return Ok(Self { store, column_cache_bytes, cluster: None });
        };
        let made = DirBuilder::new().recursive(true).mode(0o700).create(data_dir);
        made.with_context(|| format!("cannot use {} for --data-dir", data_dir.display()))?;
        let listener = TcpListener::bind((&**peer_host, *peer_port)).with_context(|| {
            format!("cannot listen on {peer_host}:{peer_port}; choose another address with --peer-host or --peer-port")
        })?;
        let cluster = join_cluster(url, listener, advertise_host.as_deref())?;
        ensure!(
            !cluster.is_half_filled().map_err(without_number)?,
            "a copy into {url} has not finished; run `reckondb migrate` to its end first"
        );
        let limit = reckon_session::stored_memory_limit(cluster.store()).map_err(without_number)?;
        let column_cache_bytes = cache_bytes.unwrap_or_else(|| cache_under(limit));
        Ok(Self { store: cluster.store(), column_cache_bytes, cluster: Some(cluster) })
    }
}

/// For a command that needs a cluster to itself.
pub(crate) fn join_alone(url: &str) -> anyhow::Result<(StoreUrl, Cluster)> {
    let url = StoreUrl::parse(url).map_err(without_number)?;
    let cluster = join_cluster(&url, TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, None)?;
    let others = cluster.running_peers();
    ensure!(others.is_empty(), "stop the nodes of {url} first; these run: {}", others.join(", "));
    Ok((url, cluster))
}

fn join_cluster(
    url: &StoreUrl,
    listener: TcpListener,
    advertised: Option<&str>,
) -> anyhow::Result<Cluster> {
    let url = url.clone();
    let address = reachable(listener.local_addr()?, advertised)?;
    Cluster::join(JoinOptions { url, listener, address, family: keys::family })
        .map_err(without_number)
}

/// How other machines name a port that this node listens on.
pub(crate) fn reachable(bound: SocketAddr, advertised: Option<&str>) -> anyhow::Result<String> {
    match advertised {
        Some(host) if host.contains(':') => Ok(format!("[{host}]:{}", bound.port())),
        Some(host) => Ok(format!("{host}:{}", bound.port())),
        None if bound.ip().is_unspecified() => {
            bail!("a node that listens on {} needs --advertise-host, to be found", bound.ip())
        }
        None => Ok(bound.to_string()),
    }
}

/// Fails now, rather than in the first statement that spills.
pub(crate) fn prepare_temp_dir(dir: &Path) -> anyhow::Result<()> {
    let probe = std::fs::create_dir_all(dir).and_then(|()| tempfile::tempfile_in(dir));
    probe.map(drop).with_context(|| {
        format!("cannot write to {}; choose another folder with --temp-dir", dir.display())
    })
}
