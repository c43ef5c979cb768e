//! What a statement may do.
//!
//! Every statement passes [`statements::authorize`], whose matches name each kind, so a new kind does
//! not compile until it is given its privileges. The tables of a query or a write are checked as
//! the binder meets them. A kept plan is used only under the rights that it was made with.

mod check;
mod definitions;
pub(crate) mod statements;
pub(crate) mod tables;
pub(crate) mod visibility;

use reckon_sql::ast::Privileges;

const MANAGES_GROUPS: Privileges = Privileges::SUPER.union(Privileges::RESOURCE_GROUP_ADMIN);
/// Any of these lets a session leave its account's resource group.
pub(crate) const CHOOSES_GROUP: Privileges = MANAGES_GROUPS.union(Privileges::RESOURCE_GROUP_USER);
