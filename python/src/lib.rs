//! `gpu_opt._native`: the compiler, the runtime and the commands, for the Python package around it.
//!
//! Compiling passes bytes and JSON to the package. A launch stays in here: Python's values become the runtime's
//! arguments, and the runtime checks and packs those.

mod arguments;
mod buffer;
mod compiling;
mod described;
mod device;
mod dlpack;
mod errors;
mod exchange;
mod export;
mod function;
mod kernel;
mod numpy;
mod process;
mod program;
mod tensor_map;
mod waiting;
mod xla;

use std::ffi::OsString;

use pyo3::prelude::*;

gpu_opt::omit_unused_back_ends!();

/// Runs the command line `words`, and ends the process.
#[pyfunction]
fn run_command(words: Vec<OsString>) {
    gpu_opt::cli::main(words)
}

#[pymodule(name = "_native")]
mod native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::run_command;
    #[pymodule_export]
    use crate::buffer::Buffer;
    #[pymodule_export]
    use crate::compiling::{Cancellation, Settings};
    #[pymodule_export]
    use crate::device::Device;
    #[pymodule_export]
    use crate::function::Function;
    #[pymodule_export]
    use crate::kernel::Kernel;
    #[pymodule_export]
    use crate::process::wait_for_compiles;
    #[pymodule_export]
    use crate::program::Program;
    #[pymodule_export]
    use crate::tensor_map::TensorMap;
    #[pymodule_export]
    use crate::xla::{xla_handler, xla_register};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::process::delay_forks();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("OPTIONS", crate::compiling::option_table())?;
        module.add("MAX_INPUT_SIZE", gpu_opt::MAX_INPUT_SIZE)
    }
}
