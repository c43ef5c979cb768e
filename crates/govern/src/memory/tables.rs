//! `MEMORY_USAGE`, `MEMORY_USAGE_OPS_HISTORY` and `MEMORY_CONSUMERS`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use reckon_catalog::{SeenBy, SystemTable};
use reckon_insight::Consumer;
use reckon_meter::{Ledger, machine_memory_bytes, resident_bytes};
use reckon_types::DataType;

use super::MemoryGuard;

impl MemoryGuard {
    /// They belong in `information_schema`.
    pub fn tables(self: &Arc<Self>) -> [Arc<SystemTable>; 3] {
        [usage(self.clone()), history(self.clone()), consumers(self.clone())]
    }

    /// The parts add up to the resident memory, or to the counted if that is more.
    fn consumers(&self) -> Vec<(&'static str, u64)> {
        let consumers = self.insight.consumers();
        let running = |it: &Consumer| it.statement.as_ref().map_or(0, |it| it.allocated_bytes());
        // What the protocol holds is reserved, but allocated outside any statement.
        let kept = |it: &Consumer| {
            let allocated = it.connection.used_bytes().saturating_sub(running(it));
            allocated.max(it.connection.reserved_bytes())
        };
        let statements = consumers.iter().map(running).sum();
        let sessions = consumers.iter().map(kept).sum();
        let mut parts = vec![("statements", statements), ("sessions", sessions)];
        parts.extend(self.store.memory());
        let counted = Ledger::server().used_bytes();
        let named: u64 = parts.iter().map(|(_, bytes)| bytes).sum();
        parts.push(("other", counted.saturating_sub(named)));
        parts.push(("uncounted", resident_bytes().saturating_sub(counted)));
        parts
    }
}

fn usage(guard: Arc<MemoryGuard>) -> Arc<SystemTable> {
    SystemTable::build("MEMORY_USAGE", SeenBy::Administrators, move || {
        Ok([(guard.clone(), guard.measure())])
    })
    .column("MEMORY_TOTAL", |_| machine_memory_bytes())
    .column("MEMORY_LIMIT", |(guard, _)| match guard.limit_bytes.load(Relaxed) {
        u64::MAX => 0,
        bytes => bytes,
    })
    .column("MEMORY_CURRENT", |(_, resident)| *resident)
    .column("MEMORY_MAX_USED", |(guard, _)| guard.peak_resident_bytes.load(Relaxed))
    .column("SESSION_KILL_LAST", |(guard, _)| guard.history.lock().at_limit.1)
    .column("SESSION_KILL_TOTAL", |(guard, _)| guard.history.lock().at_limit.0)
    .column("DISK_USAGE", |_| Ledger::server().disk_bytes())
    .column("QUERY_FORCE_DISK", |(guard, _)| guard.spilled_statements.load(Relaxed))
    .finish()
}

fn history(guard: Arc<MemoryGuard>) -> Arc<SystemTable> {
    let seen_by = SeenBy::Owner { user: "USER" };
    SystemTable::build("MEMORY_USAGE_OPS_HISTORY", seen_by, move || {
        Ok(guard.history.lock().latest.clone())
    })
    .column("TIME", |row| row.time)
    .column("OPS", |row| row.kind)
    .column("MEMORY_LIMIT", |row| row.limit_bytes)
    .column("MEMORY_CURRENT", |row| row.current_bytes)
    .column("PROCESSID", |row| u64::from(row.connection_id))
    .column("MEM", |row| row.held_bytes)
    .column("DISK", |row| row.disk_bytes)
    .column("CLIENT", |row| row.host.clone())
    .column("DB", |row| row.schema.clone())
    .column("USER", |row| row.user.clone())
    .column("SQL_DIGEST", |row| row.sql_digest.clone())
    .typed_column("SQL_TEXT", DataType::TEXT, |row| row.sql.clone())
    .finish()
}

fn consumers(guard: Arc<MemoryGuard>) -> Arc<SystemTable> {
    SystemTable::build("MEMORY_CONSUMERS", SeenBy::Administrators, move || Ok(guard.consumers()))
        .column("NAME", |(name, _)| *name)
        .column("BYTES", |(_, bytes)| *bytes)
        .finish()
}
