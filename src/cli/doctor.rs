//! `gpu-opt doctor`: what is installed, where it was sought, and how to get the rest.

use std::fmt::Write;

use gpu_opt_runtime::{Backend, Device};
use serde_json::json;

use super::console::Failure;
use super::files;
use super::settings::{Flags, ToolkitGroup};
use crate::api::Compiler;
use crate::options::Options;

#[derive(clap::Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    toolkits: Flags<ToolkitGroup>,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

/// Each of the back end's devices, or why it has none.
fn devices(backend: Backend) -> impl Iterator<Item = gpu_opt_runtime::Result<Device>> {
    let first = Device::open(backend, 0);
    let end = if first.is_ok() { u32::MAX } else { 0 };
    [first].into_iter().chain((1..end).map(move |ordinal| Device::open(backend, ordinal)).take_while(Result::is_ok))
}

pub fn run(args: &DoctorArgs) -> Result<(), Failure> {
    let components = Compiler::new(args.toolkits.apply(Options::new())?).components();
    let devices: Vec<_> =
        Backend::ALL.iter().flat_map(|&backend| devices(backend).map(move |it| (backend, it))).collect();
    if args.json {
        let describe = |(backend, device): &(Backend, gpu_opt_runtime::Result<Device>)| match device {
            Ok(device) => {
                json!({ "backend": backend.to_string().to_lowercase(), "name": device.name(), "target": device.target() })
            }
            Err(error) => json!({ "backend": backend.to_string().to_lowercase(), "error": error.to_string() }),
        };
        let devices: Vec<_> = devices.iter().map(describe).collect();
        return files::print(
            format!("{:#}\n", json!({ "version": 1, "components": components, "devices": devices })).as_bytes(),
        );
    }
    let mut text = format!("gpu-opt {}, with MLIR, LLVM and lld 22 built in\n\n", env!("CARGO_PKG_VERSION"));
    for component in components {
        let name = &component.name;
        let origin = component.searched.last().map_or("", String::as_str);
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
    text.push('\n');
    for (backend, device) in devices {
        let _ = match device {
            Ok(device) => writeln!(text, "device   {backend}: {}, for --target={}", device.name(), device.target()),
            Err(error) => writeln!(text, "absent   {error}"),
        };
    }
    files::print(text.as_bytes())
}
