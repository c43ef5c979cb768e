//! Where each family adds its functions.

use hashbrown::HashMap;
use reckon_error::Result;

use crate::{Expr, Function};

#[derive(Default)]
pub(super) struct Registry {
    pub(super) overloads: HashMap<&'static str, Vec<&'static Function>>,
    pub(super) families: HashMap<&'static str, &'static str>,
}

impl Registry {
    pub(super) fn add(&mut self, function: Function) {
        let function: &'static Function = Box::leak(Box::new(function));
        for name in [function.name()].iter().chain(function.synonyms) {
            self.overloads.entry(name).or_default().push(function);
        }
    }
}

/// The arguments of a rewrite, whose number its parameters have already checked.
pub(super) fn exactly<const N: usize>(args: Vec<Expr>) -> Result<[Expr; N]> {
    args.try_into().map_err(|_| reckon_error::internal("a rewrite got a wrong argument count"))
}
