//! Applies writes to their blocks, inside a transaction.
//!
//! Every block that it relies on is written too, because MongoDB finds conflicts only between writes.

use std::sync::Arc;

use mongodb::bson::{Document, doc};
use reckon_store::{Entries, Key, KeyRange, WriteBatch};

use super::block::{
    self, BLOCK_BYTES, END, LARGEST_INLINE_VALUE, PIECE_BYTES, StoredBlock, StoredValue,
};
use super::block_store::{BLOCKS, PIECES};
use super::finder::Finder;
use crate::engine::{Attempt, Failure};

/// Of the documents that one commit writes. MongoDB holds a transaction in its cache, and with the
/// least cache that is sensible, 1 GB, one of about twice this fails.
pub(super) const LARGEST_COMMIT_BYTES: usize = 100 << 20;
/// How many are in memory at a time.
const WINDOW_BLOCKS: usize = 256;
/// MongoDB takes 16 MB.
const COMMAND_BYTES: usize = 6 << 20;
/// A block that shrinks below this takes in the next.
const SMALL_BLOCK_BYTES: usize = BLOCK_BYTES / 4;

pub(super) struct Rewrite<'a, 'f> {
    finder: &'a mut Finder<'f>,
    mark: i64,
    /// For each kind, what is not sent yet.
    statements: [Vec<Document>; KINDS.len()],
    unsent_bytes: usize,
    written_bytes: usize,
}

/// Sent in this order, since a new document may take the id of one that is deleted.
#[derive(Clone, Copy)]
enum Kind {
    DeletePiece,
    InsertPiece,
    DeleteBlock,
    ReplaceBlock,
    InsertBlock,
}

/// The command, the collection and the field of the statements, for each [`Kind`].
const KINDS: [[&str; 3]; 5] = [
    ["delete", PIECES, "deletes"],
    ["insert", PIECES, "documents"],
    ["delete", BLOCKS, "deletes"],
    ["update", BLOCKS, "updates"],
    ["insert", BLOCKS, "documents"],
];

/// A range's entries as they will be. The document of its start exists.
struct Draft {
    range: KeyRange,
    entries: Entries,
    has_shrunk: bool,
}

impl Draft {
    fn wants_next(&self) -> bool {
        self.has_shrunk
            && *self.range.end != *END
            && block::encoded_bytes(&self.entries) < SMALL_BLOCK_BYTES
    }
}

/// The least key of `writes` at or after `from`.
pub(super) fn first_write(writes: &WriteBatch, from: &[u8]) -> Option<Key> {
    writes.range(&KeyRange::new(from, END)).next().map(|(key, _)| key.into())
}

impl<'a, 'f> Rewrite<'a, 'f> {
    pub(super) fn apply(finder: &'a mut Finder<'f>, writes: &WriteBatch) -> Attempt<()> {
        let mark = fastrand::i64(..);
        let statements = Default::default();
        let mut rewrite = Self { finder, mark, statements, unsent_bytes: 0, written_bytes: 0 };
        let mut start = Key::default();
        loop {
            let blocks =
                rewrite.finder.locate(&|from| first_write(writes, from), &start, WINDOW_BLOCKS)?;
            let Some(last) = blocks.last() else { return Ok(()) };
            start = last.range.end.clone();
            rewrite.rewrite_window(&blocks, writes)?;
            // The next window may begin with a block that this one has taken in.
            rewrite.send()?;
        }
    }

    fn rewrite_window(&mut self, blocks: &[Arc<StoredBlock>], writes: &WriteBatch) -> Attempt<()> {
        let mut drafts =
            blocks.iter().map(|it| self.draft(it, writes)).collect::<Attempt<Vec<_>>>()?;
        let is_drafted =
            |start: &Key| blocks.binary_search_by(|it| it.range.start.cmp(start)).is_ok();
        let wanted = drafts.iter().filter(|it| it.wants_next() && !is_drafted(&it.range.end));
        let wanted: Vec<Key> = wanted.map(|draft| draft.range.end.clone()).collect();
        if !wanted.is_empty() {
            drafts.extend(self.finder.by_start(&wanted)?.into_iter().map(|next| Draft {
                range: next.range.clone(),
                entries: next.entries.clone(),
                has_shrunk: false,
            }));
            drafts.sort_by(|a, b| a.range.start.cmp(&b.range.start));
        }
        let mut drafts = drafts.into_iter().peekable();
        while let Some(mut draft) = drafts.next() {
            while let Some(next) =
                drafts.next_if(|it| it.range.start == draft.range.end && draft.wants_next())
            {
                self.add(Kind::DeleteBlock, deletion(block::id_of(&next.range.start)), 0)?;
                next.entries.iter().for_each(|(key, value)| draft.entries.push(key, value));
                draft.range.end = next.range.end;
            }
            self.store(&draft)?;
        }
        Ok(())
    }

    fn draft(&mut self, block: &StoredBlock, writes: &WriteBatch) -> Attempt<Draft> {
        let mut entries = Entries::new();
        let mut old = block.entries.iter().peekable();
        let mut bytes = Vec::new();
        for (key, value) in writes.range(&block.range) {
            while let Some((key, value)) = old.next_if(|it| it.0 < key) {
                entries.push(key, value);
            }
            if let Some(StoredValue::Pieces(count)) =
                old.next_if(|it| it.0 == key).map(|it| StoredValue::read(it.1))
            {
                for number in 0..count {
                    self.add(Kind::DeletePiece, deletion(block::piece_id(key, number)), 0)?;
                }
            }
            if let Some(value) = value {
                self.place(key, value)?.write(&mut bytes);
                entries.push(key, &bytes);
            }
        }
        old.for_each(|(key, value)| entries.push(key, value));
        Ok(Draft {
            range: block.range.clone(),
            has_shrunk: entries.len() < block.entries.len(),
            entries,
        })
    }

    fn place<'v>(&mut self, key: &[u8], value: &'v [u8]) -> Attempt<StoredValue<'v>> {
        if value.len() <= LARGEST_INLINE_VALUE {
            return Ok(StoredValue::Inline(value));
        }
        for (piece, number) in value.chunks(PIECE_BYTES).zip(0..) {
            let document =
                doc! { "_id": block::piece_id(key, number), "data": block::binary(piece.into()) };
            self.add(Kind::InsertPiece, document, piece.len() + 2 * key.len())?;
        }
        Ok(StoredValue::Pieces(value.len().div_ceil(PIECE_BYTES) as u32))
    }

    fn store(&mut self, draft: &Draft) -> Attempt<()> {
        for (range, data) in block::pack(&draft.range, &draft.entries) {
            self.finder.blocks.directory.learn(&range);
            let bytes = data.len() + 4 * range.start.len() + 2 * range.end.len();
            let document = block::document(&range, data, self.mark);
            if range.start == draft.range.start {
                let query = doc! { "_id": block::id_of(&range.start) };
                self.add(Kind::ReplaceBlock, doc! { "q": query, "u": document }, bytes)?;
            } else {
                self.add(Kind::InsertBlock, document, bytes)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, kind: Kind, statement: Document, bytes: usize) -> Attempt<()> {
        self.written_bytes += bytes;
        if self.written_bytes > LARGEST_COMMIT_BYTES {
            let reason = format!("it would write more than {} MB", LARGEST_COMMIT_BYTES >> 20);
            return Err(Failure::TooLarge(reason));
        }
        self.statements[kind as usize].push(statement);
        self.unsent_bytes += bytes;
        if self.unsent_bytes >= COMMAND_BYTES { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> Attempt<()> {
        self.unsent_bytes = 0;
        for ([command, collection, field], statements) in
            KINDS.into_iter().zip(std::mem::take(&mut self.statements))
        {
            if !statements.is_empty() {
                self.finder.run(doc! { command: collection, field: statements })?;
            }
        }
        Ok(())
    }
}

fn deletion(id: String) -> Document {
    doc! { "q": { "_id": id }, "limit": 1 }
}
