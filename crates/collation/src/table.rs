//! Reads the files in `tables/` in place. Their format is described in the crate's README.

const PAGE_ENTRIES: usize = 256;

/// A 16-bit entry for each code point, in pages that are stored once however often they occur.
pub(crate) struct Table {
    page_numbers: &'static [u8],
    entries: &'static [[u8; 2]],
}

impl Table {
    /// Returns the table at the start of `file`, and the 16-bit words after it.
    pub(crate) const fn parse(file: &'static [u8], code_points: u32) -> (Self, &'static [[u8; 2]]) {
        let (page_numbers, words) = file.split_at(code_points as usize / PAGE_ENTRIES);
        // Pages are numbered as they first occur.
        let mut pages = 0;
        let mut at = 0;
        while at < page_numbers.len() {
            pages += (page_numbers[at] as usize == pages) as usize;
            at += 1;
        }
        let (entries, rest) = words.as_chunks().0.split_at(pages * PAGE_ENTRIES);
        (Self { page_numbers, entries }, rest)
    }

    #[inline]
    pub(crate) const fn page_number(&self, code: u32) -> usize {
        self.page_numbers[code as usize / PAGE_ENTRIES] as usize
    }

    #[inline]
    pub(crate) const fn entry(&self, code: u32) -> u16 {
        let page = self.page_number(code);
        u16::from_be_bytes(self.entries[page * PAGE_ENTRIES + code as usize % PAGE_ENTRIES])
    }
}
