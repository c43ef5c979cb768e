//! The built-in functions, a file for each family.

mod arithmetic;
mod bits;
mod clock;
mod control;
mod date_format;
mod date_parts;
mod digests;
mod hashes;
mod intervals;
mod math;
mod rounding;
mod search;
mod strings;
mod unbuilt;
mod units;
mod volatile;

use std::sync::LazyLock;

use hashbrown::HashMap;
use reckon_error::{Result, unsupported};

pub(crate) use self::hashes::hex;
pub(crate) use self::volatile::SeededRandom;
use crate::{BindOptions, Expr, Function, errors};

#[derive(Default)]
struct Registry {
    overloads: HashMap<&'static str, Vec<&'static Function>>,
}

impl Registry {
    fn add(&mut self, function: Function) {
        let function: &'static Function = Box::leak(Box::new(function));
        for name in [function.name()].iter().chain(function.synonyms) {
            self.overloads.entry(name).or_default().push(function);
        }
    }
}

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let _outlives_the_statement = reckon_meter::MemoryScope::server();
    let mut registry = Registry::default();
    for register in [
        arithmetic::register,
        bits::register,
        clock::register,
        control::register,
        date_format::register,
        date_parts::register,
        digests::register,
        hashes::register,
        intervals::register,
        math::register,
        rounding::register,
        search::register,
        strings::register,
        volatile::register,
    ] {
        register(&mut registry);
    }
    registry
});

impl Expr {
    /// Calls a function by its name in any case, or an operator by its symbol.
    ///
    /// Units and the like are string constants: `DATE_ADD(e, n, 'DAY')`, `EXTRACT('YEAR', e)`,
    /// `TIMESTAMPDIFF('DAY', a, b)`, `TRIM(s, what, 'BOTH')`.
    pub fn call(name: &str, args: Vec<Expr>, options: &BindOptions) -> Result<Self> {
        let key = name.to_ascii_uppercase();
        let Some(overloads) = REGISTRY.overloads.get(key.as_str()) else {
            let is_known = unbuilt::is_unbuilt(&key);
            return Err(if is_known { unsupported(key) } else { errors::unknown_function(name) });
        };
        let function = overloads.iter().find(|function| function.fits(&args));
        function.ok_or_else(|| errors::wrong_argument_count(name))?.bind(args, options)
    }
}

/// Whether MySQL has a scalar function of this name, implemented here or not. Those that read the
/// session, such as `DATABASE`, are the binder's and do not count.
pub fn is_builtin(name: &str) -> bool {
    let key = name.to_ascii_uppercase();
    REGISTRY.overloads.contains_key(key.as_str()) || unbuilt::is_unbuilt(&key)
}

/// The implemented functions with their synonyms, in order. Operators are left out.
pub fn function_names() -> Vec<&'static str> {
    let is_operator = |name: &str| {
        !name.starts_with(char::is_alphabetic)
            || matches!(name, "DIV" | "XOR" | "LIKE" | "IS TRUE" | "IS FALSE")
    };
    let mut names: Vec<_> =
        REGISTRY.overloads.keys().copied().filter(|name| !is_operator(name)).collect();
    names.sort_unstable();
    names
}

/// The arguments of a rewrite, whose number its parameters have already checked.
fn exactly<const N: usize>(args: Vec<Expr>) -> Result<[Expr; N]> {
    args.try_into().map_err(|_| reckon_error::internal("a rewrite got a wrong argument count"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_function_is_both_built_and_listed_as_unbuilt() {
        let built = super::function_names();
        assert_eq!(super::unbuilt::names().find(|name| built.contains(name)), None);
    }
}
