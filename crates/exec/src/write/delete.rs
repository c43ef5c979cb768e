use reckon_error::Result;
use reckon_plan::RowsToChange;
use reckon_table::{Row, RowChange};
use reckon_txn::LockMode;
use reckon_types::Completion;

use super::writer::Writer;

pub(super) fn run(writer: &mut Writer, chosen: &RowsToChange) -> Result<Completion> {
    let cx = &writer.run.cx;
    let mut source = writer.run.build(&chosen.source)?;
    let mut affected_rows = 0;
    while let Some(rows) = source.next(cx)? {
        if !chosen.is_join && !writer.rows.has_children(0) {
            writer.rows.apply(0, &RowChange::delete(&rows))?;
            affected_rows += rows.len() as u64;
            continue;
        }
        // A row may come twice, or a cascade may have got to it first, so each is read again.
        for at in 0..rows.len() {
            cx.check()?;
            for &(target, first) in &chosen.tables {
                let key_at = first + writer.plan.targets[target].table.columns.len();
                if let Some(key) = (Row { batch: &rows, at }).key(key_at)
                    && let Some(current) =
                        writer.rows.reader(target).row(key, LockMode::Exclusive)?
                {
                    let change = RowChange::delete(&current);
                    let deleted = writer.attempt(|rows| rows.apply(target, &change))?;
                    affected_rows += u64::from(deleted.is_some());
                }
            }
        }
    }
    Ok(Completion { affected_rows, ..Completion::default() })
}
