//! The rows of an open cursor. They outlive their statement, so they wait in a spill file that
//! counts towards the connection and `reckon_tmp_storage_limit`.

use reckon_error::Result;
use reckon_expr::{Context, Spilling};
use reckon_meter::MemoryScope;
use reckon_operators::Spool;
use reckon_types::Batch;

use crate::Session;

pub struct HeldRows {
    spool: Spool,
    cx: Context,
}

impl Session {
    pub fn hold_rows(&self) -> HeldRows {
        let (dir, limit_bytes) = (self.server.temp_dir, self.server.temp_limit_bytes());
        let mut cx = Context::new(self.connection.ledger().clone());
        cx.spilling = Some(Spilling { dir, limit_bytes, forced: true });
        HeldRows { spool: Spool::default(), cx }
    }
}

impl HeldRows {
    pub fn push(&mut self, batch: &Batch) -> Result<()> {
        let _connection = MemoryScope::enter(&self.cx.ledger);
        self.spool.push(batch.clone(), &self.cx)
    }

    /// The batch that was pushed at this position.
    pub fn get(&self, position: usize) -> Result<Option<Batch>> {
        self.spool.get(position)
    }
}
