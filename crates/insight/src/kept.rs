//! Shared values that outlive the statement that made them.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use reckon_meter::MemoryScope;

/// An [`Arc`] whose memory is the server's, whichever statement makes it or lets go of it last.
pub(crate) struct Kept<T>(Option<Arc<T>>);

impl<T> Kept<T> {
    pub(crate) fn new(make: impl FnOnce() -> T) -> Self {
        let _server = MemoryScope::server();
        Self(Some(Arc::new(make())))
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq::<T>(&**self, &**other)
    }
}

impl<T> Deref for Kept<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_deref().expect("only a drop takes the value")
    }
}

impl<T> Drop for Kept<T> {
    fn drop(&mut self) {
        let _server = MemoryScope::server();
        self.0 = None;
    }
}

impl<T> Clone for Kept<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Eq> PartialEq for Kept<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Eq> Eq for Kept<T> {}

impl<T: Hash> Hash for Kept<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}
