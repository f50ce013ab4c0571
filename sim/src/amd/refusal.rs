//! The report for an object that cannot be simulated.

use crate::{Fault, Report};

pub(super) fn refusal(why: impl Into<String>) -> Box<Report> {
    Report::new(Fault::Refused, why)
}
