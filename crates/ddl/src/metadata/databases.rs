//! `SCHEMATA` and SHOW DATABASES.

use std::sync::Arc;

use reckon_catalog::{SeenBy, SystemTable};

use super::{CATALOG, EXACT_NAME, Metadata};

const SEEN_BY: SeenBy = SeenBy::DatabaseUsers { database: "SCHEMA_NAME" };

pub(super) fn table(metadata: Metadata) -> Arc<SystemTable> {
    SystemTable::build("SCHEMATA", SEEN_BY, move || Ok(metadata.databases()))
        .column("CATALOG_NAME", |_| CATALOG)
        .typed_column("SCHEMA_NAME", EXACT_NAME, |row| row.name.clone())
        .column("DEFAULT_CHARACTER_SET_NAME", |row| row.collation.charset().name())
        .column("DEFAULT_COLLATION_NAME", |row| row.collation.name())
        .column("SQL_PATH", |_| None::<String>)
        .column("DEFAULT_ENCRYPTION", |_| "NO")
        .finish()
}

pub(super) fn show(metadata: &Metadata, heading: String) -> Arc<SystemTable> {
    let databases = metadata.databases();
    SystemTable::build("", SEEN_BY, move || Ok(databases.clone()))
        .hidden_column("SCHEMA_NAME", |row| row.name.clone())
        .typed_column(heading, EXACT_NAME, |row| row.name.clone())
        .finish()
}
