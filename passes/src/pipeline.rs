//! The text of pass pipelines and of pass options, in MLIR's syntax. Knows no pass.

use std::fmt;
use std::str::FromStr;

use indexmap::IndexMap;

use crate::{Diagnostic, Error, Kind, Result, bail};

/// Real pipelines nest three or four deep.
const MAX_DEPTH: usize = 64;

/// One entry of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    /// `name` or `name{options}`.
    Pass {
        /// The pass's or pipeline's name.
        name: String,
        /// The text between the braces.
        options: String,
    },
    /// `anchor(elements)`.
    Nested {
        /// The name of the operations that the elements run on, or `any`.
        anchor: String,
        /// What runs on them.
        elements: Vec<Element>,
    },
}

fn usage(message: String) -> Diagnostic {
    Diagnostic::error(Kind::Usage, message)
}

/// The length of the start of `text` up to the first of `stops` that is outside quotes and braces.
fn scan(text: &str, stops: impl Fn(char) -> bool) -> Result<usize> {
    let mut depth = 0_usize;
    let mut quote = None;
    for (at, character) in text.char_indices() {
        match character {
            _ if quote.is_some() => quote = quote.filter(|&open| open != character),
            _ if depth == 0 && stops(character) => return Ok(at),
            '"' | '\'' => quote = Some(character),
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    if depth > 0 || quote.is_some() {
        bail!(usage(format!("a quote or a brace is not closed in `{text}`")));
    }
    Ok(text.len())
}

/// Parses comma-separated elements.
pub fn parse(mut text: &str) -> Result<Vec<Element>> {
    let elements = parse_list(&mut text, 0)?;
    if !text.is_empty() {
        bail!(usage(format!("unexpected `{text}` in the pass pipeline")));
    }
    Ok(elements)
}

fn eat(text: &mut &str, mark: char) -> bool {
    let rest = text.trim_start().strip_prefix(mark);
    *text = rest.unwrap_or(text).trim_start();
    rest.is_some()
}

fn parse_list(text: &mut &str, depth: usize) -> Result<Vec<Element>> {
    if depth > MAX_DEPTH {
        bail!(usage(format!("the pass pipeline nests more than {MAX_DEPTH} deep")));
    }
    let mut elements = Vec::new();
    loop {
        let (name, rest) = text.split_at(text.find([',', '(', ')', '{']).unwrap_or(text.len()));
        let name = name.trim().to_owned();
        *text = rest;
        if name.is_empty() {
            if elements.is_empty() && (rest.is_empty() || rest.starts_with(')')) {
                return Ok(elements);
            }
            bail!(usage(format!("a name is missing before `{rest}` in the pass pipeline")));
        }
        elements.push(if eat(text, '(') {
            let elements = parse_list(text, depth + 1)?;
            if !eat(text, ')') {
                bail!(usage(format!("`{name}(` is not closed in the pass pipeline")));
            }
            Element::Nested { anchor: name, elements }
        } else if eat(text, '{') {
            let options;
            (options, *text) = text.split_at(scan(text, |character| character == '}')?);
            if !eat(text, '}') {
                bail!(usage(format!("`{name}{{` is not closed in the pass pipeline")));
            }
            Element::Pass { name, options: options.trim().to_owned() }
        } else {
            Element::Pass { name, options: String::new() }
        });
        if !eat(text, ',') {
            return Ok(elements);
        }
    }
}

/// Whether the operation's `name` is `pattern`, or starts with it if it ends in `*`.
#[doc(hidden)]
pub fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(name == pattern, |prefix| name.starts_with(prefix))
}

/// `elements` as text that [`parse`] reads back.
pub fn print(elements: &[Element]) -> String {
    elements.iter().map(Element::to_string).collect::<Vec<_>>().join(",")
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pass { name, options } if options.is_empty() => f.write_str(name),
            Self::Pass { name, options } => write!(f, "{name}{{{options}}}"),
            Self::Nested { anchor, elements } => write!(f, "{anchor}({})", print(elements)),
        }
    }
}

/// The options of one pass: `key=value`, or a bare `key` for true, separated by spaces.
#[derive(Clone, Debug, Default)]
pub struct PassOptions {
    pass: String,
    values: IndexMap<String, Vec<String>>,
}

fn unquote(value: &str) -> &str {
    let inside = |(open, close)| value.strip_prefix(open)?.strip_suffix(close);
    [('"', '"'), ('\'', '\''), ('{', '}')].into_iter().find_map(inside).unwrap_or(value)
}

impl PassOptions {
    /// Parses the options of `pass`, which takes only the `known` keys.
    pub fn parse(pass: &str, text: &str, known: &[&str]) -> Result<Self> {
        let mut values = IndexMap::<_, Vec<_>>::new();
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let (entry, tail) = rest.split_at(scan(rest, char::is_whitespace)?);
            let (key, value) = entry.split_once('=').unwrap_or((entry, "true"));
            if !known.contains(&key) {
                let listed =
                    if known.is_empty() { "it takes none".into() } else { format!("it takes {}", known.join(", ")) };
                bail!(usage(format!("`{pass}` has no option `{key}`")).help(listed).suggest(key, known));
            }
            values.entry(key.to_owned()).or_default().push(value.to_owned());
            rest = tail.trim_start();
        }
        Ok(Self { pass: pass.to_owned(), values })
    }

    /// The last value given for `key`, unless it is empty.
    pub fn text(&self, key: &str) -> Option<&str> {
        Some(unquote(self.values.get(key)?.last()?)).filter(|value| !value.is_empty())
    }

    /// Every comma-separated item given for `key`.
    pub fn list(&self, key: &str) -> Result<Vec<String>> {
        let mut items = Vec::new();
        for value in self.values.get(key).into_iter().flatten() {
            let mut rest = if value.starts_with('{') { unquote(value) } else { value };
            while !rest.is_empty() {
                let (item, tail) = rest.split_at(scan(rest, |character| character == ',')?);
                items.push(unquote(item.trim()).to_owned());
                rest = tail.strip_prefix(',').unwrap_or(tail);
            }
        }
        Ok(items)
    }

    /// The value of `key`, parsed.
    pub fn get<T: FromStr<Err: fmt::Display>>(&self, key: &str) -> Result<Option<T>> {
        let parse = |value: &str| value.parse().map_err(|why| self.invalid(key, why));
        self.text(key).map(parse).transpose()
    }

    /// The value of `key`, which must be given.
    pub fn require<T: FromStr<Err: fmt::Display>>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| usage(format!("`{}` needs the option `{key}`", self.pass)).into())
    }

    /// The value of the switch `key`.
    pub fn switch(&self, key: &str) -> Result<Option<bool>> {
        match self.text(key).map(str::to_ascii_lowercase).as_deref() {
            None => Ok(None),
            Some("true" | "1") => Ok(Some(true)),
            Some("false" | "0") => Ok(Some(false)),
            Some(_) => Err(self.invalid(key, "it must be true or false")),
        }
    }

    /// The error for a bad value of `key`.
    pub fn invalid(&self, key: &str, why: impl fmt::Display) -> Error {
        usage(format!("invalid `{key}={}` for `{}`: {why}", self.text(key).unwrap_or_default(), self.pass)).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_keep_quoted_text_whole() {
        let options = PassOptions::parse("p", r#"a="x y},z" l={a.bc,"b,c.bc"} l=d.bc on"#, &["a", "l", "on"]).unwrap();
        assert_eq!(options.text("a"), Some("x y},z"));
        assert_eq!(options.list("l").unwrap(), ["a.bc", "b,c.bc", "d.bc"]);
        assert_eq!(options.switch("on").unwrap(), Some(true));
    }

    #[test]
    fn malformed_pipelines_are_refused() {
        for text in ["a(", "a)", "a,,b", "a{", "a{x='}", "a{}b", "(a)", &"a(".repeat(100_000)] {
            assert_eq!(parse(text).unwrap_err().kind(), Kind::Usage, "{text}");
        }
    }

    #[test]
    fn whatever_parses_survives_printing() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = ["a", "b-c", ",", "(", ")", "{", "}", "k=v", " ", "\"", "é"];
        let mut parsed = 0;
        for _ in 0..20_000 {
            let text: String = (0..rng.usize(1..10)).map(|_| rng.choice(pieces).unwrap()).collect();
            if let Ok(elements) = parse(&text) {
                assert_eq!(parse(&print(&elements)).unwrap(), elements, "{text}");
                parsed += 1;
            }
        }
        assert!(parsed > 1000);
    }
}
