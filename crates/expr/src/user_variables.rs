//! A session's `@variables`.

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::{Ledger, MemoryScope, Reservation};
use reckon_types::{DataType, Value, convert};

/// What a variable takes besides its name and its text, with its share of a map that doubles.
const ENTRY_BYTES: usize = 256;

/// A handle to them. Names ignore case.
#[derive(Clone, Default)]
pub struct UserVariables(Arc<Shared>);

#[derive(Default)]
struct Shared {
    owner: Option<Arc<Ledger>>,
    state: Mutex<State>,
    insert_id: Mutex<Option<u64>>,
}

#[derive(Default)]
struct State {
    /// `None` until one is set, since most contexts have none.
    values: Option<Arc<Values>>,
    memory: Option<Reservation>,
}

#[derive(Clone, Default)]
struct Values {
    by_name: HashMap<String, Arc<(Value, DataType)>>,
    bytes: usize,
}

/// All variables at one moment. The next change copies the names, and none of the values.
pub struct VariableValues(Option<Arc<Values>>);

impl UserVariables {
    /// Variables outlive the statement that sets them, so their memory is reserved on `owner`.
    pub fn owned_by(owner: &Arc<Ledger>) -> Self {
        let state = Mutex::new(State { values: None, memory: Some(Reservation::empty(owner)) });
        Self(Arc::new(Shared { owner: Some(owner.clone()), state, insert_id: Mutex::default() }))
    }

    pub fn get(&self, name: &str) -> Option<(Value, DataType)> {
        let state = self.0.state.lock();
        state.values.as_ref()?.by_name.get(&name.to_lowercase()).map(|it| (**it).clone())
    }

    /// A variable holds a number or a string: a date or time is stored as its text. If the owner has
    /// no room for it, the variable keeps its value.
    pub fn set(&self, name: &str, value: &Value, data_type: &DataType) -> Result<()> {
        let _scope = self.0.owner.as_ref().map(MemoryScope::enter);
        let is_text = !value.is_null() && !data_type.is_numeric();
        let text = is_text.then(|| convert::to_text(value, data_type));
        let name = name.to_lowercase();
        let State { values, memory } = &mut *self.0.state.lock();
        let values = Arc::make_mut(values.get_or_insert_default());

        let others_bytes = match values.by_name.get(&name) {
            Some(old) => values.bytes - text_bytes(&old.0),
            None => values.bytes + ENTRY_BYTES + name.len(),
        };
        let bytes = others_bytes + text.as_ref().map_or(0, |text| text.len());
        if let Some(memory) = memory {
            memory.try_resize(bytes as u64)?;
        }
        let value = text.map_or_else(|| value.clone(), |text| text.into_owned().into());
        values.by_name.insert(name, Arc::new((value, crate::build::variable_type(data_type))));
        values.bytes = bytes;
        Ok(())
    }

    pub fn values(&self) -> VariableValues {
        VariableValues(self.0.state.lock().values.clone())
    }

    pub fn restore(&self, earlier: &VariableValues) {
        let _scope = self.0.owner.as_ref().map(MemoryScope::enter);
        let State { values, memory } = &mut *self.0.state.lock();
        values.clone_from(&earlier.0);
        if let Some(memory) = memory {
            memory.resize(values.as_ref().map_or(0, |values| values.bytes as u64));
        }
    }

    pub fn clear(&self) {
        self.restore(&VariableValues(None));
    }

    pub(crate) fn insert_id(&self) -> Option<u64> {
        *self.0.insert_id.lock()
    }

    pub(crate) fn set_insert_id(&self, id: Option<u64>) {
        *self.0.insert_id.lock() = id;
    }

    /// What `LAST_INSERT_ID(expr)` last gave, if it has run since this was last called.
    pub fn take_insert_id(&self) -> Option<u64> {
        self.0.insert_id.lock().take()
    }
}

fn text_bytes(value: &Value) -> usize {
    if let Value::Bytes(text) = value { text.len() } else { 0 }
}
