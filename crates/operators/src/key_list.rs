/// One buffer would hold up to twice the keys, and three times while it moved.
const CHUNK_BYTES: usize = 64 << 10;

/// The keys of a hash table, by the order in which they came.
#[derive(Default)]
pub(crate) struct KeyList {
    chunks: Vec<Vec<u8>>,
    /// Each key's chunk, and where it ends there.
    ends: Vec<(u32, u32)>,
    /// Of all chunks but the last.
    full_bytes: usize,
}

impl KeyList {
    /// Returns the key's position.
    #[inline]
    pub(crate) fn push(&mut self, key: &[u8]) -> u32 {
        match self.chunks.last_mut() {
            Some(chunk) if chunk.len() + key.len() <= CHUNK_BYTES => chunk.extend_from_slice(key),
            _ => self.begin_chunk(key),
        }
        let last = self.chunks.len() - 1;
        self.ends.push((last as u32, self.chunks[last].len() as u32));
        self.ends.len() as u32 - 1
    }

    #[inline]
    pub(crate) fn get(&self, position: u32) -> &[u8] {
        let (chunk, end) = self.ends[position as usize];
        let previous = position.checked_sub(1).map(|previous| self.ends[previous as usize]);
        let start = previous.filter(|previous| previous.0 == chunk).map_or(0, |(_, end)| end);
        &self.chunks[chunk as usize][start as usize..end as usize]
    }

    pub(crate) fn held_bytes(&self) -> usize {
        let last = self.chunks.last().map_or(0, Vec::capacity);
        self.full_bytes + last + self.ends.capacity() * size_of::<(u32, u32)>()
    }

    #[cold]
    fn begin_chunk(&mut self, key: &[u8]) {
        // The first one grows as it fills, since most tables are small.
        let full = self.chunks.last().map(Vec::capacity);
        self.full_bytes += full.unwrap_or(0);
        let mut chunk = Vec::with_capacity(full.map_or(0, |_| CHUNK_BYTES).max(key.len()));
        chunk.extend_from_slice(key);
        self.chunks.push(chunk);
    }
}
