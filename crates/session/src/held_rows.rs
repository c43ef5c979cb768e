//! The rows of an open cursor. They outlive their statement, so they wait in a spill file that
//! counts towards the connection and `reckon_tmp_storage_limit`.

use std::sync::Arc;

use reckon_error::Result;
use reckon_expr::{Context, Spilling};
use reckon_meter::{Ledger, MemoryScope};
use reckon_operators::Spool;
use reckon_types::Batch;

use crate::server::Server;

pub struct HeldRows {
    spool: Spool,
    cx: Context,
}

impl HeldRows {
    pub(crate) fn new(server: &Server, connection: &Arc<Ledger>) -> Self {
        let mut cx = Context::new(connection.clone());
        let limit_bytes = server.temp_limit_bytes();
        cx.spilling = Some(Spilling { dir: server.temp_dir, limit_bytes, forced: true });
        Self { spool: Spool::default(), cx }
    }

    pub fn push(&mut self, batch: &Batch) -> Result<()> {
        let _connection = MemoryScope::enter(&self.cx.ledger);
        self.spool.push(batch.clone(), &self.cx)
    }

    /// The batch that was pushed at this position.
    pub fn get(&self, position: usize) -> Result<Option<Batch>> {
        self.spool.get(position)
    }
}
