//! The stored accounts, and the copy of them that sessions read.

use std::hash::RandomState;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arc_swap::ArcSwap;
use reckon_catalog::keys::Space;
use reckon_catalog::{Change, Mirror};
use reckon_error::Result;
use reckon_meter::ServerOwned;
use reckon_sql::ast::AccountName;
use reckon_store::{Snapshot, Store, WriteBatch};

use crate::account::{Account, Directory};
use crate::{root, stored};

pub struct Accounts {
    pub(crate) current: ServerOwned<ArcSwap<Directory>>,
    mirror: Mirror,
    /// Chooses the plugin that an unknown user seems to have.
    pub(crate) decoys: RandomState,
    pub(crate) requires_secure_transport: AtomicBool,
}

impl Accounts {
    /// A store that has never had accounts gets `root@localhost`, with no password.
    pub fn open(store: Arc<dyn Store>) -> Result<Arc<Self>> {
        let snapshot = store.snapshot()?;
        let accounts = Self {
            current: ServerOwned::default(),
            mirror: Mirror::new(store.clone(), &[Space::Accounts], &*snapshot),
            decoys: RandomState::new(),
            requires_secure_transport: false.into(),
        };
        accounts.reload(&*snapshot)?;
        // The mark keeps a restart from opening a server whose accounts were all dropped.
        let mark = Space::Server.key(&[b"accounts"]);
        if snapshot.get(&mark)?.is_none() {
            let mut batch = WriteBatch::new();
            batch.put(&mark, b"");
            accounts.edit_with(batch, |directory| {
                // Another node may have been first.
                if store.snapshot()?.get(&mark)?.is_none() {
                    root::restore(directory, crate::pattern::LOCALHOST);
                }
                Ok(())
            })?;
        }
        Ok(Arc::new(accounts))
    }

    /// Takes in what other nodes have changed, up to `seen`. Returns whether there was anything.
    pub fn follow(&self, seen: &dyn Snapshot) -> Result<bool> {
        self.mirror.follow(seen, |latest| self.reload(latest))
    }

    /// An account that has not changed keeps its cached password.
    fn reload(&self, snapshot: &dyn Snapshot) -> Result<()> {
        let old = self.current.load_full();
        let mut new = Directory { generation: old.generation + 1, ..Directory::default() };
        Space::Accounts.for_each(snapshot, |_, json| {
            let account = stored::decode(json)?;
            let is_same = |known: &&Arc<Account>| stored::encode(known).is_ok_and(|it| it == json);
            let known = old.accounts.get(&account.name).filter(is_same).cloned();
            new.accounts.insert(account.name.clone(), known.unwrap_or_else(|| account.into()));
            Ok(())
        })?;
        self.current.store(Arc::new(new));
        Ok(())
    }

    fn begin_change(&self) -> Result<Change<'_>> {
        self.mirror.change(|latest| self.reload(latest))
    }

    /// Makes the next login of each `caching_sha2_password` account a full one.
    pub fn forget_cached_passwords(&self) {
        self.current.load().accounts.values().for_each(|it| it.credential.forget_cached());
    }

    /// Whether an account of this name has SYSTEM_USER, which also guards its connections.
    pub fn is_system_user(&self, user: &str) -> bool {
        self.current.load().of_user(user).any(Account::is_system)
    }

    /// Gives `act` an account in the resource group, if it has any. None can join it meanwhile.
    pub fn with_member_of<T>(
        &self,
        group: &str,
        act: impl FnOnce(Option<&AccountName>) -> Result<T>,
    ) -> Result<T> {
        let _alone = self.begin_change()?;
        let directory = self.current.load_full();
        let mut accounts = directory.accounts.values();
        act(accounts.find(|it| it.resource_group.as_deref() == Some(group)).map(|it| &it.name))
    }

    /// Stores and publishes all that `make` does, or none of it.
    pub(crate) fn edit(&self, make: impl FnOnce(&mut Directory) -> Result<()>) -> Result<()> {
        self.edit_with(WriteBatch::new(), make)
    }

    fn edit_with(
        &self,
        mut batch: WriteBatch,
        make: impl FnOnce(&mut Directory) -> Result<()>,
    ) -> Result<()> {
        let change = self.begin_change()?;
        self.current.with(move |current| {
            let old = current.load_full();
            let mut new = Directory::clone(&old);
            make(&mut new)?;
            for name in old.accounts.keys().filter(|name| new.get(name).is_none()) {
                batch.delete(&stored::key(name));
            }
            for (name, account) in &new.accounts {
                if old.accounts.get(name).is_none_or(|before| !Arc::ptr_eq(before, account)) {
                    batch.put(&stored::key(name), &stored::encode(account)?);
                }
            }
            if !batch.is_empty() {
                change.commit(batch)?;
                new.generation += 1;
                current.store(Arc::new(new));
            }
            Ok(())
        })
    }
}
