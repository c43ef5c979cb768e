//! A table's statistics, and their stored form: a format byte, then the distributions in postcard.

use std::sync::Arc;

use reckon_catalog::Table;
use reckon_error::{Result, corrupt, internal};

use crate::survey::key_forms;
use crate::{Distribution, Subject};

const FORMAT: u8 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableStats {
    /// In order of subject.
    distributions: Vec<Arc<Distribution>>,
}

impl TableStats {
    pub(crate) fn new(mut distributions: Vec<Distribution>) -> Self {
        distributions.sort_by_key(|distribution| distribution.subject);
        Self { distributions: distributions.into_iter().map(Arc::new).collect() }
    }

    /// `None` if the subject was never analyzed, or has since been dropped or changed its type.
    pub fn get(&self, table: &Table, subject: Subject) -> Option<&Arc<Distribution>> {
        let at = self.distributions.binary_search_by_key(&subject, |it| it.subject).ok()?;
        let distribution = &self.distributions[at];
        let parts = subject.parts(table)?;
        key_forms(table, &parts).eq(distribution.key_forms.iter().copied()).then_some(distribution)
    }

    /// The distributions that still describe `table`: those of its columns, then of its keys.
    pub fn current<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = &'a Arc<Distribution>> {
        Subject::columns(table).chain(Subject::keys(table)).filter_map(|it| self.get(table, it))
    }

    /// Adds what `older` knows about the subjects that are missing here.
    pub fn inherit(&mut self, older: &Self, table: &Table) {
        let missing = older.current(table).filter(|it| self.get(table, it.subject).is_none());
        let missing: Vec<_> = missing.cloned().collect();
        self.distributions.extend(missing);
        self.distributions.sort_by_key(|distribution| distribution.subject);
    }

    pub fn remove(&mut self, subject: Subject) {
        self.distributions.retain(|distribution| distribution.subject != subject);
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let size = postcard::ser_flavors::Size::default();
        let size = postcard::serialize_with_flavor(&self.distributions, size).map_err(internal)?;
        let mut bytes = vec![FORMAT; 1 + size];
        postcard::to_slice(&self.distributions, &mut bytes[1..]).map_err(internal)?;
        Ok(bytes)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let body = bytes
            .strip_prefix(&[FORMAT])
            .ok_or_else(|| corrupt("statistics of an unknown format"))?;
        let distributions =
            postcard::from_bytes(body).map_err(|_| corrupt("a table's statistics"))?;
        Ok(Self::new(distributions))
    }
}
