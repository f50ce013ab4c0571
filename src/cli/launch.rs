//! `gpu-opt launch`: runs one kernel of an object or of MLIR on `.npy` files.

#![allow(unsafe_code)]

use std::path::{Path, PathBuf};

use gpu_opt_passes::{Diagnostic, Error, Kind};
use gpu_opt_runtime as runtime;
use gpu_opt_runtime::{Buffer, Dispatch, Kernel, Stream};
use indexmap::IndexMap;

use super::compiling::Compiling;
use super::console::{Console, Failure, usage};
use super::devices::{self, DeviceArgs};
use super::files::Outgoing;
use super::kernel_arguments::{Argument, Declared, Values};
use super::npy::Array;
use super::passes::Passes;
use super::{files, signals};
use crate::api::{Program, Session};
use crate::source::Source;

#[derive(clap::Args)]
pub struct LaunchArgs {
    /// MLIR, PTX, or any object or bundle; - is standard input
    file: PathBuf,
    /// Each is FILE.npy for a buffer, TYPE:VALUE as in i32:7 or f32:0.5, or null
    #[arg(value_name = "ARG", value_parser = Argument::parse)]
    arguments: Vec<Argument>,
    /// The kernel, if there are several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The blocks in the grid
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    grid: [u32; 3],
    /// The threads in a block
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    block: [u32; 3],
    /// The blocks in a cluster
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    cluster: Option<[u32; 3]>,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value = "0")]
    shared: u32,
    /// Afterwards write each buffer to DIR, under its own name
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    compiling: Compiling,
    #[command(flatten)]
    passes: Passes,
}

fn sizes(text: &str) -> Result<[u32; 3], &'static str> {
    let given: Result<Vec<u32>, _> = text.split(',').map(|size| size.trim().parse()).collect();
    let given = given.ok().filter(|given| given.len() <= 3).ok_or("give one to three whole numbers")?;
    Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)))
}

/// A file that is given twice is one buffer.
type Buffers<'a> = IndexMap<&'a Path, (Array, Buffer)>;

pub fn run(args: &LaunchArgs, console: &Console) -> Result<(), Failure> {
    files::protect([&args.file])?;
    let source = files::read(&args.file)?;
    let options = args.compiling.command_options()?;
    let session = Session::new(args.device.open(&args.compiling, console)?, options).pipeline(args.passes.pipeline()?);
    let in_source = |error: Error| {
        console.show(error.diagnostics(), Some(&source));
        Failure::Shown(error.kind())
    };
    let on_device = |error: runtime::Error| devices::show(&error, &source, console);

    let program = session.add(&source).map_err(in_source)?;
    console.show(&program.warnings, Some(&source));
    let kernel = choose(&program, args.kernel.as_deref())?;
    let stream = session.device().stream().map_err(on_device)?;
    let buffers = upload(args, &stream)?;
    let values = values(args, &source, &kernel, &buffers)?;
    let dispatch = Dispatch::new(args.grid, args.block).dynamic_shared_memory(args.shared);
    let dispatch = args.cluster.into_iter().fold(dispatch, Dispatch::cluster);

    signals::report_faults();
    // SAFETY: the buffers outlive the wait, and running the user's kernel is what they asked for.
    let outcome = unsafe { kernel.launch(&stream, &dispatch, &values) }.and_then(|()| stream.synchronize());
    // SAFETY: null means every stream, which is where the kernel has printed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    outcome.map_err(on_device)?;

    let mut outputs = Vec::new();
    if let Some(folder) = &args.out_dir {
        for (path, (array, buffer)) in &buffers {
            let file = array.file_with(stream.read(buffer).map_err(on_device)?);
            outputs.push(Outgoing::new(folder.join(path.file_name().unwrap_or_default()), file));
        }
        let unmade = |error| Diagnostic::error(Kind::Io, format!("cannot make `{}`: {error}", folder.display()));
        std::fs::create_dir_all(folder).map_err(unmade)?;
    }
    args.device.write_with_stats(outputs, session.device(), console)
}

fn choose(program: &Program, name: Option<&str>) -> Result<Kernel, Failure> {
    let names =
        Vec::from_iter(program.modules.iter().flat_map(|(_, module)| &module.contents().kernels).map(|it| &*it.name));
    match (name, &names[..]) {
        (Some(name), _) | (None, &[name]) => Ok(program.kernel(name)?),
        (None, []) => Err(Diagnostic::error(Kind::Input, "there is no kernel to launch").into()),
        (None, [first, second, ..]) => Err(usage(
            &format!("there are {} kernels, such as `{first}` and `{second}`", names.len()),
            "name one with `--kernel`",
        )),
    }
}

fn upload<'a>(args: &'a LaunchArgs, stream: &Stream) -> Result<Buffers<'a>, Failure> {
    let mut buffers = Buffers::new();
    for argument in &args.arguments {
        let Argument::File(path) = argument else { continue };
        if buffers.contains_key(&**path) {
            continue;
        }
        if let Some(other) =
            buffers.keys().find(|other| args.out_dir.is_some() && other.file_name() == path.file_name())
        {
            let why = format!("`{}` and `{}` would be written to the same file", other.display(), path.display());
            return Err(usage(&why, "give each buffer a name of its own"));
        }
        files::protect([path])?;
        let mut array = Array::read(path)?;
        let buffer = stream.upload(&std::mem::take(&mut array.data));
        buffers.insert(path, (array, buffer.map_err(|error| Diagnostic::error(Kind::Device, error.to_string()))?));
    }
    Ok(buffers)
}

fn values(
    args: &LaunchArgs,
    source: &Source,
    kernel: &Kernel,
    buffers: &Buffers<'_>,
) -> Result<Vec<runtime::Value>, Error> {
    let name = &kernel.info().name;
    let sizes = Vec::from_iter(kernel.layout().parameters().unwrap_or_default().iter().map(|parameter| parameter.size));
    // An object's kernel can also be given each of its own arguments, as a driver would be.
    let is_raw = gpu_opt_objects::is_object(source.bytes()) && args.arguments.len() == sizes.len();
    let declared = Declared::all(kernel.info()).filter(|_| !is_raw);
    if let Some(count) = declared.as_ref().map(Vec::len).filter(|&count| count != args.arguments.len()) {
        let why = format!("`{name}` takes {count} arguments, and was given {}", args.arguments.len());
        return Err(Diagnostic::error(Kind::Input, why).into());
    }
    let mut values = Values { sizes: &sizes, list: Vec::new() };
    for (number, argument) in args.arguments.iter().enumerate() {
        let declared = declared.as_ref().map(|all| &all[number]);
        let unfit = |why: String| {
            let ty = declared.map_or("", |it| &it.text);
            Diagnostic::error(Kind::Input, format!("argument {} of `{name}` is a `{ty}`, {why}", number + 1))
        };
        let require_number = |ty: &str| match declared {
            Some(declared) if !declared.takes_number(ty) => Err(unfit(format!("and cannot be `{ty}`"))),
            _ => Ok(()),
        };
        match argument {
            Argument::Number(ty, value) => require_number(ty).map(|()| values.list.push(value.clone()))?,
            Argument::Index(index) => {
                require_number("index")?;
                values.add_index(*index)?;
            }
            Argument::File(path) => {
                let (array, buffer) = &buffers[&**path];
                let fields = declared.map(|declared| declared.fields(array)).transpose();
                let fields = fields.map_err(|why| unfit(format!("which `{}` does not suit: {why}", path.display())))?;
                values.add_buffer(
                    buffer,
                    &fields.filter(|_| declared.is_some_and(|it| it.is_split)).unwrap_or_default(),
                )?;
            }
        }
    }
    Ok(values.list)
}
