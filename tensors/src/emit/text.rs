//! Lines of MLIR, each with the place in the source that it comes from.

use std::fmt::Write;
use std::rc::Rc;

use gpu_opt_passes::Location;
use gpu_opt_passes::mlir::quote;
use indexmap::IndexSet;

use crate::expr::Place;

#[derive(Default)]
pub struct Text {
    /// A line that ends no operation has no place.
    lines: Vec<(String, Option<Place>)>,
}

impl Text {
    /// Adds a line that ends an operation.
    pub fn push(&mut self, line: impl Into<String>, place: &Place) {
        self.lines.push((line.into(), Some(place.clone())));
    }

    /// Adds a line that opens a region or a block.
    pub fn push_opening(&mut self, line: impl Into<String>) {
        self.lines.push((line.into(), None));
    }

    pub fn append(&mut self, later: Self) {
        self.lines.extend(later.lines);
    }

    /// What is the same in two pieces of code that differ only in where they come from.
    pub fn without_places(&self) -> String {
        self.lines.iter().flat_map(|(line, _)| [line, "\n"]).collect()
    }

    pub fn places(&self) -> impl Iterator<Item = &Rc<Location>> {
        self.lines.iter().filter_map(|(_, place)| place.as_ref()?.as_ref())
    }

    pub fn into_source(self) -> String {
        let mut places = IndexSet::new();
        let mut source = String::new();
        for (line, place) in self.lines {
            let _ = match place {
                None => writeln!(source, "{line}"),
                Some(None) => writeln!(source, "{line} loc(unknown)"),
                Some(Some(place)) => writeln!(source, "{line} loc(#l{})", places.insert_full(place).0),
            };
        }
        for (number, place) in places.iter().enumerate() {
            let _ = writeln!(source, "#l{number} = loc({}:{}:{})", quote(&place.file), place.line, place.column);
        }
        source
    }
}

/// `items` with commas between them.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// What stands before an operation that has the results `names`.
pub fn assigning(names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!("{} = ", list(names)) }
}
