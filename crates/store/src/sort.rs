//! Sorts byte strings eight bytes at a time.
//!
//! Keys share long prefixes, so a comparison sort spends its time chasing pointers to compare equal
//! bytes. Here each group of keys skips its common prefix, copies the next eight bytes into an
//! integer and sorts by that. Only keys that tie form a new group.

/// Below this size, a group is sorted by comparing whole keys.
const SMALL_GROUP: usize = 24;

#[derive(Clone, Copy)]
struct Item {
    /// The next eight bytes, padded with zeros, and how many are real: "a" sorts before "a\0".
    window: u64,
    window_len: u8,
    position: u32,
}

/// The positions `0..count` in the order of their keys, which must be distinct.
pub(crate) fn sorted_positions<'a>(count: u32, key: impl Fn(u32) -> &'a [u8]) -> Vec<u32> {
    let mut positions: Vec<u32> = (0..count).collect();
    if positions.len() < SMALL_GROUP {
        positions.sort_unstable_by_key(|&position| key(position));
        return positions;
    }
    let mut items: Vec<Item> =
        (0..count).map(|position| Item { window: 0, window_len: 0, position }).collect();
    let mut groups = vec![(0..items.len(), 0)];
    while let Some((range, depth)) = groups.pop() {
        let group = &mut items[range.clone()];
        let rest = |item: &Item| &key(item.position)[depth..];
        if group.len() < SMALL_GROUP {
            group.sort_unstable_by_key(rest);
            continue;
        }
        if group.is_sorted_by_key(rest) {
            continue;
        }
        let shared = group.iter().map(rest).reduce(common_prefix).map_or(0, <[u8]>::len);
        for item in group.iter_mut() {
            (item.window, item.window_len) = window(&rest(item)[shared..]);
        }
        // Stable, so that keys that arrived in order are still in order inside their new group.
        group.sort_by_key(|item| (item.window, item.window_len));
        let mut start = range.start;
        for tie in group.chunk_by(|a, b| (a.window, a.window_len) == (b.window, b.window_len)) {
            if tie.len() > 1 {
                groups.push((start..start + tie.len(), depth + shared + 8));
            }
            start += tie.len();
        }
    }
    positions.iter_mut().zip(items).for_each(|(position, item)| *position = item.position);
    positions
}

fn common_prefix<'a>(a: &'a [u8], b: &'a [u8]) -> &'a [u8] {
    if b.starts_with(a) { a } else { &a[..a.iter().zip(b).take_while(|(a, b)| a == b).count()] }
}

#[inline]
fn window(bytes: &[u8]) -> (u64, u8) {
    if let Some(full) = bytes.first_chunk() {
        return (u64::from_be_bytes(*full), 8);
    }
    let mut padded = [0; 8];
    padded[..bytes.len()].copy_from_slice(bytes);
    (u64::from_be_bytes(padded), bytes.len() as u8)
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_that_differ_only_in_trailing_zeros_or_late_bytes_are_ordered() {
        let mut keys = Vec::new();
        for zeros in (0..40).rev() {
            keys.push([vec![1], vec![0; zeros]].concat());
            keys.extend((1..60).rev().map(|last| [vec![1], vec![0; zeros], vec![last]].concat()));
        }
        let order = super::sorted_positions(keys.len() as u32, |at| &keys[at as usize]);
        let sorted: Vec<_> = order.iter().map(|&at| keys[at as usize].clone()).collect();
        keys.sort();
        assert_eq!(sorted, keys);
    }
}
