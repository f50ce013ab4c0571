//! Reads a linker's version script.

/// The names and patterns that a version script makes global.
pub fn global_symbols(script: &str) -> Vec<String> {
    let without_comments: String = script
        .split("/*")
        .enumerate()
        .map(|(n, it)| if n == 0 { it } else { it.split_once("*/").map_or("", |it| it.1) })
        .collect();
    let lines = without_comments.lines().map(|line| line.split('#').next().unwrap_or_default());
    let mut symbols = Vec::new();
    let mut is_global = false;
    for piece in lines.flat_map(|line| line.split_inclusive(['{', '}', ':', ';'])) {
        match piece.trim_end_matches(['{', '}', ':', ';']).trim().trim_matches('"') {
            _ if piece.ends_with(['{', '}']) => is_global = piece.ends_with('{'),
            label if piece.ends_with(':') => is_global = label == "global",
            name => symbols.extend((is_global && !name.is_empty()).then(|| name.to_owned())),
        }
    }
    symbols
}
