//! Expands the scalar operations that upstream's conversions lack, on the host as on a device.

pub(crate) mod arith;
pub(crate) mod atomics;
pub(crate) mod math;
pub(crate) mod narrow_floats;
