//! The parts of a code object that all its kernels share.

use super::hostcall::HostCalls;
use super::image::Image;
use super::lines::Lines;

pub(super) struct Loaded {
    pub image: Image,
    pub lines: Lines,
    /// Whether its line tables lead to MLIR, which leaves open what the hardware defines.
    pub is_from_mlir: bool,
    /// `None` if nothing in it can ring for the host.
    pub host_calls: Option<HostCalls>,
}
