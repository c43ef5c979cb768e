//! `GET_LOCK` and its family. The session keeps the locks.

use std::time::Duration;

use reckon_error::{Result, internal, sql_errors};

use super::Registry;
use crate::function::{Call, Text, Volatility};
use crate::{Function, NamedLocks};

const MAX_NAME_CHARACTERS: usize = 64;

sql_errors! {
    wrong_name(name) = 3057, "42000",
        "Incorrect user-level lock name '{name}'. The name is empty, NULL, or can not be expressed in the current character-set.";
    long_name(name) = 4163, "42000", "User-level lock name '{name}' should not exceed 64 characters.";
}

pub(super) fn register(registry: &mut Registry) {
    for function in [
        Function::strict("GET_LOCK", get_lock),
        Function::strict("RELEASE_LOCK", release_lock),
        Function::strict("RELEASE_ALL_LOCKS", release_all_locks),
        Function::strict("IS_FREE_LOCK", is_free_lock),
        Function::strict("IS_USED_LOCK", is_used_lock),
    ] {
        registry.add(function.volatility(Volatility::Session));
    }
}

/// A negative timeout means for ever.
fn get_lock(call: &Call, name: Option<Text>, seconds: Option<i64>) -> Result<i64> {
    let timeout = u64::try_from(seconds.unwrap_or(0)).map_or(Duration::MAX, Duration::from_secs);
    locks(call)?.acquire(&checked(name)?, timeout, &call.cx.ledger).map(i64::from)
}

fn release_lock(call: &Call, name: Option<Text>) -> Result<Option<i64>> {
    let locks = locks(call)?;
    let name = checked(name)?;
    Ok(if locks.release(&name) { Some(1) } else { locks.holder(&name)?.map(|_| 0) })
}

fn release_all_locks(call: &Call) -> Result<u64> {
    Ok(locks(call)?.release_all())
}

fn is_free_lock(call: &Call, name: Option<Text>) -> Result<i64> {
    Ok(is_used_lock(call, name)?.is_none().into())
}

fn is_used_lock(call: &Call, name: Option<Text>) -> Result<Option<u64>> {
    Ok(locks(call)?.holder(&checked(name)?)?.map(u64::from))
}

fn locks<'a>(call: &Call<'a>) -> Result<&'a dyn NamedLocks> {
    call.cx.named_locks.as_deref().ok_or_else(|| internal("a named lock outside a session"))
}

fn checked(name: Option<Text>) -> Result<String> {
    let name = name.ok_or_else(|| wrong_name("NULL"))?;
    match str::from_utf8(name.bytes) {
        Ok("") | Err(_) => Err(wrong_name(String::from_utf8_lossy(name.bytes))),
        Ok(name) if name.chars().nth(MAX_NAME_CHARACTERS).is_some() => Err(long_name(name)),
        Ok(name) => Ok(name.to_lowercase()),
    }
}
