//! Checks a table's indexes against its rows, and sums its contents. Both read a page at a time, so
//! memory does not grow with the table.

use reckon_catalog::{Decoder, Encoder, Field, KeyRef, Table, describe_key};
use reckon_error::Result;
use reckon_store::{Entries, Snapshot, for_each_page};
use reckon_table::IndexEntries;
use reckon_types::{Batch, TimeZone};

pub struct Checker<'a> {
    pub snapshot: &'a dyn Snapshot,
    pub table: &'a Table,
    /// Sees whatever is read, and may stop the work.
    pub on_read: &'a dyn Fn(&Entries) -> Result<()>,
}

pub struct Report {
    pub rows: u64,
    /// At most two lines for each key. Empty if the table is sound.
    pub faults: Vec<String>,
}

/// How many rows have one kind of fault, and the key of the first.
#[derive(Clone, Default)]
struct Tally {
    rows: u64,
    first: Vec<u8>,
}

impl Tally {
    fn add(&mut self, row_key: &[u8]) {
        if self.rows == 0 {
            self.first = row_key.to_vec();
        }
        self.rows += 1;
    }
}

/// What the look-ups in one index have found.
#[derive(Clone, Default)]
struct IndexTally {
    found_entries: u64,
    missing: Tally,
}

impl Checker<'_> {
    /// Looks up the entries that each row should have in each index. Every entry names its row, so an
    /// index that has them all, and no others, is exact.
    ///
    /// Bytes that cannot be read or decoded fail it with 1877.
    pub fn check(&self) -> Result<Report> {
        let table = self.table;
        let encoder = Encoder::new(table);
        let mut rows = 0;
        let mut misplaced = Tally::default();
        let mut key = Vec::new();
        let mut tallies = vec![IndexTally::default(); table.indexes.len()];
        self.for_each_batch(|page, batch| {
            rows += page.len() as u64;
            for (row, (row_key, _)) in page.iter().enumerate() {
                encoder.row_key(batch, row, &mut key);
                if !table.primary_key.is_empty() && key != row_key {
                    misplaced.add(row_key);
                }
            }
            for (index, tally) in table.indexes.iter().zip(&mut tallies) {
                let mut expected = IndexEntries::default();
                expected.add_all(&encoder, index, batch, page);
                self.look_up(&expected, page, tally)?;
            }
            Ok(())
        })?;

        let describe = |what: String, Tally { rows, first }: &Tally| {
            (*rows > 0).then(|| format!("{what}: {rows}, first {}", describe_key(table, first)))
        };
        let mut faults = Vec::from_iter(describe("Rows under a wrong key".into(), &misplaced));
        for (index, tally) in table.index_keys().zip(&tallies) {
            let name = table.name_of(index);
            faults.extend(describe(format!("Rows missing from index '{name}'"), &tally.missing));
            let stray = self.count(index)?.saturating_sub(tally.found_entries);
            if stray > 0 {
                faults.push(format!("Entries of index '{name}' that match no row: {stray}"));
            }
        }
        Ok(Report { rows, faults })
    }

    /// The sum of the rows' CRC-32s. It depends on their values alone, not on their order, the
    /// indexes or the stored format.
    pub fn checksum(&self) -> Result<u32> {
        let mut sum = 0_u32;
        let mut text = Vec::new();
        self.for_each_batch(|_, batch| {
            for row in 0..batch.len() {
                let mut crc = crc32fast::Hasher::new();
                for (cells, column) in batch.columns().iter().zip(&self.table.columns) {
                    text.clear();
                    cells.write_text(row, &column.data_type, &mut text);
                    let length = if cells.is_null(row) { u32::MAX } else { text.len() as u32 };
                    crc.update(&length.to_le_bytes());
                    crc.update(&text);
                }
                sum = sum.wrapping_add(crc.finalize());
            }
            Ok(())
        })?;
        Ok(sum)
    }

    fn for_each_batch(&self, mut visit: impl FnMut(&Entries, &Batch) -> Result<()>) -> Result<()> {
        let fields: Vec<_> = (0..self.table.columns.len()).map(Field::Utc).collect();
        let decoder = Decoder::new(self.table, KeyRef::Primary, &fields);
        for_each_page(self.snapshot, &self.table.range_of(KeyRef::Primary), |page| {
            (self.on_read)(page)?;
            visit(page, &decoder.decode(page, 0..page.len(), &TimeZone::UTC)?)
        })
    }

    /// `expected` are the entries of the rows in `page`.
    fn look_up(
        &self,
        expected: &IndexEntries,
        page: &Entries,
        tally: &mut IndexTally,
    ) -> Result<()> {
        let mut expected = Vec::from_iter(expected.iter());
        expected.sort_unstable_by_key(|entry| entry.key);
        let keys: Vec<&[u8]> = expected.iter().map(|entry| entry.key).collect();
        let mut found = Entries::new();
        self.snapshot.get_many(&keys, usize::MAX, &mut found)?;
        (self.on_read)(&found)?;
        let mut found = found.iter().peekable();
        let mut is_reported = vec![false; page.len()];
        for entry in expected {
            if found.next_if(|(key, _)| *key == entry.key) == Some((entry.key, entry.value)) {
                tally.found_entries += 1;
            } else if !is_reported[entry.row] {
                is_reported[entry.row] = true;
                tally.missing.add(page.get(entry.row).0);
            }
        }
        Ok(())
    }

    fn count(&self, index: KeyRef) -> Result<u64> {
        let mut entries = 0;
        for_each_page(self.snapshot, &self.table.range_of(index), |page| {
            entries += page.len() as u64;
            (self.on_read)(page)
        })?;
        Ok(entries)
    }
}
