//! Arrays and objects. An object is held as an array of its keys and values in turn.

use super::{Json, write_value};

/// The elements of an array, or those that are left of them.
#[derive(Clone, Copy, Debug)]
pub struct Elements<'a> {
    bytes: &'a [u8],
    pub(super) nesting: u8,
}

/// The members of an object, in MySQL's order: shorter keys first, then by their bytes.
#[derive(Clone, Copy, Debug)]
pub struct Members<'a>(pub(super) Elements<'a>);

impl<'a> Elements<'a> {
    /// Where the next element lies in memory, which tells it from all others in its document.
    pub fn address(&self) -> usize {
        self.bytes.as_ptr().addr()
    }

    pub(super) fn read(body: &'a [u8]) -> Option<Self> {
        body.split_first().map(|(nesting, bytes)| Self { bytes, nesting: *nesting })
    }

    pub(super) fn write(self, tag: u8, out: &mut Vec<u8>) {
        write_value(tag, &[self.nesting], self.bytes, out);
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = Json<'a>;

    fn next(&mut self) -> Option<Json<'a>> {
        // The test bounds all recursion into a document, whatever its bytes.
        Json::take(&mut self.bytes).filter(|element| element.nesting() < self.nesting)
    }
}

impl<'a> Members<'a> {
    /// As [`Elements::address`].
    pub fn address(&self) -> usize {
        self.0.address()
    }

    pub fn get(mut self, wanted: &[u8]) -> Option<Json<'a>> {
        self.find(|(key, _)| *key == wanted).map(|(_, value)| value)
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a [u8], Json<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let Json::String(key) = self.0.next()? else { return None };
        Some((key, self.0.next()?))
    }
}

/// Gathers the elements of an array or the members of an object.
#[derive(Clone, Default)]
pub struct Builder {
    bytes: Vec<u8>,
    deepest: u8,
}

impl Builder {
    pub fn push(&mut self, element: Json) {
        self.deepest = self.deepest.max(element.nesting());
        element.write(&mut self.bytes);
    }

    pub fn push_member(&mut self, key: &[u8], value: Json) {
        self.push(Json::String(key));
        self.push(value);
    }

    /// Adds all that `later` has gathered.
    pub fn append(&mut self, later: &Self) {
        self.deepest = self.deepest.max(later.deepest);
        self.bytes.extend_from_slice(&later.bytes);
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn array(&self) -> Json<'_> {
        Json::Array(self.elements())
    }

    /// Of members that share a key, the last stays.
    pub fn object(&mut self) -> Json<'_> {
        let members = Members(self.elements());
        if !members.map(|(key, _)| (key.len(), key)).is_sorted_by(|a, b| a < b) {
            let mut sorted: Vec<_> = members.collect();
            sorted.reverse();
            sorted.sort_by_key(|(key, _)| (key.len(), *key));
            sorted.dedup_by_key(|(key, _)| *key);
            *self = sorted.into_iter().collect();
        }
        Json::Object(Members(self.elements()))
    }

    /// The values that were pushed, one after another.
    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    fn elements(&self) -> Elements<'_> {
        Elements { bytes: &self.bytes, nesting: self.deepest.saturating_add(1) }
    }
}

impl<'a> FromIterator<Json<'a>> for Builder {
    fn from_iter<I: IntoIterator<Item = Json<'a>>>(elements: I) -> Self {
        let mut builder = Self::default();
        elements.into_iter().for_each(|element| builder.push(element));
        builder
    }
}

impl<'a> FromIterator<(&'a [u8], Json<'a>)> for Builder {
    fn from_iter<I: IntoIterator<Item = (&'a [u8], Json<'a>)>>(members: I) -> Self {
        let mut builder = Self::default();
        members.into_iter().for_each(|(key, value)| builder.push_member(key, value));
        builder
    }
}
