//! Which release of a vendor's driver an object needs.

use crate::elf::Elf;
use crate::nvidia::{cubin, ptx};
use crate::{Format, Image};

impl Image<'_> {
    /// The first release of CUDA or ROCm whose driver loads it, as its major and minor numbers. `None` if any that is
    /// in use does, or the object does not say.
    pub fn oldest_driver(&self) -> Option<(u32, u32)> {
        match self.contents.format {
            // The HIP of 6.3 reads the version that generic objects have, but does not match them to a chip.
            Format::Hsaco
                if self.contents.target.parse::<crate::amd::TargetId>().is_ok_and(|id| id.chip.is_generic()) =>
            {
                Some((6, 4))
            }
            Format::Hsaco => (self.contents.code_object_version? >= 6).then_some((6, 3)),
            // Within a major release, a driver takes the machine code of later toolkits. It does not take their PTX.
            Format::Cubin => Some((cubin::major_release(&Elf::parse(&self.bytes).ok()?)?, 0)),
            Format::Ptx => ptx::version(&self.bytes).ok().and_then(release_with_ptx),
            _ => None,
        }
    }
}

fn release_with_ptx((major, minor): (u16, u16)) -> Option<(u32, u32)> {
    match (u32::from(major), u32::from(minor)) {
        (..6, _) | (6, ..3) => None,
        (6, minor) => Some((10, minor - 3)),
        // CUDA 12.6 brought no new PTX.
        (8, minor @ 6..) => Some((12, minor + 1)),
        (major, minor) => Some((major + 4, minor)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From the release history in the PTX manual.
    #[test]
    fn each_ptx_version_came_with_a_release() {
        let versions = [(6, 3), (6, 5), (7, 0), (7, 8), (8, 0), (8, 5), (8, 7), (8, 8), (9, 0)];
        let releases = [(10, 0), (10, 2), (11, 0), (11, 8), (12, 0), (12, 5), (12, 8), (12, 9), (13, 0)];
        assert_eq!(versions.map(release_with_ptx), releases.map(Some));
    }
}
