use hashbrown::HashSet;
use reckon_collation::Collation;
use reckon_types::Value;

use super::Cell;

/// The items of an `IN` list, ready to be searched.
#[derive(Default)]
pub(crate) struct ListIndex {
    pub(super) integers: HashSet<i128>,
    /// Items of any other class, in order.
    pub(super) sorted: Vec<Value>,
    pub(super) has_null: bool,
    /// Positions of the items that depend on the row.
    pub(super) varying: Vec<usize>,
}

impl ListIndex {
    pub(super) fn contains(&self, needle: Cell, collation: Collation) -> Option<bool> {
        let is_found = match needle.as_integer() {
            Some(integer) => self.integers.contains(&integer),
            None if needle.is_null() => return None,
            None => {
                let order = |item| Cell::from(item).compare(needle, collation);
                self.sorted.binary_search_by(|item| order(item).expect("neither is NULL")).is_ok()
            }
        };
        (is_found || !self.has_null).then_some(is_found)
    }
}
