//! Limits on kernels' resources, with which `inspect` fails a CI job.

use std::collections::HashSet;

use gpu_opt_objects::{Format, Kernel};
use gpu_opt_passes::{Diagnostic, Kind};

use crate::report::Report;

#[derive(clap::Args)]
#[command(next_help_heading = "Budgets, which make the exit status 1")]
pub struct Budgets {
    /// Registers spilled
    #[arg(long, value_name = "N")]
    max_spills: Option<u64>,
    /// Vector registers for each thread
    #[arg(long, value_name = "N")]
    max_registers: Option<u64>,
    /// Static shared memory for each block
    #[arg(long, value_name = "BYTES")]
    max_shared: Option<u64>,
    /// Scratch memory or stack for each thread
    #[arg(long, value_name = "BYTES")]
    max_scratch: Option<u64>,
    /// Occupancy
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u64).range(0..=100))]
    min_occupancy: Option<u64>,
}

impl Budgets {
    /// An error for each budget that a kernel breaks, or that its object gives no figure for.
    pub fn check(&self, report: &Report) -> Vec<Diagnostic> {
        let objects = || report.objects.iter().map(|entry| &entry.contents);
        let assembled = objects().filter(|it| it.format == Format::Cubin).flat_map(|it| &it.kernels);
        let assembled: HashSet<_> = assembled.map(|kernel| &kernel.name).collect();
        let mut errors = Vec::new();
        for object in objects() {
            // PTX has no figures, so a cubin beside it speaks for it.
            let judged = |kernel: &&Kernel| object.format != Format::Ptx || !assembled.contains(&kernel.name);
            for kernel in object.kernels.iter().filter(judged) {
                let blame = |fault| format!("`{}` for {} {fault}", kernel.name, object.target);
                errors.extend(self.faults(kernel).map(|fault| Diagnostic::error(Kind::Resources, blame(fault))));
            }
        }
        errors
    }

    fn faults(&self, kernel: &Kernel) -> impl Iterator<Item = String> {
        let scratch = kernel.scratch().filter(|_| kernel.uses_dynamic_stack != Some(true));
        let occupancy = kernel.occupancy.map(|it| it.percent().round() as u64);
        let budgets = [
            ("max-spills", self.max_spills, kernel.spills(), " spilled registers"),
            ("max-registers", self.max_registers, kernel.registers(), " registers"),
            ("max-shared", self.max_shared, kernel.shared_memory(), " bytes of shared memory"),
            ("max-scratch", self.max_scratch, scratch, " bytes of scratch memory"),
            ("min-occupancy", self.min_occupancy, occupancy, "% occupancy"),
        ];
        budgets.into_iter().filter_map(|(flag, budget, actual, unit)| match (budget?, actual) {
            (budget, None) => Some(format!("cannot be held to `--{flag}={budget}`: its object gives no such figure")),
            (budget, Some(actual)) => (if flag.starts_with("min") { actual < budget } else { actual > budget })
                .then(|| format!("has {actual}{unit}, against `--{flag}={budget}`")),
        })
    }
}
