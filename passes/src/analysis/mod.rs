//! Answers questions about IR, for any pass. Changes nothing, but for marks that it removes again.

pub(crate) mod aliases;
pub(crate) mod escapes;
pub mod groups;
pub(crate) mod newcomers;
pub mod symbols;
pub(crate) mod uses;
