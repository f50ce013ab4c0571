//! What can go wrong on the way to a kernel's result.

use crate::Backend;

/// A result of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A back end's library is not installed, or is too old.
    #[error("no {0} driver: {1}")]
    NoDriver(Backend, String),
    /// The only objects for the device need a later driver.
    #[error("{0}")]
    OldDriver(String),
    /// A back end has no such device.
    #[error("no {0} device: {1}")]
    NoDevice(Backend, String),
    /// No back end has a GPU, for these reasons.
    #[error("no GPU was found ({})", .0.iter().map(Error::to_string).collect::<Vec<_>>().join("; "))]
    NoGpu(Vec<Error>),
    /// A driver refused a call.
    #[error("{0} failed: {1}")]
    Call(&'static str, String),
    /// An object cannot be read or does not suit the device, or arguments do not suit a kernel.
    #[error(transparent)]
    Object(#[from] gpu_opt_objects::Error),
    /// A request that was refused before it reached the driver.
    #[error("{0}")]
    Invalid(String),
    /// A kernel on the CPU device failed an assertion, trapped, faulted, misused a barrier or was interrupted.
    #[error("{0}")]
    Fault(String),
    /// The simulator found a fault in a kernel, or cannot run an object.
    #[error(transparent)]
    Report(#[from] Box<crate::sim::Report>),
}
