//! A profile as an interactive SVG.

use inferno::flamegraph::{Options, from_lines};

use crate::{Profile, Stack};

impl Profile {
    /// A flame graph of all its stacks, whatever their labels, as an SVG document.
    pub fn to_flamegraph(&self, title: &str) -> String {
        // XML has no way to write most of these.
        let title =
            title.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
        if self.is_empty() {
            return empty_graph(&title);
        }
        let lines: Vec<String> = self.stacks().iter().map(folded).collect();
        let mut options = Options::default();
        options.title = title;
        options.deterministic = true;
        let mut svg = Vec::new();
        from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)
            .expect("there are stacks, and writing to memory cannot fail");
        String::from_utf8_lossy(&svg).into_owned()
    }
}

fn folded(stack: &Stack) -> String {
    // A semicolon separates frames, but array types have one too.
    let names: Vec<String> = stack.functions.iter().map(|name| name.replace(';', ",")).collect();
    format!("{} {}", names.join(";"), stack.samples)
}

fn empty_graph(title: &str) -> String {
    let title = title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="90" font-family="monospace" text-anchor="middle">
<rect width="100%" height="100%" fill="whitesmoke"/>
<text x="50%" y="30" font-size="17">{title}</text>
<text x="50%" y="62" font-size="12">No samples</text>
</svg>
"#
    )
}

#[cfg(test)]
mod tests {
    use crate::profile::tests::{empty_profile, sample};

    #[test]
    fn graphs_escape_their_title_and_an_empty_one_says_so() {
        let mut profile = empty_profile();
        let empty = profile.to_flamegraph("a <b> &\0c");
        (0..3).for_each(|label| profile.add(&sample(label, 0)));
        let full = profile.to_flamegraph("a <b> &\0c");
        assert!(empty.contains("No samples") && full.contains("[unknown] (3 samples, 100.00%)"));
        for svg in [empty, full] {
            assert!(svg.contains(">a &lt;b&gt; &amp; c<") && svg.trim_end().ends_with("</svg>"));
        }
    }
}
