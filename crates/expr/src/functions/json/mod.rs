//! The JSON functions.

mod arguments;
mod errors;
mod find;
mod inspect;
mod merge;
mod modify;
mod path;
mod schema;
mod search;
mod storage_size;
mod table;
mod value;

use reckon_error::Result;
use reckon_types::json::{Builder, Json};
use reckon_types::{Collation, DataType, Value};

pub use self::errors::null_json_key;
pub use self::table::{JsonColumn, JsonRows, JsonTable};
use super::Registry;
use crate::build::text_type;
use crate::function::{Call, CallSite, Output};
use crate::{Expr, Function};

const MANY: usize = usize::MAX;

/// Gives NULL for the whole call if there is no value. An error passes through.
macro_rules! or_null {
    ($value:expr) => {
        match $value? {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}
use or_null;

pub(super) fn register(registry: &mut Registry) {
    registry.add(function("JSON_ARRAY", array).prepare(values::<0, 1>));
    registry.add(
        function("JSON_OBJECT", object).when(|args| args.len() % 2 == 0).prepare(values::<1, 2>),
    );
    registry.add(
        function("JSON_QUOTE", quote).taking(1..=1).returns(|site| text(site.chars(0) * 6 + 2)),
    );
    registry
        .add(function("JSON_UNQUOTE", unquote).taking(1..=1).returns(|site| text(site.chars(0))));
    inspect::register(registry);
    merge::register(registry);
    modify::register(registry);
    schema::register(registry);
    search::register(registry);
    value::register(registry);
}

/// The body reads its own arguments, in order, since a NULL hides the faults of later ones only.
fn function<R: Output + 'static>(
    name: &'static str,
    body: fn(&Call) -> Result<Option<R>>,
) -> Function {
    Function::strict(name, move |call: &Call| body(call)).takes_json().taking(0..=MANY)
}

/// Makes JSON values of every `STEP`th argument from `FIRST` on.
fn values<const FIRST: usize, const STEP: usize>(site: &mut CallSite) -> Result<()> {
    for arg in site.args.iter_mut().skip(FIRST).step_by(STEP) {
        *arg = std::mem::replace(arg, Expr::literal(Value::Null)).into_json()?;
    }
    Ok(())
}

fn text(chars: u64) -> DataType {
    text_type(chars, Collation::Utf8mb4Bin)
}

/// A result of type JSON.
struct Document(Vec<u8>);

impl Document {
    fn of(json: Json) -> Result<Option<Self>> {
        json.to_document().map(|bytes| Some(Self(bytes)))
    }

    /// NULL with a warning as soon as it is too long.
    fn array<'a>(
        call: &Call,
        elements: impl IntoIterator<Item = Json<'a>>,
    ) -> Result<Option<Self>> {
        let mut array = Builder::default();
        for element in elements {
            array.push(element);
            or_null!(call.admit(array.size()));
        }
        Self::of(array.array())
    }
}

impl Output for Document {
    fn default_type(_: &CallSite) -> DataType {
        DataType::Json
    }

    fn into_value(self, call: &Call) -> Result<Value> {
        Ok(call.admit(self.0.len())?.map(|()| self.0).into())
    }
}

fn array(call: &Call) -> Result<Option<Document>> {
    Document::array(call, (0..call.args.len()).map(|position| call.json_value(position)))
}

fn object(call: &Call) -> Result<Option<Document>> {
    let mut object = Builder::default();
    for position in (0..call.args.len()).step_by(2) {
        let key = call.json_text(position)?.ok_or_else(errors::null_json_key)?;
        object.push_member(&key, call.json_value(position + 1));
        or_null!(call.admit(object.size()));
    }
    Document::of(object.object())
}

fn quote(call: &Call) -> Result<Option<Vec<u8>>> {
    call.printed(Json::String(&or_null!(call.string_only(0))), false)
}

fn unquote(call: &Call) -> Result<Option<Vec<u8>>> {
    if !call.args[0].is_json() {
        let text = or_null!(call.string_only(0));
        if !matches!(*text, [b'"', .., b'"']) {
            return Ok(Some(text.into_owned()));
        }
    }
    let document = or_null!(call.document(0));
    match Json::read(&document) {
        scalar if scalar.is_scalar() => Ok(Some(scalar.to_unquoted_text())),
        container => call.printed(container, false),
    }
}
