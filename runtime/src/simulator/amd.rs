//! AMD's GPUs on the simulator, which runs their code objects.

use gpu_opt_objects::Image;
use gpu_opt_objects::amd::{Chip, TargetId};
use gpu_opt_sim::{Machine, Module, models_amd_chip};

use super::Model;
use crate::Result;
use crate::driver::Properties;

pub(super) const CHIPS: &str = "gfx90a, gfx942, gfx950, gfx103x, gfx11xx and gfx120x";

pub(super) fn model(name: &str) -> Option<Box<dyn Model>> {
    Some(Box::new(name.parse::<TargetId>().ok().filter(|id| models_amd_chip(id.chip))?))
}

impl Model for TargetId {
    fn properties(&self) -> Properties {
        Properties {
            name: format!("simulated {self}"),
            target: self.to_string(),
            max_block: [1024; 3],
            max_grid: Chip::MAX_GRID,
            max_threads: u32::MAX.into(),
            max_shared_memory: Some(self.chip.workgroup_memory_limit()),
            max_cluster_size: 0,
        }
    }

    fn load(&self, machine: &Machine, image: &Image<'_>) -> Result<Module> {
        Ok(machine.load_hsaco(&image.bytes, &image.contents)?)
    }
}
