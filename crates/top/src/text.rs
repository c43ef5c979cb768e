//! Figures and the server's texts, made fit for a terminal.

/// One line that a terminal only prints. Control characters become pictures of themselves.
pub(crate) fn printable(text: &str) -> String {
    let shown = |character| match character {
        '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => ' ',
        '\0'..' ' => char::from_u32(0x2400 + character as u32).unwrap_or('\u{FFFD}'),
        // Further controls, and the marks that reverse the direction of text.
        '\u{7F}'..='\u{9F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => '\u{FFFD}',
        other => other,
    };
    text.chars().map(shown).collect()
}

pub(crate) fn duration(nanoseconds: f64) -> String {
    scaled(nanoseconds, 1000.0, &["ns", "µs", "ms", "s"])
}

pub(crate) fn bytes(count: f64) -> String {
    scaled(count, 1024.0, &["B", "KiB", "MiB", "GiB"])
}

pub(crate) fn count(count: f64) -> String {
    scaled(count, 1000.0, &["", "k", "M", "G"])
}

fn scaled(mut value: f64, base: f64, mut units: &[&str]) -> String {
    while value >= 999.5 && units.len() > 1 {
        value /= base;
        units = &units[1..];
    }
    let decimals = usize::from(value < 99.95 && value.fract() != 0.0);
    format!("{value:.decimals$}{}", units[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_character_that_a_terminal_obeys_is_left() {
        assert_eq!(printable("a\x1b[2J\u{9b}1m\n\u{202E}é\x07"), "a␛[2J\u{FFFD}1m \u{FFFD}é␇");
        assert!(!printable(&String::from_iter('\0'..'\u{3000}')).contains(char::is_control));
    }

    #[test]
    fn figures_take_the_unit_that_keeps_them_short() {
        assert_eq!([0.0, 999.7, 1.24e6, 7.2e12].map(duration), ["0ns", "1.0µs", "1.2ms", "7200s"]);
        assert_eq!([bytes(1536.0), count(12.0), count(123_456.0)], ["1.5KiB", "12", "123k"]);
    }
}
