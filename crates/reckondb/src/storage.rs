//! Opens the store and the folder for spill files.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use reckon_error::Result;
use reckon_meter::machine_memory_bytes;
use reckon_store::{EmbeddedOptions, EmbeddedStore};

const LARGEST_DEFAULT_CACHE_BYTES: u64 = 8 << 30;

/// Also returns the size of the column cache: it and the engine's cache get half each.
///
/// The engine's cache has its size for good, and the limit that it follows lies in the store. So
/// the store is opened a second time if that limit is not the default.
pub(crate) fn open_store(
    dir: &Path,
    cache_bytes: Option<u64>,
) -> Result<(Arc<EmbeddedStore>, u64)> {
    let open = |all_bytes: u64| {
        let options = EmbeddedOptions { cache_bytes: all_bytes / 2, ..<_>::default() };
        Ok((Arc::new(EmbeddedStore::open(dir, options)?), all_bytes / 2))
    };
    if let Some(given) = cache_bytes {
        return open(given);
    }
    let cache_under = |limit: Option<u64>| {
        (limit.unwrap_or_else(machine_memory_bytes) / 4).min(LARGEST_DEFAULT_CACHE_BYTES)
    };
    let usual = cache_under(reckon_govern::MemorySize::DEFAULT_LIMIT.bytes());
    let opened = open(usual)?;
    let wanted = cache_under(reckon_session::stored_memory_limit(opened.0.clone())?);
    if wanted == usual {
        return Ok(opened);
    }
    drop(opened);
    open(wanted)
}

/// Fails now, rather than in the first statement that spills.
pub(crate) fn prepare_temp_dir(dir: &Path) -> anyhow::Result<()> {
    let probe = std::fs::create_dir_all(dir).and_then(|()| tempfile::tempfile_in(dir));
    probe.map(drop).with_context(|| {
        format!("cannot write to {}; choose another folder with --temp-dir", dir.display())
    })
}
