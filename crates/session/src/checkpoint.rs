//! All that a statement does as it runs, so that a run can be taken back and made again.

use reckon_expr::Effects;

use crate::frame::Frame;
use crate::state::named_locks::HeldNames;

pub(crate) struct Checkpoint {
    expressions: Effects,
    named_locks: HeldNames,
}

impl Checkpoint {
    /// Take it before the statement's first write. It copies nothing until something changes.
    pub(crate) fn take(frame: &Frame) -> Self {
        Self { expressions: frame.cx.effects(), named_locks: frame.session.named_locks.held() }
    }

    /// Row locks stay, since they are what lets the next run succeed. As after any rollback, the
    /// AUTO_INCREMENT numbers that were drawn are not given back.
    pub(crate) fn restore(&self, frame: &mut Frame) {
        frame.session.transaction().inner.lock().rollback_statement();
        frame.cx.restore(&self.expressions);
        frame.session.named_locks.restore(&self.named_locks);
    }
}
