//! What one ANALYZE wants to learn about one table.

use reckon_catalog::{Field, IndexId, KeyPart, KeyRef, Table};
use reckon_error::Result;
use reckon_types::{Class, DataType};
use serde::{Deserialize, Serialize};

use crate::Budget;

/// What a distribution describes. The order of the variants is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Subject {
    /// By the column's id.
    Column(u32),
    PrimaryKey,
    Index(IndexId),
}

impl Subject {
    pub fn columns(table: &Table) -> impl Iterator<Item = Self> {
        table.columns.iter().map(|column| Self::Column(column.id))
    }

    pub fn of_key(table: &Table, key: KeyRef) -> Self {
        table.index(key).map_or(Self::PrimaryKey, |index| Self::Index(index.id))
    }

    /// The primary key, if there is one, and the other indexes.
    pub fn keys(table: &Table) -> impl Iterator<Item = Self> {
        let primary = (!table.primary_key.is_empty()).then_some(Self::PrimaryKey);
        primary.into_iter().chain(table.indexes.iter().map(|index| Self::Index(index.id)))
    }

    /// `None` if the table has no such column or index.
    pub(crate) fn parts(self, table: &Table) -> Option<Vec<KeyPart>> {
        match self {
            Self::Column(id) => {
                let column = table.columns.iter().position(|column| column.id == id)?;
                Some(vec![KeyPart::ascending(column)])
            }
            Self::PrimaryKey => Some(table.primary_key.clone()).filter(|parts| !parts.is_empty()),
            Self::Index(id) => Some(table.indexes.iter().find(|it| it.id == id)?.parts.clone()),
        }
    }
}

/// Names the way that each part's values become keys. A distribution is void once that changes.
pub(crate) fn key_forms<'a>(table: &'a Table, parts: &'a [KeyPart]) -> impl Iterator<Item = u32> {
    parts.iter().map(|part| {
        let data_type = &table.columns[part.column].data_type;
        let form = match data_type.class() {
            Class::Null => 0,
            Class::Int => 1,
            Class::UInt => 2,
            Class::Double => 3,
            Class::Decimal => 4,
            Class::DateTime => 5,
            Class::Time => 6,
            Class::Bytes => 16 + u32::from(data_type.collation().id()),
        };
        2 * form + u32::from(part.descending)
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub buckets: usize,
    pub top_values: usize,
    pub sample: SampleSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SampleSize {
    Rows(usize),
    /// A share of the rows, above 0 and at most 1.
    Rate(f64),
}

impl SampleSize {
    /// Keeps each step of sorting a sample short enough for a prompt KILL.
    pub const MAX_ROWS: usize = 1_000_000;
}

impl Default for Options {
    fn default() -> Self {
        Self { buckets: 256, top_values: 100, sample: SampleSize::Rows(110_000) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub(crate) options: Options,
    pub(crate) budget: Budget,
    /// The columns that are read. Elsewhere in the survey a column is a position in this list.
    pub(crate) columns: Vec<SurveyedColumn>,
    pub(crate) groups: Vec<Group>,
    pub(crate) targets: Vec<SurveyedSubject>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SurveyedColumn {
    position: usize,
    pub(crate) data_type: DataType,
}

/// Columns whose values are counted together: one column, or the first few of an index.
#[derive(Serialize, Deserialize)]
pub(crate) struct Group {
    /// Ascending, so that indexes with the same columns share a group.
    pub(crate) columns: Vec<usize>,
    /// A constraint makes every value distinct, so it needs no sketch.
    pub(crate) unique: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SurveyedSubject {
    pub(crate) subject: Subject,
    pub(crate) parts: Vec<KeyPart>,
    pub(crate) key_forms: Vec<u32>,
    /// The group of each prefix of the parts.
    pub(crate) groups: Vec<usize>,
}

impl Survey {
    /// Plans to stay within `quota_bytes` while `scans` collectors are being filled at once.
    pub fn new(
        table: &Table,
        subjects: &[Subject],
        options: Options,
        quota_bytes: u64,
        scans: usize,
    ) -> Result<Self> {
        let mut columns = Vec::new();
        let mut groups = Vec::new();
        let mut targets = Vec::new();
        for &subject in subjects {
            let mut parts = subject.parts(table).ok_or_else(|| {
                reckon_error::internal("statistics of an unknown column or index")
            })?;
            let key_forms = key_forms(table, &parts).collect();
            for part in &mut parts {
                part.column = position_or_push(&mut columns, part.column);
            }
            let group_of_prefix = |length: usize| {
                let mut group: Vec<usize> = parts[..length].iter().map(|it| it.column).collect();
                group.sort_unstable();
                position_or_push(&mut groups, group)
            };
            let groups = (1..=parts.len()).map(group_of_prefix).collect();
            targets.push(SurveyedSubject { subject, parts, key_forms, groups });
        }
        let group = |group: Vec<usize>| Group {
            unique: is_unique(table, |position| group.iter().any(|at| columns[*at] == position)),
            columns: group,
        };
        let groups: Vec<Group> = groups.into_iter().map(group).collect();
        let sketches = groups.iter().filter(|group| !group.unique).count();
        let budget = Budget::new(quota_bytes, scans, columns.len(), sketches, targets.len())?;
        let column = |position: usize| SurveyedColumn {
            position,
            data_type: table.columns[position].data_type.clone(),
        };
        Ok(Self {
            options,
            budget,
            columns: columns.into_iter().map(column).collect(),
            groups,
            targets,
        })
    }

    /// The columns of the batches that a collector takes.
    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|column| Field::Utc(column.position)).collect()
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }
}

/// Whether the chosen columns include all those of a unique key.
fn is_unique(table: &Table, chosen: impl Fn(usize) -> bool) -> bool {
    let unique = table.indexes.iter().filter(|index| index.is_unique()).map(|index| &index.parts);
    unique
        .chain([&table.primary_key])
        .any(|parts| !parts.is_empty() && parts.iter().all(|part| chosen(part.column)))
}

fn position_or_push<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
