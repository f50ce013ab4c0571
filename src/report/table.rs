//! Aligned columns of text.

use std::fmt;

/// Writes `rows` indented. A column whose cells under the first row all start with a digit or `-` is aligned right.
pub(super) fn write(f: &mut fmt::Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let column = |n: usize| rows.iter().filter_map(move |row| row.get(n));
    let is_number = |cell: &String| cell.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    let shape = |n| (column(n).map(|cell| cell.chars().count()).max().unwrap_or(0), column(n).skip(1).all(is_number));
    let shapes: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(shape).collect();
    for row in rows {
        let cell = |(cell, &(width, is_numeric)): (&String, &(usize, bool))| {
            // One very long name must not push every other row's numbers out of sight.
            let padding = " ".repeat(width.min(80).saturating_sub(cell.chars().count()));
            if is_numeric { format!("  {padding}{cell}") } else { format!("  {cell}{padding}") }
        };
        writeln!(f, "{}", row.iter().zip(&shapes).map(cell).collect::<String>().trim_end())?;
    }
    Ok(())
}
