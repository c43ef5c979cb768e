//! Statements that change the schema ([`Ddl`]), and tables that describe it ([`Metadata`]).
//!
//! A statement locks the tables that it names, works out their new definitions, stores the entries
//! of any new index, and then makes one atomic [`Catalog::change`](reckon_catalog::Catalog::change).

mod alter;
mod create;
mod databases;
mod define;
mod errors;
mod index_build;
mod locks;
mod metadata;
mod statement;
mod tables;

pub use metadata::Metadata;
pub use statement::{Ddl, Done};
