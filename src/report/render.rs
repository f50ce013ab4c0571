//! Shows a diagnostic to a person, with the line of source that it is about.

use std::fmt::Write;

use gpu_opt_passes::{Diagnostic, Kind, Location, Severity};

use crate::source::Source;

/// The most of a source line that is shown on each side of the column, in bytes.
const CONTEXT: usize = 100;

/// `text` with control characters escaped, so that a name in the input cannot drive the terminal or fake a line.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .flat_map(|c| if c.is_control() && c != '\t' { c.escape_default().collect() } else { vec![c] })
        .collect()
}

/// `diagnostic` as lines of text, with ANSI colours if `colour` is set. `source` supplies the quoted line.
pub fn render(diagnostic: &Diagnostic, source: Option<&Source>, colour: bool) -> String {
    let paint = |code: &str, text: &str| if colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() };
    let place =
        |location: &Option<Location>| location.as_ref().map_or(String::new(), |at| printable(&format!("{at}: ")));
    let accent = match diagnostic.severity {
        Severity::Error => "1;31",
        Severity::Warning => "1;33",
        _ => "1;36",
    };
    let severity = paint(accent, &format!("{}:", diagnostic.severity));
    let mut text = format!(
        "{}{severity} {}\n",
        place(&diagnostic.location),
        paint("1", &printable(diagnostic.message.trim_end()))
    );
    let quoted = |location: &Option<Location>| location.clone().and_then(|at| Some((source?.line(&at)?, at)));
    let gutter = " ".repeat(quoted(&diagnostic.location).map_or(1, |(_, at)| at.line.to_string().len()));
    let quote = |text: &mut String, location: &Option<Location>| {
        let Some((line, at)) = quoted(location) else { return };
        let (before, after) = excerpt(line, at.column.saturating_sub(1) as usize);
        let padding: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let number = format!("{} |", at.line);
        let margin = " ".repeat(at.line.to_string().len()) + " |";
        let _ = writeln!(text, "{} {before}{after}", paint("1;34", &number));
        let _ = writeln!(text, "{} {padding}{}", paint("1;34", &margin), paint(accent, "^"));
    };
    quote(&mut text, &diagnostic.location);
    let notes = diagnostic.notes.iter().map(|note| ("note:", &note.location, &note.message));
    for (label, location, message) in notes.chain(diagnostic.help.iter().map(|help| ("help:", &None, help))) {
        let mark = paint("1;34", "=");
        let label = paint("1", label);
        let _ = writeln!(text, "{gutter} {mark} {label} {}{}", place(location), printable(message));
        // A fault in a running kernel may lie in either of two lines.
        if diagnostic.kind == Kind::Device {
            quote(&mut text, location);
        }
    }
    text
}

/// The text on each side of `column`, cut short if the line is long.
fn excerpt(line: &[u8], column: usize) -> (String, String) {
    let (before, after) = line.split_at(column.min(line.len()));
    let show = |bytes: &[u8]| printable(&String::from_utf8_lossy(bytes));
    let ellipsis = |side: &[u8]| if side.len() > CONTEXT { "…" } else { "" };
    (
        format!("{}{}", ellipsis(before), show(&before[before.len().saturating_sub(CONTEXT)..])),
        format!("{}{}", show(&after[..after.len().min(CONTEXT)]), ellipsis(after)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_is_under_the_column_after_wide_characters() {
        let source = Source::new("in.mlir", "first\r\n\t\"é\" oops\r\n");
        let error = Diagnostic::error(Kind::Input, "bad \x1b name").at(Location::new("in.mlir", 2, 7)).help("mend it");
        let expected = "in.mlir:2:7: error: bad \\u{1b} name\n2 | \t\"é\" oops\n  | \t    ^\n  = help: mend it\n";
        assert_eq!(render(&error, Some(&source), false), expected);
        assert!(render(&error, Some(&source), true).contains("\x1b[1;31merror:"));
    }
}
