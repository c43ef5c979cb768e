//! Settles a thread's accounts when it exits.

struct Hook;

impl Drop for Hook {
    fn drop(&mut self) {
        crate::attach::close_thread();
        crate::scope::close_thread();
        crate::shelves::close();
    }
}

thread_local! {
    static HOOK: Hook = const { Hook };
}

/// Makes sure that the hook will run. False if it is too late for that.
pub(crate) fn arm() -> bool {
    HOOK.try_with(|_| ()).is_ok()
}
