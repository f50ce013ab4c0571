//! What to compile for a device that is present.

use super::chip;
use crate::options::{Options, Payload};

/// `None` unless `device` is NVIDIA's. The driver assembles PTX itself where the toolkit is missing, lacks the chip or is
/// newer than the driver, and for a chip that is newer than LLVM.
pub(super) fn choices_for_device(device: &str, options: &Options) -> Option<Vec<Options>> {
    let known = || chip::known().iter().map(ToString::to_string).collect::<Vec<_>>();
    let target = device.starts_with("sm_").then(|| best_target(device, &known()))?;
    let portable = target.trim_end_matches('a');
    let ptx_for = |chip: &str| options.clone().target(chip).payload(Payload::Isa);
    let mut choices = Vec::new();
    if portable == device {
        choices.push(options.clone().target(&target));
    }
    choices.push(ptx_for(&target));
    // The suffix, and even the usual version, can be later than the PTX that the chip's first driver takes.
    if portable != target {
        choices.push(ptx_for(portable));
    }
    if let Ok(chip) = chip::parse(portable)
        && let Some(first) = chip.first_ptx_version().filter(|&first| first < chip.usual_ptx_version())
    {
        let level = options.code.opt_level.unwrap_or(2);
        choices.push(ptx_for(&format!("#nvvm.target<O = {level}, chip = \"{chip}\", features = \"+ptx{first}\">")));
    }
    Some(choices)
}

/// The device's own chip, with the suffix that allows all its instructions, or else the newest one before it.
fn best_target(device: &str, known: &[String]) -> String {
    let number = |name: &str| name.strip_prefix("sm_")?.parse::<u32>().ok();
    let older = known.iter().filter(|name| number(name).is_some() && number(name) <= number(device));
    let exact = known.iter().find(|name| name.strip_suffix('a') == Some(device));
    exact.or_else(|| older.max_by_key(|name| number(name))).map_or(device, String::as_str).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_gets_its_own_chip_or_the_newest_before_it() {
        let known = ["sm_80", "sm_90", "sm_90a", "sm_100", "sm_100f"].map(str::to_owned);
        assert_eq!(["sm_80", "sm_90", "sm_130"].map(|it| best_target(it, &known)), ["sm_80", "sm_90a", "sm_100"]);
    }
}
