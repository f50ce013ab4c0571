//! Picks the object that suits a device best.

use crate::{CodeObject, Error, Format, Image, amd, cpu, nvidia};

/// The image that suits `device` best, the first if several suit it equally.
///
/// `device` is as its driver reports it: `gfx90a:sramecc+:xnack-`, `sm_90` or `cpu`. For AMD, the chip's own code comes
/// before its generic chip's, and code for the device's settings before code for any. For NVIDIA, the newest cubin
/// that runs comes before the newest PTX that does.
pub fn best_for<'a, 'data>(device: &str, images: &'a [Image<'data>]) -> Result<&'a Image<'data>, Error> {
    best_where(device, images, |_| true)
}

/// As [`best_for`], among the images that are `usable`.
#[doc(hidden)]
pub fn best_where<'a, 'data>(
    device: &str,
    images: &'a [Image<'data>],
    usable: impl Fn(&Image<'_>) -> bool,
) -> Result<&'a Image<'data>, Error> {
    let (amd, nvidia) = match device {
        cpu::DEVICE => (None, None),
        _ if device.starts_with("sm_") => (None, Some(device.parse::<nvidia::Chip>()?)),
        _ => (Some(device.parse::<amd::TargetId>()?), None),
    };
    let fit = |object: &CodeObject| match object.format {
        Format::Hsaco => object.target.parse::<amd::TargetId>().ok()?.fit(amd?),
        Format::Cubin => object.target.parse::<nvidia::Chip>().ok()?.cubin_fit(nvidia?),
        Format::Ptx => object.target.parse::<nvidia::Chip>().ok()?.ptx_fit(nvidia?),
        Format::Cpu => (device == cpu::DEVICE).then_some(0),
        _ => None,
    };
    let fitting =
        images.iter().rev().filter(|image| usable(image)).filter_map(|image| Some((fit(&image.contents)?, image)));
    fitting.max_by_key(|(fit, _)| *fit).map(|(_, image)| image).ok_or_else(|| {
        let name = |image: &Image<'_>| format!("{} ({})", image.contents.target, image.contents.format.extension());
        let present =
            if images.is_empty() { "none".into() } else { images.iter().map(name).collect::<Vec<_>>().join(", ") };
        Error::Target(format!("no object runs on {device}; there is {present}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(device: &str, names: &str) -> Option<String> {
        let image = |name: &str| {
            let (target, format) = match name.split_once('.') {
                Some((target, _)) => (target, Format::Ptx),
                None => (name, if name.starts_with("sm_") { Format::Cubin } else { Format::Hsaco }),
            };
            Image { bytes: name.as_bytes().to_vec().into(), contents: CodeObject::new(target, format) }
        };
        let images: Vec<_> = names.split(' ').map(image).collect();
        best_for(device, &images).ok().map(|image| String::from_utf8_lossy(&image.bytes).into_owned())
    }

    #[test]
    fn amd_settings_must_match_and_specific_code_wins() {
        let all = "gfx9-4-generic gfx942 gfx942:xnack+ gfx942:sramecc-:xnack+ gfx90a:xnack- gfx11-generic";
        for (device, expected) in [
            ("gfx942:sramecc+:xnack-", Some("gfx942")),
            ("gfx942:sramecc+:xnack+", Some("gfx942:xnack+")),
            ("gfx942:sramecc-:xnack+", Some("gfx942:sramecc-:xnack+")),
            ("gfx950:sramecc+:xnack-", Some("gfx9-4-generic")),
            ("gfx1151", Some("gfx11-generic")),
            ("gfx90a:sramecc+:xnack+", None),
            ("gfx90a", None),
            ("gfx1030", None),
            ("sm_90", None),
        ] {
            assert_eq!(pick(device, all).as_deref(), expected, "{device}");
        }
    }

    #[test]
    fn nvidia_falls_back_from_cubins_to_ptx() {
        let all = "sm_80.ptx sm_80 sm_86 sm_90 sm_90a sm_90a.ptx sm_100a sm_100f.ptx";
        for (device, expected) in [
            ("sm_75", None),
            ("sm_80", Some("sm_80")),
            ("sm_89", Some("sm_86")),
            ("sm_87", Some("sm_80.ptx")),
            ("sm_90", Some("sm_90a")),
            ("sm_100", Some("sm_100a")),
            ("sm_103", Some("sm_100f.ptx")),
            ("sm_120", Some("sm_80.ptx")),
        ] {
            assert_eq!(pick(device, all).as_deref(), expected, "{device}");
        }
    }
}
