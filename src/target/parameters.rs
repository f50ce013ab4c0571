//! The parameters of a target attribute, whichever dialect it is from.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use gpu_opt_passes::mlir::{Attribute, AttributeExt, Attributes, Context};
use gpu_opt_passes::{Diagnostic, Kind, Result};

use crate::support::input::LinkInput;

/// A target attribute of the form `#dialect.name<key = value, …>`. A parameter that has its default value is absent.
pub struct Parameters<'c> {
    context: &'c Context,
    attribute: Attribute<'c>,
    name: String,
    values: Vec<(String, Attribute<'c>)>,
    warnings: RefCell<Vec<Diagnostic>>,
    claimed: RefCell<Vec<String>>,
}

impl<'c> Parameters<'c> {
    /// MLIR's C API cannot read a dialect's attributes, but their printed parameters parse as a dictionary.
    pub(crate) fn of(context: &'c Context, attribute: Attribute<'c>) -> Self {
        let text = attribute.to_text();
        let (name, body) = text.split_once('<').unwrap_or((&text, ">"));
        let dictionary = Attributes(context).parse(&format!("{{{}}}", body.strip_suffix('>').unwrap_or(body)));
        let values = dictionary.ok().and_then(AttributeExt::as_dictionary).unwrap_or_default();
        Self {
            context,
            attribute,
            name: name.trim_start_matches('#').to_owned(),
            values,
            warnings: RefCell::default(),
            claimed: RefCell::default(),
        }
    }

    /// The attribute's name, such as `rocdl.target`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole attribute as text.
    pub fn to_text(&self) -> String {
        self.attribute.to_text()
    }

    fn value(&self, key: &str) -> Option<Attribute<'c>> {
        self.values.iter().find(|(name, _)| name == key).map(|(_, value)| *value)
    }

    /// The string parameter `key`.
    pub fn string(&self, key: &str) -> Option<String> {
        self.value(key)?.as_string()
    }

    /// The integer or Boolean parameter `key`.
    pub fn integer(&self, key: &str) -> Option<i64> {
        self.value(key)?.as_integer()
    }

    fn flags(&self) -> Vec<(String, Attribute<'c>)> {
        self.value("flags").and_then(AttributeExt::as_dictionary).unwrap_or_default()
    }

    /// Whether `flags` has the entry `name`, other than as `false`.
    pub fn has_flag(&self, name: &str) -> bool {
        self.flags().iter().any(|(flag, value)| flag == name && value.as_integer() != Some(0))
    }

    /// The string, or the strings, of the entry `name` in `flags`.
    pub fn flag_strings(&self, name: &str) -> Vec<String> {
        let values = self
            .flags()
            .into_iter()
            .filter(|(flag, _)| flag == name)
            .flat_map(|(_, value)| value.as_array().unwrap_or(vec![value]));
        values.filter_map(AttributeExt::as_string).collect()
    }

    /// Reports a warning at the module that has this attribute.
    pub fn warn(&self, warning: Diagnostic) {
        self.warnings.borrow_mut().push(warning);
    }

    /// Takes the entry `name` out of `flags`, so that a built-in target that is being wrapped does not warn of it.
    /// Returns whether it was set.
    pub fn claim_flag(&self, name: &str) -> bool {
        self.claimed.borrow_mut().push(name.to_owned());
        self.has_flag(name)
    }

    /// Reports a warning for each entry of `flags` that is neither `known` nor claimed.
    pub fn warn_of_unknown_flags(&self, known: &[&str]) {
        for (flag, _) in self.flags() {
            if !known.contains(&flag.as_str()) && !self.claimed.borrow().contains(&flag) {
                let warning = Diagnostic::warning(
                    Kind::Target,
                    format!("`#{}` has no flag `{flag}`, so it is ignored", self.name),
                );
                self.warn(warning.help(format!("its flags are {}", known.join(", "))).suggest(&flag, known));
            }
        }
    }

    pub(crate) fn into_warnings(self) -> Vec<Diagnostic> {
        self.warnings.into_inner()
    }

    /// The entries of `link`: paths, resource blobs, and dense bytes.
    pub(crate) fn link(&self) -> Result<Vec<LinkInput>> {
        // The attribute's own array is used because parsing again declares each resource anew, without its blob.
        let entries = self.attribute.parts().into_iter().find_map(AttributeExt::as_array).unwrap_or_default();
        let input = |(position, entry): (usize, Attribute<'c>)| {
            if let Some(bytes) = entry.as_dense_bytes() {
                return Ok(LinkInput::Bytes(format!("link entry {position}"), bytes.into()));
            }
            let text = entry.as_string().unwrap_or_else(|| entry.to_text());
            let fault = |why: &str| Diagnostic::error(Kind::Link, format!("the link entry `{text}` {why}")).into();
            match (text.strip_prefix("dense_resource<").and_then(|rest| rest.split_once('>')), entry.as_bytes()) {
                (Some((key, _)), _) => match self.context.resource(key.trim().trim_matches('"')) {
                    Some(blob) => Ok(LinkInput::Bytes(format!("dense_resource<{key}>"), blob.into())),
                    None => Err(fault("names a resource that this file does not hold")),
                },
                (None, Some(path)) => Ok(LinkInput::File(OsStr::from_bytes(path).into())),
                (None, None) => Err(fault("is neither a path nor a resource")),
            }
        };
        entries.into_iter().enumerate().map(input).collect()
    }
}
