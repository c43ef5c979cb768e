use reckon_error::Result;
use reckon_plan::Chosen;
use reckon_txn::LockMode;
use reckon_types::Completion;

use super::{Writer, row_key};

pub(super) fn run(writer: &mut Writer, chosen: &Chosen) -> Result<Completion> {
    let cx = &writer.run.cx;
    let (mut source, mut affected_rows) = (writer.run.build(&chosen.source)?, 0);
    while let Some(rows) = source.next(cx)? {
        if !chosen.is_join && writer.children(0).is_empty() {
            writer.delete(0, &rows)?;
            affected_rows += rows.len() as u64;
            continue;
        }
        // A row may come twice, or a cascade may have got to it first, so each is read again.
        for row in (0..rows.len()).map(|row| rows.slice(row, 1)) {
            cx.check()?;
            for &(target, first) in &chosen.tables {
                let key_at = first + writer.plan.targets[target].table.columns.len();
                if let Some(key) = row_key(&row, key_at, 0)
                    && let Some(current) =
                        writer.tables[target].current(key, LockMode::Exclusive)?
                {
                    let deleted = writer.attempt(|writer| writer.delete(target, &current))?;
                    affected_rows += u64::from(deleted.is_some());
                }
            }
        }
    }
    Ok(Completion { affected_rows, ..Completion::default() })
}
