use reckon_error::Result;

use crate::{Direction, Entries, KeyRange, ReadLimit, Scanned, Snapshot};

const PAGE: ReadLimit = ReadLimit { keys: 16 * 1024, bytes: 1 << 20 };

/// Reads a whole range in bounded memory. No page is empty.
pub fn for_each_page(
    snapshot: &dyn Snapshot,
    range: &KeyRange,
    mut visit: impl FnMut(&Entries) -> Result<()>,
) -> Result<()> {
    let mut rest = range.clone();
    let mut page = Entries::new();
    loop {
        page.clear();
        let scanned = snapshot.scan(&rest, Direction::Forward, PAGE, &mut page)?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        visit(&page)?;
        if scanned == Scanned::Complete {
            return Ok(());
        }
        rest.resume_after(last, Direction::Forward);
    }
}
