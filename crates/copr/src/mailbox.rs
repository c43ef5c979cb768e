//! Where replies wait for the connection's thread. Its length is bounded by the requests in flight.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use reckon_meter::{Counts, Usage};

use crate::Reply;

#[derive(Default)]
pub(crate) struct Mailbox {
    replies: Mutex<VecDeque<(u64, Reply)>>,
    arrived: Condvar,
}

impl Mailbox {
    /// An address whose reply will arrive under `ticket`.
    pub(crate) fn address(self: &Arc<Self>, ticket: u64) -> ReplyTo {
        ReplyTo { mailbox: Some(self.clone()), ticket, filter: None }
    }

    pub(crate) fn try_take(&self) -> Option<(u64, Reply)> {
        self.replies.lock().pop_front()
    }

    pub(crate) fn take(&self) -> (u64, Reply) {
        let mut replies = self.replies.lock();
        loop {
            match replies.pop_front() {
                Some(reply) => return reply,
                None => self.arrived.wait(&mut replies),
            }
        }
    }
}

/// The way back for one reply. Dropping it unused fails the request, so no client waits for ever.
pub struct ReplyTo {
    mailbox: Option<Arc<Mailbox>>,
    ticket: u64,
    filter: Option<Box<dyn FnOnce(Reply) -> Reply + Send>>,
}

impl ReplyTo {
    /// Passes the reply through `filter` on its way, for an endpoint that wraps another.
    pub fn through(mut self, filter: impl FnOnce(Reply) -> Reply + Send + 'static) -> Self {
        self.filter = Some(match self.filter.take() {
            Some(outer) => Box::new(|reply| outer(filter(reply))),
            None => Box::new(filter),
        });
        self
    }

    pub fn send(mut self, mut reply: Reply) {
        if let Some(filter) = self.filter.take() {
            reply = filter(reply);
        }
        self.deliver(|| reply);
    }

    fn deliver(&mut self, reply: impl FnOnce() -> Reply) {
        if let Some(mailbox) = self.mailbox.take() {
            mailbox.replies.lock().push_back((self.ticket, reply()));
            mailbox.arrived.notify_one();
        }
    }
}

impl Drop for ReplyTo {
    fn drop(&mut self) {
        self.deliver(|| Reply {
            usage: Usage::new(Counts::default()),
            page: Err(reckon_error::internal("a coprocessor request was dropped")),
        });
    }
}
