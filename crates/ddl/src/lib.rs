//! Statements that change the schema ([`Ddl`]), and tables that describe it ([`Metadata`]).
//!
//! A statement locks the tables that it names, works out their new definitions, stores any new
//! indexes or rebuilt rows, and then makes one atomic [`Catalog::change`](reckon_catalog::Catalog::change).

mod alter;
mod create;
mod create_select;
mod databases;
mod define;
mod errors;
mod index_build;
mod locks;
mod metadata;
mod online;
mod statement;
mod tables;
mod temporary;
mod view;

pub use create_select::Filling;
pub use define::TypeReader;
pub use metadata::{Asker, Figures, Metadata};
pub use online::sweep_change_logs;
pub use statement::{Ddl, Done, Follower, Stage};
pub use temporary::Temporary;
