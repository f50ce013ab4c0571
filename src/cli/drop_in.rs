//! The flags that `mlir-opt` has besides its passes and the library's options. `--help` names them in a sentence, and
//! the manual in a table.

use std::io::Write;

use super::expected::Strictness;
use crate::options::Options;

#[derive(clap::Args)]
pub struct DropIn {
    #[arg(long, hide = true)]
    pub split_input_file: bool,
    #[arg(long, hide = true, value_enum, num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    pub verify_diagnostics: Option<Strictness>,
    #[arg(long, hide = true)]
    pub emit_bytecode: bool,
    #[arg(long, hide = true)]
    pub mlir_timing: bool,
    #[arg(long, hide = true, value_delimiter = ',')]
    mlir_print_ir_before: Vec<String>,
    #[arg(long, hide = true, value_delimiter = ',')]
    mlir_print_ir_after: Vec<String>,
    #[arg(long, hide = true)]
    mlir_print_ir_before_all: bool,
    #[arg(long, hide = true)]
    mlir_print_ir_after_all: bool,
    #[arg(long, hide = true)]
    mlir_disable_threading: bool,
    /// The IR is verified after each pass either way.
    #[arg(long, hide = true)]
    verify_each: bool,
    /// Diagnostics quote the source's line either way.
    #[arg(long, hide = true)]
    mlir_print_op_on_diagnostic: bool,
}

impl DropIn {
    pub fn apply(&self, mut options: Options) -> Options {
        let passes =
            |named: &[String], all: bool| named.iter().cloned().chain(all.then(|| "*".into())).collect::<Vec<_>>();
        let before = passes(&self.mlir_print_ir_before, self.mlir_print_ir_before_all);
        let after = passes(&self.mlir_print_ir_after, self.mlir_print_ir_after_all);
        let dumps = !before.is_empty() || !after.is_empty();
        if dumps {
            options = options.dump_ir(before, after, |text| _ = std::io::stderr().write_all(text));
        }
        // Several threads' dumps would be mixed together.
        if dumps || self.mlir_disable_threading {
            options = options.jobs(1);
        }
        options.keep_repeated_diagnostics(self.verify_diagnostics.is_some())
    }
}
