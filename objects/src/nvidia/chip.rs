//! NVIDIA's chip names.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// Which chips may run code built for a compute capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Variant {
    /// No suffix: this chip and later ones.
    Portable,
    /// The suffix `f`: this chip and later ones of the same major version.
    Family,
    /// The suffix `a`: this chip alone.
    Exact,
}

/// A compute capability with its variant, written `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Chip {
    /// Ten times the major version plus the minor one.
    pub sm: u32,
    /// The suffix.
    pub variant: Variant,
}

impl Chip {
    /// The chip `sm_<sm>` with the variant's suffix.
    pub fn new(sm: u32, variant: Variant) -> Self {
        Self { sm, variant }
    }

    /// How closely PTX for this chip suits `device`, higher being closer; `None` if it does not run there.
    pub(crate) fn ptx_fit(self, device: Self) -> Option<u32> {
        let (runs, closeness) = match self.variant {
            Variant::Portable => (self.sm <= device.sm, 0),
            Variant::Family => (self.precedes_in_family(device), 1),
            Variant::Exact => (self.sm == device.sm, 2),
        };
        runs.then_some(3 * self.sm + closeness)
    }

    /// The same for a cubin, which is closer than any PTX.
    pub(crate) fn cubin_fit(self, device: Self) -> Option<u32> {
        self.ptx_fit(device).filter(|_| self.precedes_in_family(device)).map(|fit| fit + 10_000)
    }

    /// Tegra chips share machine code with no other.
    fn precedes_in_family(self, device: Self) -> bool {
        let is_tegra = |chip: Self| matches!(chip.sm, 32 | 53 | 62 | 72 | 87 | 101 | 110);
        self.sm == device.sm
            || self.sm / 10 == device.sm / 10 && self.sm < device.sm && !is_tegra(self) && !is_tegra(device)
    }
}

impl FromStr for Chip {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let unknown = || Error::Target(format!("unknown NVIDIA chip `{name}`"));
        let rest = name.strip_prefix("sm_").ok_or_else(unknown)?;
        let (digits, variant) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
            (Some(digits), _) => (digits, Variant::Exact),
            (_, Some(digits)) => (digits, Variant::Family),
            _ => (rest, Variant::Portable),
        };
        let sm = digits.parse().ok().filter(|sm: &u32| (10..1000).contains(sm) && sm.to_string() == digits);
        Ok(Self { sm: sm.ok_or_else(unknown)?, variant })
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.variant {
            Variant::Portable => "",
            Variant::Family => "f",
            Variant::Exact => "a",
        };
        write!(f, "sm_{}{suffix}", self.sm)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_survive_parsing_and_printing() {
        for name in ["sm_75", "sm_90a", "sm_100f"] {
            assert_eq!(name.parse::<Chip>().unwrap().to_string(), name);
        }
        for name in ["sm_", "sm_9", "sm_+90", "sm_090", "sm_90af", "sm90", "gfx942"] {
            assert!(name.parse::<Chip>().is_err(), "{name}");
        }
    }
}
