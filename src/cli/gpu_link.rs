//! `gpu-link`, which becomes the `gpu-opt link` beside it, so that an install carries LLVM only once.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let beside = std::env::current_exe().map(|own| own.with_file_name("gpu-opt")).ok().filter(|path| path.exists());
    let error =
        Command::new(beside.unwrap_or_else(|| "gpu-opt".into())).arg("link").args(std::env::args_os().skip(1)).exec();
    let _ = writeln!(std::io::stderr(), "error: cannot run gpu-opt, which must be beside gpu-link or on PATH: {error}");
    ExitCode::FAILURE
}
