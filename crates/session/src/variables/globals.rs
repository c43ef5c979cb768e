//! The global values. Each one that was set is stored, by name and as text.

use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use reckon_catalog::keys::Space;
use reckon_error::Result;
use reckon_meter::MemoryScope;
use reckon_store::{Store, WriteBatch};
use reckon_types::Value;

use super::{Definition, Int, Variables};

pub(crate) struct Globals {
    store: Arc<dyn Store>,
    current: ArcSwap<Variables>,
    changing: Mutex<()>,
}

impl Globals {
    pub(crate) fn open(store: Arc<dyn Store>, port: u16) -> Result<Self> {
        let mut variables = Variables { port: Int(port.into()), ..Variables::default() };
        Space::GlobalVariables.for_each(&*store.snapshot()?, |name, text| {
            let name = String::from_utf8_lossy(name);
            // A time zone may have left the machine's database, and the server must still start.
            if let Err(error) =
                Definition::named(&name).and_then(|it| it.set(&mut variables, &Value::from(text)))
            {
                tracing::warn!(%name, %error, "a stored global variable keeps its default");
            }
            Ok(())
        })?;
        Ok(Self { store, current: ArcSwap::from_pointee(variables), changing: Mutex::new(()) })
    }

    pub(crate) fn get(&self) -> Arc<Variables> {
        self.current.load_full()
    }

    /// Applies all that `change` does, or none of it, and hands the result to `published`.
    pub(crate) fn change(
        &self,
        change: impl FnOnce(&mut Variables) -> Result<()>,
        published: impl FnOnce(&Variables),
    ) -> Result<()> {
        let _alone = self.changing.lock();
        let _server = MemoryScope::server();
        let (old, defaults) = (self.get(), Variables::default());
        let mut new = Variables::clone(&old);
        change(&mut new)?;
        let mut batch = WriteBatch::new();
        for Definition { name, text, .. } in
            Definition::all().iter().filter(|it| (it.text)(&new) != (it.text)(&old))
        {
            let key = Space::GlobalVariables.key(&[name.as_bytes()]);
            if text(&new) == text(&defaults) {
                batch.delete(&key)
            } else {
                batch.put(&key, text(&new).as_bytes())
            }
        }
        self.store.commit(batch)?;
        published(&new);
        self.current.store(Arc::new(new));
        Ok(())
    }
}
