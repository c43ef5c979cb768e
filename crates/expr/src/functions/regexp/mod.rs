//! The `REGEXP_` functions, with the syntax and the matching order of ICU, which MySQL uses.
//!
//! The matcher is our own because no crate's can be stopped in the middle of a match.

mod classes;
mod compile;
mod matcher;
mod scanner;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use reckon_collation::{Charset, Collation};
use reckon_error::{Result, wrong_arguments};
use reckon_types::{DataType, StringKind};

pub(crate) use self::compile::Compiled;
use self::compile::{Flags, Program};
use self::matcher::Matcher;
use super::Registry;
use crate::build::Derivation;
use crate::function::{Call, CallSite, Omittable, Text};
use crate::{Context, Expr, Function, errors};

pub(super) fn register(registry: &mut Registry) {
    for function in [
        Function::strict("REGEXP_LIKE", like),
        Function::strict("REGEXP_INSTR", position),
        Function::strict("REGEXP_SUBSTR", substring),
        Function::strict("REGEXP_REPLACE", replace).returns(|site| site.text(u32::MAX.into())),
    ] {
        registry.add(function.prepare(check_operands));
    }
}

fn check_operands(site: &mut CallSite) -> Result<()> {
    let name = site.name.to_ascii_lowercase();
    let texts = &site.args[..if site.name == "REGEXP_REPLACE" { 3 } else { 2 }];
    let collation = |arg: &Expr| arg.data_type.collation();
    let is_varbinary = |arg: &Expr| {
        matches!(arg.data_type, DataType::String { kind: StringKind::VarChar, .. })
            && collation(arg) == Collation::Binary
    };
    let first_text = texts.iter().position(|arg| collation(arg) != Collation::Binary);
    if let Some((a, b)) = texts.iter().position(is_varbinary).zip(first_text) {
        let [first, second] = [a.min(b), a.max(b)].map(|at| collation(&texts[at]));
        return Err(errors::character_set_mismatch(first, second, name));
    }
    Derivation::of_comparison(&[&texts[0], &texts[1]], &name).map(drop)
}

fn program(
    call: &Call,
    pattern: Text,
    Omittable(letters): Omittable<&[u8]>,
) -> Result<Arc<Program>> {
    let ignores_case = pattern.collation.name().ends_with("_ci");
    let mut flags = Flags { ignores_case, ..Flags::default() };
    for letter in letters.unwrap_or_default() {
        match letter {
            b'c' | b'i' => flags.ignores_case = *letter == b'i',
            b'm' => flags.multiline = true,
            b'n' => flags.dot_matches_all = true,
            b'u' => flags.unix_lines = true,
            _ => return Err(wrong_arguments(call.name.to_ascii_lowercase())),
        }
    }
    let key = call.args.as_ptr().addr();
    if let Some(last) = call.cx.memo.patterns.lock().get(&key)
        && (last.flags, &last.pattern[..]) == (flags, pattern.bytes)
    {
        return Ok(last.program.clone());
    }
    let program = Arc::new(Program::compile(&as_str(pattern), flags)?);
    let compiled = Compiled { pattern: pattern.to_vec(), flags, program: program.clone() };
    call.cx.memo.patterns.lock().insert(key, compiled);
    Ok(program)
}

/// Whether `pattern` is found in `text`, or `None` if it is no regular expression.
pub(super) fn is_found(pattern: &[u8], text: &[u8], cx: &Context) -> Result<Option<bool>> {
    let [pattern, text] = [pattern, text].map(String::from_utf8_lossy);
    let Ok(program) = Program::compile(&pattern, Flags::default()) else { return Ok(None) };
    Ok(Some(Matcher::new(&program, &text, 0, cx).next_match()?.is_some()))
}

/// Each byte of a binary string is a character.
fn as_str(text: Text<'_>) -> Cow<'_, str> {
    match (text.collation, Charset::Latin1.decode(text.bytes)) {
        (Collation::Binary, Ok(Cow::Owned(decoded))) => {
            String::from_utf8_lossy(&decoded).into_owned().into()
        }
        _ => String::from_utf8_lossy(text.bytes),
    }
}

fn as_bytes(text: &str, collation: Collation) -> Vec<u8> {
    let charset = if collation == Collation::Binary { Charset::Latin1 } else { Charset::Utf8mb4 };
    charset.encode(text.as_bytes()).into_owned()
}

/// The text, and the offset of the character at `position`, which counts from 1. A bad pattern or
/// position is an error even if the text is NULL.
fn subject<'a>(
    call: &Call,
    text: Option<Text<'a>>,
    Omittable(position): Omittable<i64>,
) -> Result<Option<(Cow<'a, str>, usize)>> {
    let position = position.unwrap_or(1);
    let is_instr = call.name == "REGEXP_INSTR";
    if position < 1 && !is_instr {
        return Err(errors::wrong_parameters(call.name.to_ascii_lowercase()));
    }
    let Some(text) = text.map(as_str) else { return Ok(None) };
    let offsets = text.char_indices().map(|(at, _)| at).chain((!is_instr).then_some(text.len()));
    let offset = match position {
        ..1 => None,
        _ if is_instr && text.is_empty() => Some(0),
        _ => call.cx.paced(offsets).nth(position as usize - 1),
    };
    Ok(Some((text, offset.ok_or_else(errors::regexp_index_out_of_bounds)?)))
}

/// Occurrences count from 1.
fn nth_match(matcher: &mut Matcher, occurrence: Option<i64>) -> Result<Option<Range<usize>>> {
    for _ in 1..occurrence.unwrap_or(1) {
        if matcher.next_match()?.is_none() {
            return Ok(None);
        }
    }
    matcher.next_match()
}

fn like(
    call: &Call,
    text: Option<Text>,
    pattern: Text,
    flags: Omittable<&[u8]>,
) -> Result<Option<bool>> {
    let program = program(call, pattern, flags)?;
    let Some(text) = text.map(as_str) else { return Ok(None) };
    Ok(Some(Matcher::new(&program, &text, 0, call.cx).next_match()?.is_some()))
}

fn position(
    call: &Call,
    text: Option<Text>,
    pattern: Text,
    from: Omittable<i64>,
    Omittable(occurrence): Omittable<i64>,
    Omittable(gives_end): Omittable<u64>,
    flags: Omittable<&[u8]>,
) -> Result<Option<i64>> {
    if gives_end > Some(1) {
        return Err(wrong_arguments("regexp_instr: return_option must be 1 or 0."));
    }
    let program = program(call, pattern, flags)?;
    let Some((text, start)) = subject(call, text, from)? else { return Ok(None) };
    // Unlike its neighbours, it lets `^` match where the search starts.
    let found = nth_match(&mut Matcher::new(&program, &text[start..], 0, call.cx), occurrence)?;
    let offset =
        found.map(|found| start + if gives_end == Some(1) { found.end } else { found.start });
    Ok(Some(offset.map_or(0, |offset| text[..offset].chars().count() as i64 + 1)))
}

fn substring(
    call: &Call,
    text: Option<Text>,
    pattern: Text,
    from: Omittable<i64>,
    Omittable(occurrence): Omittable<i64>,
    flags: Omittable<&[u8]>,
) -> Result<Option<Vec<u8>>> {
    let program = program(call, pattern, flags)?;
    let Some((text, start)) = subject(call, text, from)? else { return Ok(None) };
    let mut matcher = Matcher::new(&program, &text, start, call.cx);
    Ok(nth_match(&mut matcher, occurrence)?.map(|found| as_bytes(&text[found], pattern.collation)))
}

/// Occurrence 0 is every one.
fn replace(
    call: &Call,
    text: Option<Text>,
    pattern: Text,
    replacement: Option<Text>,
    from: Omittable<i64>,
    Omittable(occurrence): Omittable<i64>,
    flags: Omittable<&[u8]>,
) -> Result<Option<Vec<u8>>> {
    let program = program(call, pattern, flags)?;
    let Some((text, start)) = subject(call, text, from)? else { return Ok(None) };
    let Some(replacement) = replacement.map(as_str) else { return Ok(None) };
    let mut matcher = Matcher::new(&program, &text, start, call.cx);
    let mut out = String::new();
    let mut copied = 0;
    let mut next = nth_match(&mut matcher, occurrence)?.filter(|_| !text.is_empty());
    while let Some(found) = next {
        out += &text[copied..found.start];
        copied = found.end;
        let mut rest = &*replacement;
        while let Some(piece) = next_piece(&mut rest, &program, &matcher)? {
            if call.admit(out.len() + piece.len())?.is_none() {
                return Ok(None);
            }
            out += piece;
        }
        next = if occurrence.unwrap_or(0) == 0 { matcher.next_match()? } else { None };
    }
    out += &text[copied..];
    Ok(call.admit(out.len())?.map(|()| as_bytes(&out, pattern.collation)))
}

/// Takes plain text, `\c`, `$1` or `${name}` from the start of a replacement.
fn next_piece<'a>(
    rest: &mut &'a str,
    program: &Program,
    matcher: &Matcher<'a>,
) -> Result<Option<&'a str>> {
    let Some(reference) = rest.strip_prefix('$') else {
        let text = rest.strip_prefix('\\').unwrap_or(rest);
        let Some(first) = text.chars().next().map(char::len_utf8) else { return Ok(None) };
        let plain;
        (plain, *rest) =
            text.split_at(text[first..].find(['\\', '$']).map_or(text.len(), |at| first + at));
        return Ok(Some(plain));
    };
    let (group, after) = match reference.strip_prefix('{').and_then(|named| named.split_once('}')) {
        Some((name, after)) => (program.group_named(name)?, after),
        None if reference.starts_with(|c: char| c.is_ascii_digit()) => {
            // It takes as many digits as still name a group.
            let numbers = (1..=reference.len()).map_while(|digits| {
                let number =
                    reference.get(..digits)?.parse().ok().filter(|n| *n < program.groups)?;
                Some((number, &reference[digits..]))
            });
            numbers.take(4).last().ok_or_else(errors::regexp_index_out_of_bounds)?
        }
        None => return Err(errors::regexp_invalid_group_name()),
    };
    *rest = after;
    Ok(Some(matcher.group(group).unwrap_or_default()))
}
