//! The label of the running thread.
//!
//! Only the thread and its own signal handler touch its state, so compiler fences order it.
//! Samples taken while the label is deferred carry a ticket instead, and the next [`set_label`]
//! announces what that ticket stood for. Most deferrals see no sample and so announce nothing.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, compiler_fence};

use crate::lock;

/// What a sample knows of its label.
#[derive(Clone, Copy)]
pub(crate) enum Tag {
    Label(u64),
    Ticket(u64),
}

/// The label that a ticket turned out to stand for.
pub(crate) struct Announcement {
    pub(crate) ticket: u64,
    pub(crate) label: u64,
}

struct State {
    label: AtomicU64,
    is_deferred: AtomicBool,
    ticket: AtomicU64,
}

thread_local! {
    // Constant and without a destructor, so that a signal handler may use it at any time.
    static STATE: State = const {
        State {
            label: AtomicU64::new(0),
            is_deferred: AtomicBool::new(false),
            ticket: AtomicU64::new(0),
        }
    };
}

/// Holds at most one entry for each sample that waits in the sampler's bounded buffer or beyond.
static ANNOUNCEMENTS: Mutex<Vec<Announcement>> = Mutex::new(Vec::new());

/// Labels this thread's samples from now on, and those since [`defer_label`]. Zero is no label.
#[inline]
pub fn set_label(label: u64) {
    STATE.with(|state| {
        state.label.store(label, Relaxed);
        compiler_fence(SeqCst);
        state.is_deferred.store(false, Relaxed);
        compiler_fence(SeqCst);
        if state.ticket.load(Relaxed) != 0 {
            announce(state.ticket.swap(0, Relaxed), label);
        }
    });
}

/// Gives this thread's samples from now on the label of its next [`set_label`].
///
/// For work whose label is known only once part of it is done, such as parsing a query.
#[inline]
pub fn defer_label() {
    STATE.with(|state| state.is_deferred.store(true, Relaxed));
    compiler_fence(SeqCst);
}

#[cold]
fn announce(ticket: u64, label: u64) {
    lock(&ANNOUNCEMENTS).push(Announcement { ticket, label });
}

/// The tag for a sample of this thread. Safe in a signal handler.
pub(crate) fn current_tag() -> Tag {
    static NEXT_TICKET: AtomicU64 = AtomicU64::new(1);
    STATE.with(|state| {
        if !state.is_deferred.load(Relaxed) {
            return Tag::Label(state.label.load(Relaxed));
        }
        if state.ticket.load(Relaxed) == 0 {
            state.ticket.store(NEXT_TICKET.fetch_add(1, Relaxed), Relaxed);
        }
        Tag::Ticket(state.ticket.load(Relaxed))
    })
}

/// Every sample that carries one of these tickets is already in the sampler's buffer, or past it.
pub(crate) fn take_announcements() -> Vec<Announcement> {
    // The list keeps its memory, so that labelled threads seldom allocate for it.
    lock(&ANNOUNCEMENTS).drain(..).collect()
}
