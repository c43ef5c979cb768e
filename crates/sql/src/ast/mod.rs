//! The syntax tree: plain owned data, with no names resolved and no types inferred.
//!
//! Names of schema objects are as written, without their quotes. Names that MySQL reads
//! case-blind and that come from a fixed list (functions, hints, units, system variables, character
//! sets, collations) are folded as each field says.

mod accounts;
mod admin;
mod data_type;
mod ddl;
mod dml;
mod expr;
mod hints;
mod json;
mod maintenance;
mod names;
mod privileges;
mod query;
mod resources;
mod statement;
mod walk;

pub use accounts::*;
pub use admin::*;
pub use data_type::*;
pub use ddl::*;
pub use dml::*;
pub use expr::*;
pub use hints::*;
pub use json::*;
pub use maintenance::*;
pub use names::*;
pub use privileges::*;
pub use query::*;
pub use resources::*;
pub use statement::*;
pub use walk::Node;
