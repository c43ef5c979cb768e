//! How a buffer grows that may come to hold most of its statement's memory.

/// Up to here it doubles.
const LARGE_BYTES: usize = 1 << 20;

/// Makes room for `more` items. A large buffer grows by an eighth: all of its capacity counts in
/// the quota, so doubling would pass that by up to as much again before any check could notice.
#[inline]
pub(crate) fn make_room<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more && size_of_val(&items[..]) >= LARGE_BYTES {
        items.reserve_exact(more.max(items.len() / 8));
    }
}
