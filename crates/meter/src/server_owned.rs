//! Values that outlive the statement that makes or changes them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use crate::scope::MemoryScope;

/// A value whose memory is the server's, whichever statement creates, changes, clones or drops it.
///
/// Reading it is free, and what a reader copies out of it is the reader's. There is no `DerefMut`,
/// so every change goes through [`change`](Self::change). Put it inside its lock, as in
/// `Mutex<ServerOwned<T>>`: a lock inside it could be used to change it unseen.
///
/// ```
/// # use reckon_meter::ServerOwned;
/// let mut names = ServerOwned::new(Vec::new);
/// names.change(|names| names.push(String::from("kept")));
/// assert_eq!(names.len(), 1);
/// ```
pub struct ServerOwned<T>(Option<T>);

/// A shared value that is freed under the server's ledger, whoever lets go of it last.
pub type ServerArc<T> = ServerOwned<Arc<T>>;

const PRESENT: &str = "only a drop takes the value";

impl<T> ServerOwned<T> {
    /// Takes a function, because a finished value would have been allocated by the caller.
    #[inline]
    pub fn new(make: impl FnOnce() -> T) -> Self {
        let _server = MemoryScope::server();
        Self(Some(make()))
    }

    /// [`new`](Self::new), for a value that may fail to be made.
    pub fn try_new<E>(make: impl FnOnce() -> Result<T, E>) -> Result<Self, E> {
        let _server = MemoryScope::server();
        Ok(Self(Some(make()?)))
    }

    /// Runs `change` under the server's ledger. Let it drop what it removes.
    #[inline]
    pub fn change<R>(&mut self, change: impl FnOnce(&mut T) -> R) -> R {
        let _server = MemoryScope::server();
        change(self.0.as_mut().expect(PRESENT))
    }

    /// [`change`](Self::change), for a value that changes through a shared reference: a channel, a
    /// storage engine, a service with locks of its own.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&T) -> R) -> R {
        let _server = MemoryScope::server();
        work(self)
    }
}

impl<T> ServerArc<T> {
    /// [`new`](Self::new), with the [`Arc`].
    pub fn share(make: impl FnOnce() -> T) -> Self {
        Self::new(|| Arc::new(make()))
    }
}

impl<T> Deref for ServerOwned<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.as_ref().expect(PRESENT)
    }
}

impl<T> Drop for ServerOwned<T> {
    #[inline]
    fn drop(&mut self) {
        let _server = MemoryScope::server();
        self.0 = None;
    }
}

impl<T: Clone> Clone for ServerOwned<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(|| T::clone(self))
    }
}

impl<T: Default> Default for ServerOwned<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

impl<T: PartialEq> PartialEq for ServerOwned<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Eq> Eq for ServerOwned<T> {}

impl<T: Hash> Hash for ServerOwned<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        T::hash(self, state);
    }
}

impl<T: fmt::Debug> fmt::Debug for ServerOwned<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        T::fmt(self, f)
    }
}
