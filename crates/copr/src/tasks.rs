//! Cuts keys at region boundaries.

use std::collections::VecDeque;
use std::sync::Arc;

use reckon_peers::NodeId;
use reckon_store::{Direction, Key, KeyRange};

use crate::regions::RegionMap;
use crate::{Keys, Placement, Task};

/// One task for each region that the keys touch, in scan order. Tasks are made on demand, so a
/// reader's memory does not grow with the number of regions.
pub(crate) struct Tasks {
    map: Arc<RegionMap>,
    direction: Direction,
    rest: Rest,
    /// The region of the previous task. The next one is usually beside it.
    position: usize,
    /// Tasks that were made, and wait for more of their store to share a request with.
    gathered: Vec<(Option<NodeId>, Vec<Task>)>,
}

enum Rest {
    Points(VecDeque<Key>),
    Ranges(VecDeque<KeyRange>),
}

impl Tasks {
    pub(crate) fn new(keys: Keys, direction: Direction, map: Arc<RegionMap>) -> Self {
        let rest = match keys {
            Keys::Points(keys) => Rest::Points(keys.into_vec().into()),
            Keys::Ranges(ranges) => Rest::Ranges(ranges.into()),
        };
        Self { map, direction, rest, position: 0, gathered: Vec::new() }
    }

    /// The tasks of the next request: up to `width` of one store. None are left if it is empty.
    pub(crate) fn next_request(&mut self, width: usize, placement: &Placement) -> Arc<[Task]> {
        if placement.stores() == 1 && self.gathered.is_empty() {
            return self.take(width).collect();
        }
        while let Some(task) = self.next() {
            let store = placement.store_of(task.region.id);
            let at = self.gathered.iter().position(|(own, _)| *own == store).unwrap_or_else(|| {
                self.gathered.push((store, Vec::new()));
                self.gathered.len() - 1
            });
            self.gathered[at].1.push(task);
            if self.gathered[at].1.len() >= width {
                return self.gathered.remove(at).1.into();
            }
        }
        if self.gathered.is_empty() { Arc::default() } else { self.gathered.remove(0).1.into() }
    }

    pub(crate) fn has_ranges(&self) -> bool {
        matches!(self.rest, Rest::Ranges(_))
    }
}

impl Iterator for Tasks {
    type Item = Task;

    fn next(&mut self) -> Option<Task> {
        let keys = match &mut self.rest {
            Rest::Points(keys) => {
                self.position = self.map.locate(keys.front()?, self.position);
                let region = &self.map[self.position].range;
                let others = keys.iter().skip(1).take_while(|key| region.contains(key)).count();
                Keys::Points(keys.drain(..=others).collect())
            }
            Rest::Ranges(ranges) => {
                let first = ranges.front()?;
                self.position = match self.direction {
                    Direction::Forward => self.map.locate(&first.start, self.position),
                    Direction::Backward => self.map.locate_before(&first.end),
                };
                Keys::Ranges(take_within(ranges, &self.map[self.position].range, self.direction))
            }
        };
        Some(Task { region: self.map[self.position].version, keys })
    }
}

/// Moves out the leading parts of `ranges` that lie in `region`.
fn take_within(
    ranges: &mut VecDeque<KeyRange>,
    region: &KeyRange,
    direction: Direction,
) -> Vec<KeyRange> {
    let mut within = Vec::new();
    while let Some(range) = ranges.front_mut() {
        let part = range.intersect(region);
        if part.is_empty() {
            break;
        }
        match direction {
            Direction::Forward => range.start = part.end.clone(),
            Direction::Backward => range.end = part.start.clone(),
        }
        within.push(part);
        if range.is_empty() {
            ranges.pop_front();
        }
    }
    within
}
