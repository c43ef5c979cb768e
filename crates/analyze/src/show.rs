//! The SHOW statements about statistics.

use std::sync::Arc;

use jiff::Timestamp;
use reckon_catalog::{SeenBy, SystemTable, SystemTableBuilder, Table, TableRight};
use reckon_sql::ast::ShowKind;
use reckon_stats::{Distribution, Subject};
use reckon_types::DataType;

use crate::Statistics;
use crate::counts::RowCounts;

/// A column or an index, and the number of one of its buckets or top values.
type Item = (Arc<Table>, (Arc<Distribution>, usize));

/// Statistics hold values from the tables.
const SEEN_BY: SeenBy =
    SeenBy::TableUsers { database: "Db_name", table: "Table_name", needs: TableRight::Select };

impl Statistics {
    /// `None` for a kind that is not about statistics. `instance` is this server's address.
    pub fn show(&self, kind: &ShowKind, instance: &str) -> Option<Arc<SystemTable>> {
        Some(match kind {
            ShowKind::StatsMeta => self
                .counts()
                .column("Update_time", |(_, counts)| counts.updated_at)
                .column("Modify_count", |(_, counts)| counts.modified)
                .column("Row_count", |(_, counts)| counts.rows())
                .column("Last_analyze_time", |(_, counts)| counts.analyzed.map(|(at, _)| at))
                .finish(),
            ShowKind::StatsHealthy => {
                self.counts().column("Healthy", |(_, counts)| counts.healthy()).finish()
            }
            ShowKind::StatsHistograms => self
                .items(|_| 1)
                .column("Update_time", |(_, (it, _))| Timestamp::from_second(it.analyzed_at).ok())
                .column("Distinct_count", |(_, (it, _))| it.measures().distinct)
                .column("Null_count", |(_, (it, _))| it.measures().nulls)
                .column("Avg_col_size", |(_, (it, _))| rounded(it.average_bytes(), 2))
                .column("Correlation", |(_, (it, _))| rounded(it.correlation, 6))
                .finish(),
            ShowKind::StatsBuckets => self
                .items(|it| it.buckets.len())
                .column("Bucket_id", |(_, (_, at))| *at as u64)
                .column("Count", |(_, (it, at))| it.buckets[*at].rows_through)
                .column("Repeats", |(_, (it, at))| it.buckets[*at].repeats)
                .typed_column("Lower_Bound", DataType::TEXT, |(_, (it, at))| {
                    it.buckets[*at].lower.clone()
                })
                .typed_column("Upper_Bound", DataType::TEXT, |(_, (it, at))| {
                    it.buckets[*at].upper.clone()
                })
                .column("Ndv", |(_, (it, at))| it.buckets[*at].distinct)
                .finish(),
            ShowKind::StatsTopN => self
                .items(|it| it.top.len())
                .typed_column("Value", DataType::TEXT, |(_, (it, at))| it.top[*at].text.clone())
                .column("Count", |(_, (it, at))| it.top[*at].rows)
                .finish(),
            ShowKind::AnalyzeStatus => self.status(instance.to_owned()),
            _ => return None,
        })
    }

    fn status(&self, instance: String) -> Arc<SystemTable> {
        let jobs = self.jobs.newest_first();
        SystemTable::build("", SeenBy::table_users(TableRight::Select), move || Ok(jobs.clone()))
            .column("Table_schema", |job| job.database.clone())
            .column("Table_name", |job| job.table.clone())
            .column("Partition_name", |_| "")
            .typed_column("Job_info", DataType::TEXT, |job| job.info.clone())
            .column("Processed_rows", |job| job.processed_rows)
            .column("Start_time", |job| job.started_at)
            .column("End_time", |job| job.ended_at)
            .column("State", |job| job.state())
            .typed_column("Fail_reason", DataType::TEXT, |job| job.failure.clone())
            .column("Instance", move |_| instance.clone())
            .column("Process_ID", |job| {
                job.ended_at.is_none().then_some(u64::from(job.connection_id))
            })
            .column("Remaining_seconds", |job| job.remaining_seconds())
            .column("Progress", |job| rounded(job.progress(), 4))
            .column("Estimated_total_rows", |job| job.total_rows())
            .finish()
    }

    fn counts(&self) -> SystemTableBuilder<(Arc<Table>, RowCounts)> {
        let counts = |table: &Arc<Table>| {
            Some((table.clone(), self.inspect(table.storage(), |it| it.counter.counts)?))
        };
        let rows: Vec<_> = self.catalog.schema().tables().filter_map(counts).collect();
        with_table_names(SystemTable::build("", SEEN_BY, move || Ok(rows.clone())))
    }

    /// A table with `count` rows for each column and index. They are made as they are read.
    fn items(&self, count: fn(&Distribution) -> usize) -> SystemTableBuilder<Item> {
        let mut subjects = Vec::new();
        for table in self.catalog.schema().tables() {
            let stats = self.of(table).unwrap_or_default();
            subjects.extend(stats.current(table).map(|it| (table.clone(), it.clone())));
        }
        let items = move |(table, it): (Arc<Table>, Arc<Distribution>)| {
            (0..count(&it)).map(move |at| (table.clone(), (it.clone(), at)))
        };
        with_table_names(SystemTable::build("", SEEN_BY, move || {
            Ok(subjects.clone().into_iter().flat_map(items))
        }))
        .column("Column_name", |(table, (it, _))| name(table, it.subject))
        .column("Is_index", |(_, (it, _))| i64::from(!matches!(it.subject, Subject::Column(_))))
    }
}

fn with_table_names<T: 'static>(
    table: SystemTableBuilder<(Arc<Table>, T)>,
) -> SystemTableBuilder<(Arc<Table>, T)> {
    table
        .column("Db_name", |(table, _)| table.database.clone())
        .column("Table_name", |(table, _)| table.name.clone())
        .column("Partition_name", |_| "")
}

fn name(table: &Table, subject: Subject) -> Option<String> {
    Some(match subject {
        Subject::Column(id) => table.columns.iter().find(|it| it.id == id)?.name.clone(),
        Subject::PrimaryKey => "PRIMARY".into(),
        Subject::Index(id) => table.indexes.iter().find(|it| it.id == id)?.name.clone(),
    })
}

fn rounded(value: f64, places: i32) -> f64 {
    (value * 10_f64.powi(places)).round() / 10_f64.powi(places) + 0.0
}
