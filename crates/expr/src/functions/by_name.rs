//! A function in a message to another node: its name, and which of that name's overloads it is.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::REGISTRY;
use crate::Function;

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let overloads = REGISTRY.overloads.get(self.name()).into_iter().flatten();
        let position = overloads.into_iter().position(|it| std::ptr::eq(*it, self));
        (self.name(), position.ok_or_else(|| ser::Error::custom("unlisted"))?).serialize(out)
    }
}

impl<'de> Deserialize<'de> for &'static Function {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (name, position): (&str, usize) = Deserialize::deserialize(input)?;
        let function = REGISTRY.overloads.get(name).and_then(|overloads| overloads.get(position));
        function.copied().ok_or_else(|| de::Error::custom("an unknown function"))
    }
}
