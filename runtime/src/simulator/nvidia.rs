//! NVIDIA's GPUs on the simulator, which runs their PTX.

use gpu_opt_objects::nvidia::{Chip, Variant};
use gpu_opt_objects::{Format, Image, best_for};
use gpu_opt_sim::{Machine, Module};

use super::Model;
use crate::driver::Properties;
use crate::{Error, Result};

pub(super) const CHIPS: &str = "sm_75 to sm_121";

struct Nvidia {
    chip: Chip,
}

pub(super) fn model(name: &str) -> Option<Box<dyn Model>> {
    let chip = name.parse::<Chip>().ok().filter(|chip| chip.sm >= 75 && chip.max_block_shared_memory().is_some())?;
    let has_suffix = match chip.variant {
        Variant::Exact => chip.sm >= 90,
        Variant::Family => chip.sm >= 100,
        _ => true,
    };
    has_suffix.then(|| Box::new(Nvidia { chip }) as Box<dyn Model>)
}

impl Model for Nvidia {
    fn properties(&self) -> Properties {
        Properties {
            name: format!("simulated {}", self.chip),
            target: Chip::new(self.chip.sm, Variant::Portable).to_string(),
            max_block: [1024, 1024, 64],
            max_grid: [i32::MAX as u32, 65_535, 65_535],
            max_threads: u64::MAX,
            // PTX does not say how much static memory it has, so the simulator checks this itself.
            max_shared_memory: None,
            max_cluster_size: self.chip.max_cluster_size(),
        }
    }

    fn needs_assembly(&self) -> bool {
        true
    }

    fn choose<'a, 'data>(&self, images: &'a [Image<'data>]) -> Result<&'a Image<'data>> {
        let target = &self.properties().target;
        let texts = Vec::from_iter(images.iter().filter(|image| image.contents.format == Format::Ptx).cloned());
        let best = best_for(target, &texts).ok().and_then(|best| images.iter().find(|image| *image == best));
        best.ok_or_else(|| match best_for(target, images) {
            Err(error) => error.into(),
            Ok(cubin) => Error::Invalid(format!(
                "the simulator runs PTX, and for {} there is only a cubin, whose machine code is undocumented; \
                 compile with `--format=isa` or `--format=fatbin`",
                cubin.contents.target
            )),
        })
    }

    fn load(&self, machine: &Machine, image: &Image<'_>) -> Result<Module> {
        Ok(machine.load_ptx(&image.bytes, self.chip)?)
    }
}
