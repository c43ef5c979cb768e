//! Which node serves a region.
//!
//! Any node can read any region. Keeping each with one spreads the work, and lets every column
//! cache hold different data. Under rendezvous hashing, a node that comes or goes moves only its own.

use std::sync::Arc;

use reckon_peers::{Node, NodeId};

/// The default has this process serve everything.
#[derive(Clone, Default)]
pub struct Placement(pub(crate) Option<Arc<[Node]>>);

impl Placement {
    /// `None` outside a cluster.
    #[inline]
    pub fn store_of(&self, region: u32) -> Option<NodeId> {
        self.0.as_ref()?.iter().map(|node| node.id).max_by_key(|node| weight(region, *node))
    }

    pub(crate) fn stores(&self) -> usize {
        self.0.as_ref().map_or(1, |nodes| nodes.len().max(1))
    }
}

/// SplitMix64's output function.
#[inline]
fn weight(region: u32, node: NodeId) -> u64 {
    let word = (u64::from(region) << 8 | u64::from(node)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(ids: &[NodeId]) -> Vec<NodeId> {
        let nodes = ids.iter().map(|&id| Node { id, instance: String::new() }).collect();
        let placement = Placement(Some(nodes));
        (0..3000).map(|region| placement.store_of(region).unwrap()).collect()
    }

    #[test]
    fn regions_spread_evenly_and_only_those_of_a_lost_node_move() {
        let three = of(&[1, 2, 3]);
        let two = of(&[1, 3]);
        for node in 1..=3 {
            assert!((900..1100).contains(&three.iter().filter(|it| **it == node).count()));
        }
        assert!(three.iter().zip(two).all(|(before, after)| *before == 2 || *before == after));
    }
}
