/// A string literal, as `SHOW CREATE TABLE` spells one.
pub fn quote(text: &str) -> String {
    let escapes = [('\\', "\\\\"), ('\'', "''"), ('\0', "\\0"), ('\n', "\\n"), ('\r', "\\r")];
    let escaped = escapes.iter().fold(text.to_owned(), |text, (from, to)| text.replace(*from, to));
    format!("'{escaped}'")
}
