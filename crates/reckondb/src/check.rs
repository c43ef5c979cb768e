//! `reckondb check`

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::{Result, ensure};
use reckon_catalog::Catalog;
use reckon_check::Checker;
use reckon_store::StoppedStore;

use crate::errors::without_number;

/// Goes on after a fault, to report all that it can.
pub(crate) fn check(data_dir: &Path) -> Result<()> {
    let store = StoppedStore::open(data_dir).map_err(without_number)?;
    let mut out = stdout().lock();
    let mut faults = 0;
    let files = store.check_files();
    for error in files.iter().filter_map(|checked| checked.as_ref().err()) {
        faults += 1;
        writeln!(out, "{error}")?;
    }
    let snapshot = store.snapshot();
    let schema = Catalog::stored_schema(snapshot).map_err(without_number)?;
    for table in schema.tables() {
        let name = format!("{}.{}", table.database, table.name);
        let found = match (Checker { snapshot, table, on_read: &|_| Ok(()) }).check() {
            Ok(report) if report.faults.is_empty() => {
                writeln!(out, "{name}: OK, {} rows", report.rows)?;
                continue;
            }
            Ok(report) => report.faults,
            Err(error) => vec![error.message().into()],
        };
        faults += found.len();
        found.iter().try_for_each(|fault| writeln!(out, "{name}: {fault}"))?;
    }
    ensure!(faults == 0, "{} is damaged; faults found: {faults}", data_dir.display());
    let folder = data_dir.display();
    let tables = schema.tables().count();
    let files = files.len();
    Ok(writeln!(out, "{folder} is sound; tables: {tables}, data files: {files}")?)
}
