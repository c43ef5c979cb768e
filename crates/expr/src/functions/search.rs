//! Comparing strings and finding one in another.

use memchr::memmem;
use reckon_collation::Collation;
use reckon_error::{Result, wrong_arguments};
use reckon_types::{SqlMode, Value};

use super::Registry;
use crate::build::Derivation;
use crate::function::{Call, CallSite, Omittable, Text};
use crate::{Expr, Function};

pub(super) fn register(registry: &mut Registry) {
    registry.add(
        Function::strict("STRCMP", |a: Text, b: Text| a.collation.compare(&a, &b) as i64)
            .prepare(|site| site.check_comparable()),
    );
    registry.add(Function::strict("LIKE", like).prepare(prepare_like));
    registry.add(Function::strict("LOCATE", locate).collated_by(1));
    let position =
        |call: &Call, haystack: Text, needle: Text| locate(call, needle, haystack, Omittable(None));
    registry.add(Function::strict("INSTR", position).collated_by(0));
    registry.add(Function::strict("SUBSTRING_INDEX", substring_index).collated_by(0));
    registry.add(
        Function::strict("REPLACE", replace)
            .collated_by(0)
            .returns(|site| site.text(site.chars(0).saturating_mul(site.chars(2).max(1)))),
    );
}

fn prepare_like(site: &mut CallSite) -> Result<()> {
    Derivation::of_comparison(&[&site.args[0], &site.args[1]], "like")?;
    match site.args.get(2) {
        Some(escape) if !escape.is_row_independent() => return Err(wrong_arguments("ESCAPE")),
        Some(_) => site.convert(2, |escape| escape.into_text(Collation::DEFAULT)),
        None if site.options.sql_mode.contains(SqlMode::NO_BACKSLASH_ESCAPES) => {
            site.args.push(Expr::literal(Value::from("")));
        }
        None => {}
    }
    Ok(())
}

fn like(
    call: &Call,
    text: Text,
    pattern: Text,
    Omittable(escape): Omittable<Option<&[u8]>>,
) -> Result<bool> {
    /// A noncharacter, which stands for having no escape.
    const NO_ESCAPE: char = char::MAX;
    let escape = match escape.flatten().map(String::from_utf8_lossy) {
        None => '\\',
        Some(escape) if escape.is_empty() => NO_ESCAPE,
        Some(escape) => escape.parse().map_err(|_| wrong_arguments("ESCAPE"))?,
    };
    Ok(text.collation.like_while(&text, &pattern, escape, &|| call.cx.should_continue()))
}

fn locate(call: &Call, needle: Text, haystack: Text, Omittable(start): Omittable<i64>) -> i64 {
    let start = start.unwrap_or(1);
    if start < 1 || (start > 1 && start - 1 > haystack.char_count() as i64) {
        return 0;
    }
    let rest = haystack.split(start - 1).1;
    let found = rest.collation.find_while(&rest, &needle, &|| call.cx.should_continue());
    found.map_or(0, |offset| start + rest.charset().char_count(&rest[..offset]) as i64)
}

fn substring_index(call: &Call, text: Text, delimiter: Text, count: i64) -> Vec<u8> {
    if count == 0 || delimiter.is_empty() {
        return Vec::new();
    }
    let nth = count.unsigned_abs() as usize - 1;
    let forwards = || call.cx.paced(memmem::find_iter(&text, &*delimiter));
    if count > 0 {
        return text[..forwards().nth(nth).unwrap_or(text.len())].to_vec();
    }
    // Where occurrences overlap, MySQL finds them from the left in a multi-byte character set.
    let found = if text.charset().max_bytes_per_char() > 1 {
        forwards().count().checked_sub(nth + 1).and_then(|skipped| forwards().nth(skipped))
    } else {
        call.cx.paced(memmem::rfind_iter(&text, &*delimiter)).nth(nth)
    };
    text[found.map_or(0, |offset| offset + delimiter.len())..].to_vec()
}

fn replace(call: &Call, text: Text, from: Text, to: Text) -> Result<Option<Vec<u8>>> {
    if from.is_empty() {
        return Ok(Some(text.to_vec()));
    }
    let finder = memmem::Finder::new(&*from);
    let count = call.cx.paced(finder.find_iter(&text)).count();
    let bytes = (text.len() - count * from.len()).saturating_add(count.saturating_mul(to.len()));
    call.build_string(bytes, |out| {
        let mut copied = 0;
        for offset in call.cx.paced(finder.find_iter(&text)) {
            out.extend_from_slice(&text[copied..offset]);
            out.extend_from_slice(&to);
            copied = offset + from.len();
        }
        out.extend_from_slice(&text[copied..]);
    })
}
