//! `LIKE`.

const ANY_RUN: u32 = b'%' as u32;
const ANY_ONE: u32 = b'_' as u32;

/// Matches character by character, as MySQL does: `ß` equals `ss` but is not `LIKE` it.
///
/// On a mismatch only the latest `%` takes one more character. Going back to an earlier one cannot
/// help, since the latest can absorb whatever that would. So the time is at most text × pattern.
pub(crate) fn like<I: Iterator<Item = u32> + Clone>(
    mut text: I,
    mut pattern: I,
    escape: Option<u32>,
    same: impl Fn(u32, u32) -> bool,
) -> bool {
    let mut retry: Option<(I, I)> = None;
    loop {
        let matched = match pattern.next() {
            Some(ANY_RUN) => {
                if pattern.clone().next().is_none() {
                    return true;
                }
                retry = Some((text.clone(), pattern.clone()));
                continue;
            }
            Some(wanted) => {
                let Some(found) = text.next() else { return false };
                if Some(wanted) == escape {
                    same(found, pattern.next().unwrap_or(wanted))
                } else {
                    wanted == ANY_ONE || same(found, wanted)
                }
            }
            None if text.next().is_none() => return true,
            None => false,
        };
        if !matched {
            let Some((retry_text, retry_pattern)) = &mut retry else { return false };
            retry_text.next();
            (text, pattern) = (retry_text.clone(), retry_pattern.clone());
        }
    }
}
