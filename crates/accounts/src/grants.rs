//! The privileges of one account, level by level.

use std::collections::BTreeMap;

use reckon_sql::ast::Privileges;

use crate::pattern::Pattern;

/// What a privilege is granted on. The order is that of SHOW GRANTS.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Object {
    Server,
    Databases(Pattern),
    Table { database: String, name: String },
}

impl Object {
    pub(crate) fn possible_privileges(&self) -> Privileges {
        match self {
            Self::Server => Privileges::all(),
            Self::Databases(_) => Privileges::OF_DATABASES,
            Self::Table { .. } => Privileges::OF_TABLES,
        }
    }
}

/// No map holds an empty entry.
#[derive(Clone, Default)]
pub(crate) struct Grants {
    pub(crate) global: Privileges,
    /// The dynamic privileges that came `WITH GRANT OPTION`.
    pub(crate) grantable: Privileges,
    pub(crate) databases: BTreeMap<Pattern, Privileges>,
    /// By database, then by table.
    pub(crate) tables: BTreeMap<String, BTreeMap<String, Privileges>>,
}

impl Grants {
    pub(crate) fn everything() -> Self {
        Self { global: Privileges::all(), grantable: Privileges::DYNAMIC, ..Self::default() }
    }

    /// What was granted on exactly this object.
    pub(crate) fn at(&self, object: &Object) -> Privileges {
        match object {
            Object::Server => self.global,
            Object::Databases(pattern) => self.databases.get(pattern).copied().unwrap_or_default(),
            Object::Table { database, name } => self.at_table(database, name),
        }
    }

    pub(crate) fn at_table(&self, database: &str, name: &str) -> Privileges {
        self.tables.get(database).and_then(|tables| tables.get(name)).copied().unwrap_or_default()
    }

    /// As in MySQL, only the narrowest of the patterns that fit counts.
    pub(crate) fn at_databases(&self, fits: impl Fn(&Pattern) -> bool) -> Privileges {
        let fitting = self.databases.iter().filter(|(pattern, _)| fits(pattern));
        let narrowest = fitting.max_by_key(|(pattern, _)| pattern.narrowness());
        narrowest.map(|(_, privileges)| *privileges).unwrap_or_default()
    }

    pub(crate) fn set(&mut self, object: Object, privileges: Privileges) {
        fn put<K: Ord>(map: &mut BTreeMap<K, Privileges>, key: K, privileges: Privileges) {
            if privileges.is_empty() {
                map.remove(&key)
            } else {
                map.insert(key, privileges)
            };
        }
        match object {
            Object::Server => {
                (self.global, self.grantable) = (privileges, self.grantable & privileges)
            }
            Object::Databases(pattern) => put(&mut self.databases, pattern, privileges),
            Object::Table { database, name } => {
                let mut tables = self.tables.remove(&database).unwrap_or_default();
                put(&mut tables, name, privileges);
                self.tables.extend((!tables.is_empty()).then_some((database, tables)));
            }
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.grantable |= other.grantable;
        for (object, privileges) in other.all() {
            let held = self.at(&object);
            self.set(object, held | privileges);
        }
    }

    /// The server comes first, even with no privilege.
    pub(crate) fn all(&self) -> impl Iterator<Item = (Object, Privileges)> {
        let databases =
            self.databases.iter().map(|(it, held)| (Object::Databases(it.clone()), *held));
        let tables = self.tables.iter().flat_map(|(database, tables)| {
            tables.iter().map(|(name, held)| {
                (Object::Table { database: database.clone(), name: name.clone() }, *held)
            })
        });
        [(Object::Server, self.global)].into_iter().chain(databases).chain(tables)
    }
}
