mod crash;
mod folder;
mod large;
mod upkeep;

use reckon_store::{EmbeddedOptions, EmbeddedStore, Store};

/// Makes a few hundred writes go through flushes, merges and large commits.
fn tiny_options() -> EmbeddedOptions {
    EmbeddedOptions {
        cache_bytes: 1 << 20,
        memtable_bytes: 32 << 10,
        large_commit_keys: 100,
        open_files: 4,
        ..EmbeddedOptions::default()
    }
}

fn with_embedded_store(options: EmbeddedOptions, check: fn(&dyn Store)) {
    let folder = tempfile::tempdir().unwrap();
    check(&EmbeddedStore::open(folder.path(), options).unwrap());
}

mod memory_store {
    use super::*;
    reckon_store::conformance_tests!(|check: fn(&dyn Store)| check(
        &reckon_store::MemoryStore::new()
    ));
}

mod embedded_store {
    use super::*;
    reckon_store::conformance_tests!(|check| with_embedded_store(Default::default(), check));
}

mod embedded_store_with_tiny_memtables {
    use super::*;
    reckon_store::conformance_tests!(|check| with_embedded_store(tiny_options(), check));
}

mod embedded_store_with_only_large_commits {
    use super::*;
    reckon_store::conformance_tests!(|check| {
        with_embedded_store(EmbeddedOptions { large_commit_keys: 1, ..tiny_options() }, check)
    });
}
