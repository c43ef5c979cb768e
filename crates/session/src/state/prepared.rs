//! A session's prepared statements, from the binary protocol and from PREPARE.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use reckon_error::Result;
use reckon_insight::SqlInfo;
use reckon_meter::Reservation;

use super::plan_cache::Template;
use crate::errors;
use crate::server::Server;

#[derive(Default)]
pub(crate) struct PreparedStatements {
    by_id: HashMap<u32, Rc<Prepared>>,
    /// Names are in lower case.
    by_name: HashMap<String, Rc<Prepared>>,
    last_id: u32,
}

pub(crate) struct Prepared {
    pub(crate) template: Rc<Template>,
    pub(crate) parameters: usize,
    /// Executions are charged to this text.
    pub(crate) sql: Arc<SqlInfo>,
    pub(crate) _slot: Slot,
    pub(crate) _memory: Reservation,
}

impl PreparedStatements {
    /// Returns the statement's id.
    pub(crate) fn add(&mut self, prepared: Prepared) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        self.by_id.insert(self.last_id, Rc::new(prepared));
        self.last_id
    }

    pub(crate) fn get(&self, id: u32) -> Result<Rc<Prepared>> {
        let found = self.by_id.get(&id).cloned();
        found.ok_or_else(|| errors::unknown_statement(id, "mysqld_stmt_execute"))
    }

    pub(crate) fn remove(&mut self, id: u32) {
        self.by_id.remove(&id);
    }

    pub(crate) fn add_named(&mut self, name: &str, prepared: Prepared) {
        self.by_name.insert(name.to_lowercase(), Rc::new(prepared));
    }

    pub(crate) fn get_named(&self, name: &str) -> Result<Rc<Prepared>> {
        let found = self.by_name.get(&name.to_lowercase()).cloned();
        found.ok_or_else(|| errors::unknown_statement(name, "EXECUTE"))
    }

    /// Returns whether there was one.
    pub(crate) fn remove_named(&mut self, name: &str) -> bool {
        self.by_name.remove(&name.to_lowercase()).is_some()
    }
}

/// One of the places under `max_prepared_stmt_count`, which all sessions share.
pub(crate) struct Slot(Arc<Server>);

impl Slot {
    pub(crate) fn take(server: &Arc<Server>) -> Result<Self> {
        let limit = server.globals.get().max_prepared_stmt_count.count();
        let add_one = |taken: usize| (taken < limit).then_some(taken + 1);
        match server.prepared_statements.try_update(Relaxed, Relaxed, add_one) {
            Ok(_) => Ok(Self(server.clone())),
            Err(_) => Err(errors::too_many_prepared(limit)),
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.prepared_statements.fetch_sub(1, Relaxed);
    }
}
