//! Puts objects for several chips into the file that their vendor's loader takes.

use crate::amd::bundle;
use crate::nvidia::fatbin;
use crate::{Error, Format, Image};

/// One vendor's objects for several chips.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bundle {
    /// [`Format::OffloadBundle`] for `hipModuleLoadData`, or [`Format::Fatbin`] for `cuModuleLoadData`.
    pub format: Format,
    /// The file.
    pub bytes: Vec<u8>,
}

/// One bundle for each vendor among `images`, which are one module's hsacos, cubins and PTX. Objects for the CPU
/// device go in the offload bundle.
pub fn bundle(images: &[Image<'_>]) -> Result<Vec<Bundle>, Error> {
    let mut amd = Vec::new();
    let mut nvidia = Vec::new();
    let mut cpu = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for Image { bytes, contents } in images {
        let target = &contents.target;
        if !seen.insert((target, contents.format)) {
            return Err(Error::Target(format!("two objects are for {target}, so a loader could not choose")));
        }
        match contents.format {
            Format::Hsaco => amd.push((target.parse()?, &bytes[..])),
            Format::Cubin | Format::Ptx => nvidia.push((target.parse()?, &bytes[..])),
            Format::Cpu => cpu.push((target.as_str(), &bytes[..])),
            _ => return Err(Error::Target(format!("the object for {target} is not an hsaco, a cubin or PTX"))),
        }
    }
    let mut bundles = Vec::new();
    if !amd.is_empty() || !cpu.is_empty() {
        bundles.push(Bundle { format: Format::OffloadBundle, bytes: bundle::write(&amd, &cpu) });
    }
    if !nvidia.is_empty() {
        bundles.push(Bundle { format: Format::Fatbin, bytes: fatbin::write(&nvidia)? });
    }
    Ok(bundles)
}
