//! The second build that a kernel may carry for the simulator. If that cannot run, the kernel runs without it.

use gpu_opt_objects::Kernel;
use gpu_opt_objects::kernarg::Layout;
use gpu_opt_sim::{self as sim, Machine};

use super::Model;
use crate::driver::Launch;

pub(super) struct SecondBuild {
    kernel: sim::Kernel,
    /// It may take other hidden arguments than the kernel itself.
    layout: Layout,
}

impl SecondBuild {
    pub fn load(model: &dyn Model, machine: &Machine, kernel: &Kernel) -> Option<Self> {
        let bytes = kernel.checking_build.as_ref().filter(|_| machine.checks().source)?;
        let image = gpu_opt_objects::unpack(bytes).ok()?.pop()?;
        let table = image.contents.kernel(&kernel.name)?;
        Some(Self {
            kernel: model.load(machine, &image).ok()?.kernel(&kernel.name).ok()?.described_by(table),
            layout: Layout::of(&image.contents, &kernel.name).ok()?,
        })
    }

    /// Has it run before `run`, which is the simulator's form of `launch`.
    pub fn rehearse(&self, launch: &Launch<'_>, run: &mut sim::Launch) {
        let mut dispatch = launch.dispatch.clone();
        for (kind, value) in self.kernel.hidden_arguments() {
            dispatch = dispatch.hidden(kind, value);
        }
        let explicit = launch.layout.explicit_size().and_then(|size| launch.segment.get(..size as usize));
        if let Some(Ok(segment)) = explicit.map(|blob| self.layout.pack_blob(blob, &dispatch)) {
            _ = self.kernel.rehearse(run, &segment);
        }
    }
}
