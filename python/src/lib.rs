//! `gpu_opt._native`: the compiler, the runtime and the commands, for the Python package around it.
//!
//! It passes bytes, numbers and JSON. What users call, and all that knows numpy, is in Python.

mod compiling;
mod described;
mod device;
mod dlpack;
mod errors;
mod kernel;
mod process;
mod waiting;

use std::ffi::OsString;

use pyo3::prelude::*;

gpu_opt::omit_unused_back_ends!();

/// Runs the command line `words`, and ends the process.
#[pyfunction]
fn run_command(words: Vec<OsString>) {
    gpu_opt::cli::main(words)
}

/// The bits of the nearest bf16.
#[pyfunction]
fn bf16_bits(number: f64) -> u16 {
    half::bf16::from_f64(number).to_bits()
}

#[pymodule(name = "_native")]
mod native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{bf16_bits, run_command};
    #[pymodule_export]
    use crate::compiling::Settings;
    #[pymodule_export]
    use crate::device::{Device, Memory, Stream};
    #[pymodule_export]
    use crate::dlpack::describe_capsule;
    #[pymodule_export]
    use crate::kernel::{Kernel, Program};
    #[pymodule_export]
    use crate::process::wait_for_compiles;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::process::delay_forks();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("MAX_INPUT_SIZE", gpu_opt::MAX_INPUT_SIZE)
    }
}
