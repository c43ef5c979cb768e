//! Settles a thread's accounts when it exits.

use std::cell::Cell;

/// In the order in which they are settled: closing the clock may still free memory.
#[derive(Clone, Copy)]
pub(crate) enum Account {
    Cpu,
    Memory,
}

type Settle = fn();

struct Hooks([Cell<Option<Settle>>; 2]);

impl Drop for Hooks {
    fn drop(&mut self) {
        self.0.iter().filter_map(Cell::get).for_each(|settle| settle());
    }
}

thread_local! {
    static HOOKS: Hooks = const { Hooks([Cell::new(None), Cell::new(None)]) };
}

/// Makes sure that `settle` will run. False if it is too late for that.
pub(crate) fn arm(account: Account, settle: Settle) -> bool {
    HOOKS.try_with(|hooks| hooks.0[account as usize].set(Some(settle))).is_ok()
}
