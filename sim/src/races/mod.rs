//! Which accesses come before which. A race is found from this order, whatever the schedule happened to be.
//!
//! Each subgroup has a [`Clock`], which stamps its accesses and holds what its lanes know to be over. Synchronizing
//! passes that [`Knowledge`] on. Each word of memory has a short [`History`], against which a new access is held.

mod clock;
mod history;
mod knowledge;
mod streams;

pub(crate) use clock::{Board, Channel, Clock, Scope};
pub(crate) use history::{History, Record, Use};
pub(crate) use knowledge::Knowledge;
pub(crate) use streams::Turn;
pub use streams::{Moment, Timeline};
