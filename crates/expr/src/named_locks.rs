use std::time::Duration;

use reckon_error::Result;
use reckon_meter::Ledger;

/// One connection's locks on names, which are in lower case. It may take a lock several times.
pub trait NamedLocks: Send + Sync {
    /// False if the time ran out.
    fn acquire(&self, name: &str, timeout: Duration, ledger: &Ledger) -> Result<bool>;
    /// False if this connection does not hold it.
    fn release(&self, name: &str) -> bool;
    /// Returns how many times it had taken them.
    fn release_all(&self) -> u64;
    /// The id of any connection that holds it.
    fn holder(&self, name: &str) -> Result<Option<u32>>;
}
