//! `--verify-diagnostics`: holds diagnostics against the `expected-error {{…}}` comments in their source.

use gpu_opt_passes::{Diagnostic, Kind, Location};
use regex_lite::Regex;

use crate::source::Source;

const COMMENT: &str =
    r"expected-(error|warning|remark|note)(-re)? *(?:@([+-][0-9]+|above|below|unknown))? *\{\{(.*)\}\}\s*$";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Strictness {
    All,
    OnlyExpected,
}

struct Expectation<'a> {
    severity: &'a str,
    /// `None` for a diagnostic without a place.
    line: Option<i64>,
    text: &'a str,
    /// For `-re`, in which what is between double braces is a regular expression.
    pattern: Option<Result<Regex, regex_lite::Error>>,
    written_at: Location,
    is_met: bool,
}

fn pattern(text: &str) -> Result<Regex, regex_lite::Error> {
    let piece = |(number, piece): (usize, &str)| match piece.split_once("}}").filter(|_| number > 0) {
        Some((expression, literal)) => format!("({expression}){}", regex_lite::escape(literal)),
        None => regex_lite::escape(piece),
    };
    Regex::new(&text.split("{{").enumerate().map(piece).collect::<String>())
}

fn expectations<'a>(name: &str, text: &'a str) -> Vec<Expectation<'a>> {
    let comment = Regex::new(COMMENT).ok();
    let found: Vec<_> =
        text.lines().map(|it| comment.as_ref().filter(|_| it.contains("expected-"))?.captures(it)).collect();
    let expectation = |(index, parts): (usize, &Option<regex_lite::Captures<'a>>)| {
        let parts = parts.as_ref()?;
        let own = index as i64 + 1;
        let is_plain = |n: &usize| found[*n].is_none();
        let line = match parts.get(3).map(|place| place.as_str()) {
            None => Some(own),
            Some("unknown") => None,
            Some("above") => Some((0..index).rfind(is_plain).map_or(0, |n| n as i64 + 1)),
            Some("below") => Some((index..found.len()).find(is_plain).map_or(0, |n| n as i64 + 1)),
            Some(offset) => Some(own.saturating_add(offset.parse().unwrap_or(i64::MAX))),
        };
        let severity = parts.get(1)?.as_str();
        let text = parts.get(4)?.as_str();
        let written_at = Location::new(name, own as u32, parts.get(0)?.start() as u32 + 1);
        Some(Expectation {
            severity,
            line,
            text,
            pattern: parts.get(2).map(|_| pattern(text)),
            written_at,
            is_met: false,
        })
    };
    found.iter().enumerate().filter_map(expectation).collect()
}

/// An error for each diagnostic that was not expected, and for each expected one that did not come.
pub fn check(source: &Source, diagnostics: &[Diagnostic], strictness: Strictness) -> Vec<Diagnostic> {
    let text = String::from_utf8_lossy(source.bytes());
    let mut expected = expectations(source.name(), &text);
    let mut surprises = Vec::new();
    let mut meet = |severity: &str, location: &Option<Location>, message: &str, must: bool| {
        let line = location.as_ref().map(|at| if at.file == source.name() { at.line.into() } else { -1 });
        let suits = |it: &&mut Expectation<'_>| {
            let says = it
                .pattern
                .as_ref()
                .map_or(message.contains(it.text), |it| it.as_ref().is_ok_and(|it| it.is_match(message)));
            it.severity == severity && it.line == line && says
        };
        match expected.iter_mut().filter(|it| suits(it)).min_by_key(|it| it.is_met) {
            Some(expectation) => expectation.is_met = true,
            None if must => surprises
                .push(Diagnostic::error(Kind::Input, format!("unexpected {severity}: {message}")).at(location.clone())),
            None => {}
        }
    };
    for diagnostic in diagnostics.iter().filter(|it| it.kind != Kind::Cache) {
        let must = strictness == Strictness::All;
        meet(&diagnostic.severity.to_string(), &diagnostic.location, &diagnostic.message, must);
        // A note without a place is this tool's own explanation, which a test need not expect.
        for note in diagnostic.notes.iter() {
            meet("note", &note.location, &note.message, must && note.location.is_some());
        }
    }
    let unmet = expected.into_iter().filter(|expectation| !expectation.is_met).map(|expectation| {
        let error = Diagnostic::error(
            Kind::Input,
            format!("expected {} \"{}\" was not produced", expectation.severity, expectation.text),
        );
        let bad_pattern = expectation.pattern.and_then(Result::err);
        error.at(expectation.written_at).notes(bad_pattern.map(|why| why.to_string()))
    });
    surprises.into_iter().chain(unmet).collect()
}
