//! Target IDs: a chip with the settings that its code depends on.

use std::fmt;
use std::str::FromStr;

use super::Chip;
use crate::Error;

/// A chip and its settings, written `gfx90a:sramecc+:xnack-`. `None` means that the code runs either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TargetId {
    /// The processor.
    pub chip: Chip,
    /// Whether error correction is on for on-chip memory.
    pub sramecc: Option<bool>,
    /// Whether page faults are replayed.
    pub xnack: Option<bool>,
}

impl TargetId {
    /// `chip`, with every setting left open.
    pub fn new(chip: Chip) -> Self {
        Self { chip, sramecc: None, xnack: None }
    }

    /// Fixes `xnack` or `sramecc`. It is an error if the chip lacks the setting or it is already fixed otherwise.
    pub fn set(&mut self, setting: &str, on: bool) -> Result<(), Error> {
        let (supported, slot) = match setting {
            "xnack" => (self.chip.supports_xnack(), &mut self.xnack),
            "sramecc" => (self.chip.supports_sramecc(), &mut self.sramecc),
            _ => return Err(Error::Target(format!("a target ID may set `xnack` and `sramecc`, not `{setting}`"))),
        };
        if !supported {
            return Err(Error::Target(format!("{} has no `{setting}` setting", self.chip)));
        }
        if *slot == Some(!on) {
            return Err(Error::Target(format!("`{setting}` is set both on and off")));
        }
        *slot = Some(on);
        Ok(())
    }

    /// How closely code for this target suits `device`, higher being closer; `None` if it does not run there.
    pub(crate) fn fit(self, device: Self) -> Option<u32> {
        let settings = [(self.sramecc, device.sramecc), (self.xnack, device.xnack)];
        let runs = (self.chip == device.chip || Some(self.chip) == device.chip.generic())
            && settings.iter().all(|(needed, actual)| needed.is_none() || needed == actual);
        runs.then(|| self.specificity())
    }

    /// Higher for a target that fewer devices run.
    pub(crate) fn specificity(self) -> u32 {
        4 * u32::from(!self.chip.is_generic()) + u32::from(self.sramecc.is_some()) + u32::from(self.xnack.is_some())
    }

    /// Decodes the flags of an ELF header.
    pub(crate) fn from_flags(flags: u32, code_object_version: u32) -> Option<Self> {
        let chip = Chip::from_mach(flags as u8)?;
        let (xnack, sramecc) = if code_object_version == 3 {
            (chip.supports_xnack().then_some(flags & 0x100 != 0), chip.supports_sramecc().then_some(flags & 0x200 != 0))
        } else {
            let setting = |shift: u32| (flags >> shift & 2 != 0).then_some(flags >> shift & 1 != 0);
            (setting(8).filter(|_| chip.supports_xnack()), setting(10).filter(|_| chip.supports_sramecc()))
        };
        Some(Self { chip, sramecc, xnack })
    }
}

impl FromStr for TargetId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut parts = text.split(':');
        let mut id = Self::new(parts.next().unwrap_or_default().parse()?);
        for part in parts {
            match (part.strip_suffix('+'), part.strip_suffix('-')) {
                (Some(setting), _) => id.set(setting, true)?,
                (_, Some(setting)) => id.set(setting, false)?,
                _ => return Err(Error::Target(format!("`{part}` in `{text}` must end in `+` or `-`, as in `xnack-`"))),
            }
        }
        Ok(id)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.chip)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_settings_in_canonical_order() {
        let id: TargetId = "gfx90a:xnack-:sramecc+".parse().unwrap();
        assert_eq!(id.to_string(), "gfx90a:sramecc+:xnack-");
    }

    #[test]
    fn refuses_malformed_ids() {
        for text in ["", "gfx9999", "gfx90a:", "gfx90a:xnack", "gfx90a:xnack+:xnack-", "gfx1100:xnack+", "gfx90a:x+"] {
            assert!(text.parse::<TargetId>().is_err(), "{text}");
        }
    }

    #[test]
    fn every_id_survives_printing_and_parsing() {
        let settings = [None, Some(false), Some(true)];
        for chip in Chip::all() {
            for (xnack, sramecc) in settings.iter().flat_map(|x| settings.iter().map(move |s| (*x, *s))) {
                let id = TargetId { chip, xnack, sramecc };
                let valid =
                    (xnack.is_none() || chip.supports_xnack()) && (sramecc.is_none() || chip.supports_sramecc());
                assert_eq!(id.to_string().parse::<TargetId>().ok(), valid.then_some(id));
            }
        }
    }
}
