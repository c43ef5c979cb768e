//! The stored accounts, and the copy of them that sessions read.

use std::hash::RandomState;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use reckon_catalog::keys::Space;
use reckon_error::Result;
use reckon_meter::MemoryScope;
use reckon_sql::ast::AccountName;
use reckon_store::{Store, WriteBatch};

use crate::account::{Account, Directory};
use crate::{root, stored};

pub struct Accounts {
    store: Arc<dyn Store>,
    pub(crate) current: ArcSwap<Directory>,
    changing: Mutex<()>,
    /// Chooses the plugin that an unknown user seems to have.
    pub(crate) decoys: RandomState,
    pub(crate) requires_secure_transport: AtomicBool,
}

impl Accounts {
    /// A store that has never had accounts gets `root@localhost`, with no password.
    pub fn open(store: Arc<dyn Store>) -> Result<Arc<Self>> {
        let (snapshot, mut directory) = (store.snapshot()?, Directory::default());
        Space::Accounts.for_each(&*snapshot, |_, json| {
            directory.add(stored::decode(json)?);
            Ok(())
        })?;
        let accounts = Self {
            store,
            current: ArcSwap::from_pointee(directory),
            changing: Mutex::new(()),
            decoys: RandomState::new(),
            requires_secure_transport: false.into(),
        };
        // The mark keeps a restart from opening a server whose accounts were all dropped.
        let mark = Space::Server.key(&[b"accounts"]);
        if snapshot.get(&mark)?.is_none() {
            let mut batch = WriteBatch::new();
            batch.put(&mark, b"");
            accounts.edit_with(batch, |directory| {
                root::restore(directory, crate::pattern::LOCALHOST);
                Ok(())
            })?;
        }
        Ok(Arc::new(accounts))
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
    pub fn with_member_of<T>(&self, group: &str, act: impl FnOnce(Option<&AccountName>) -> T) -> T {
        let (_alone, directory) = (self.changing.lock(), self.current.load_full());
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
        let _alone = self.changing.lock();
        let _server = MemoryScope::server();
        let old = self.current.load_full();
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
            self.store.commit(batch)?;
            new.generation += 1;
            self.current.store(Arc::new(new));
        }
        Ok(())
    }
}
