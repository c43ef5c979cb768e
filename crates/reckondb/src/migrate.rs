//! `reckondb migrate`
//!
//! The two stores hold the same keys, so it copies them as they are. The cluster is marked until the
//! copy is verified. No node starts on it meanwhile, and a second run begins again.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};
use reckon_catalog::Catalog;
use reckon_store::{
    Direction, Entries, KeyRange, ReadLimit, Scanned, Snapshot, StoppedStore, Store, WriteBatch,
};

use crate::errors::without_number;
use crate::storage;

/// Of one commit.
const PAGE: ReadLimit = ReadLimit { keys: 256 << 10, bytes: 8 << 20 };
/// A log gets a line after this much, where a terminal has a bar.
const LOGGED_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder to copy. It is not changed
    #[arg(long, env = "RECKONDB_DATA_DIR", value_name = "DIR", default_value = "reckondb-data")]
    data_dir: PathBuf,
    /// The cluster to fill: mongodb://host:port/name
    #[arg(long, env = "RECKONDB_STORE", value_name = "URL", hide_env_values = true)]
    store: String,
}

pub(crate) fn migrate(Options { data_dir, store: url }: &Options) -> Result<()> {
    let folder = StoppedStore::open(data_dir).map_err(without_number)?;
    let source = folder.snapshot();
    let tables = Catalog::stored_schema(source).map_err(without_number)?.tables().count();
    let (url, cluster) = storage::join_alone(url)?;
    let target = &*cluster.store();
    let is_empty = page_of(&*latest(target)?, &KeyRange::all(), ReadLimit::keys(1))?.0.is_empty();
    let was_begun = cluster.is_half_filled().map_err(without_number)?;
    ensure!(is_empty || was_begun, "{url} has data already; name a database that no node has used");
    cluster.set_half_filled(true).map_err(without_number)?;
    if !is_empty {
        eprintln!("Deleting what an earlier run left");
        clear(target)?;
    }

    let mut keys = 0;
    let mut bytes = 0;
    each_page(source, ("Reading", None), |page, _| {
        keys += page.len() as u64;
        bytes += page.bytes() as u64;
        Ok(())
    })?;
    each_page(source, ("Copying", Some(bytes)), |page, _| {
        commit(target, page.iter().map(|(key, value)| (key, Some(value))).collect())
    })?;
    // The ranges cover all keys, so one that the source lacks is found too.
    each_page(source, ("Verifying", Some(bytes)), |page, range| {
        let limit = ReadLimit::keys(page.len() + 1);
        ensure!(
            page_of(&*latest(target)?, range, limit)?.0 == *page,
            "the copy differs in {range:?}"
        );
        Ok(())
    })?;
    cluster.set_half_filled(false).map_err(without_number)?;
    println!(
        "{url} has a verified copy; tables: {tables}, keys: {}, size: {}",
        HumanCount(keys),
        HumanBytes(bytes)
    );
    Ok(())
}

/// Each read takes a new one, since MongoDB keeps a snapshot for only some minutes.
fn latest(store: &dyn Store) -> Result<std::sync::Arc<dyn Snapshot>> {
    store.snapshot().map_err(without_number)
}

fn commit(store: &dyn Store, batch: WriteBatch) -> Result<()> {
    store.commit(batch).map(drop).map_err(|error| without_number(error.into()))
}

/// The first entries of `range`, and the part of it that they are all of.
fn page_of(
    snapshot: &dyn Snapshot,
    range: &KeyRange,
    limit: ReadLimit,
) -> Result<(Entries, KeyRange)> {
    let mut page = Entries::new();
    let mut covered = range.clone();
    let scanned =
        snapshot.scan(range, Direction::Forward, limit, &mut page).map_err(without_number)?;
    if let (Scanned::Paused, Some((last, _))) = (scanned, page.last()) {
        covered.end = reckon_store::Key::from(last).successor();
    }
    Ok((page, covered))
}

fn each_page(
    source: &dyn Snapshot,
    (verb, total_bytes): (&'static str, Option<u64>),
    mut visit: impl FnMut(&Entries, &KeyRange) -> Result<()>,
) -> Result<()> {
    let template = if total_bytes.is_some() {
        "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left"
    } else {
        "{msg} {bytes}"
    };
    let bar = ProgressBar::new(total_bytes.unwrap_or(0)).with_message(verb);
    let bar = bar.with_style(ProgressStyle::with_template(template)?);
    let mut rest = KeyRange::all();
    while !rest.is_empty() {
        let (page, covered) = page_of(source, &rest, PAGE)?;
        visit(&page, &covered)?;
        rest.start = covered.end;
        let logged = bar.position() / LOGGED_BYTES;
        bar.inc(page.bytes() as u64);
        if bar.is_hidden() && (rest.is_empty() || bar.position() / LOGGED_BYTES > logged) {
            let total = total_bytes.map(|it| format!(" of {}", HumanBytes(it))).unwrap_or_default();
            eprintln!("{verb}: {}{total}", HumanBytes(bar.position()));
        }
    }
    bar.finish_and_clear();
    Ok(())
}

fn clear(store: &dyn Store) -> Result<()> {
    loop {
        let (page, _) = page_of(&*latest(store)?, &KeyRange::all(), PAGE)?;
        if page.is_empty() {
            return Ok(());
        }
        commit(store, page.iter().map(|(key, _)| (key, None)).collect())?;
    }
}
