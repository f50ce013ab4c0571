//! `gpu-opt doctor`: what is installed, where it was sought, and how to get the rest.

use std::fmt::Write;

use gpu_opt::Compiler;

use crate::args::DoctorArgs;
use crate::console::Failure;
use crate::files;

pub fn run(args: &DoctorArgs) -> Result<(), Failure> {
    let components = Compiler::new(args.toolkits.options()).components();
    if args.json {
        return files::print(
            format!("{:#}\n", serde_json::json!({ "version": 1, "components": components })).as_bytes(),
        );
    }
    let mut text = format!("gpu-opt {}, with MLIR, LLVM and lld 22 built in\n\n", env!("CARGO_PKG_VERSION"));
    for component in components {
        let (name, origin) = (&component.name, component.searched.last().map_or("", String::as_str));
        let _ = match &component.path {
            Some(path) => writeln!(text, "found    {name}: {}\n           through {origin}", path.display()),
            None => writeln!(
                text,
                "missing  {name}, for {}\n           searched {}\n           {}",
                component.purpose,
                component.searched.join(", "),
                component.remedy
            ),
        };
    }
    files::print(text.as_bytes())
}
