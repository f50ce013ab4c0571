//! The main command: run passes over an input, and write what was asked for.

use std::borrow::Cow;
use std::path::Path;
use std::time::Instant;

use gpu_opt_passes::{Diagnostic, Kind};

use super::args::{Args, Emit};
use super::build_systems::share_jobs;
use super::console::{Console, Failure, usage};
use super::files::Outgoing;
use super::object_files::{self, ObjectFile};
use super::overwriting::{Purpose, claim};
use super::{expected, files};
use crate::api::{Compiler, Output};
use crate::driver::Pipeline;
use crate::options::{Payload, ProgramForm};
use crate::source::Source;

/// MLIR can print its passes, but has no way to list its pipelines.
const UPSTREAM_PIPELINES: [&str; 4] =
    ["buffer-deallocation-pipeline", "gpu-lower-to-xevm-pipeline", "sparsifier", "tosa-to-linalg-pipeline"];

pub fn run(args: &Args, console: &Console, jobserver: Option<jobserver::Client>) -> Result<(), Failure> {
    let start = Instant::now();
    let mut options = args.form.apply(args.drop_in.apply(args.compiling.options()?))?;
    let format = options.code.payload;
    let (form, payload) = match args.emit {
        Emit::Mlir if args.out_dir.is_some() && args.output.is_none() => {
            (ProgramForm::Omitted, format.or(Some(Payload::Bin)))
        }
        Emit::Mlir => (ProgramForm::Text, format),
        Emit::Plan => (ProgramForm::Plan, format),
        Emit::Bytecode => (ProgramForm::Bytecode, format),
        Emit::HostObject => (ProgramForm::HostObject, format),
        Emit::Object if matches!(format, Some(Payload::Isa | Payload::Llvm)) => {
            return Err(usage(
                "`--emit=object` writes machine code, which this `--format` is not",
                "use `--emit=asm` or `--emit=llvm`",
            ));
        }
        Emit::Object => (ProgramForm::Omitted, format.or(Some(Payload::Bin))),
        Emit::Bundle if format == Some(Payload::Llvm) => {
            return Err(usage("a bundle cannot hold `--format=llvm`", "use `--emit=llvm`"));
        }
        Emit::Bundle => (ProgramForm::Omitted, format.or(Some(Payload::Fatbin))),
        Emit::Asm => (ProgramForm::Omitted, Some(Payload::Isa)),
        Emit::Llvm => (ProgramForm::Omitted, Some(Payload::Llvm)),
    };
    options = options.program_form(form);
    if let Some(payload) = payload {
        options = options.payload(payload);
    }
    options = share_jobs(options, jobserver);
    if let Some(bar) = console.bar.clone() {
        options = options.progress(move |progress| bar.update(progress));
    }
    let compiler = Compiler::new(options);
    if args.list_targets {
        return files::print((compiler.target_names().join("\n") + "\n").as_bytes());
    }
    if args.list_passes {
        let own: String = Pipeline::own_passes().map(|(name, summary)| format!("--{name:30} {summary}\n")).collect();
        let pipelines = UPSTREAM_PIPELINES.map(|name| format!("  --{name}\n")).concat();
        return files::print(format!("{own}\nPipelines:\n{pipelines}\n").as_bytes())
            .map(|()| gpu_opt_passes::mlir::print_upstream_passes());
    }
    if args.drop_in.split_input_file && form == ProgramForm::HostObject {
        return Err(usage("`--emit=host-object` makes one object of one program", "leave out `--split-input-file`"));
    }
    let pipeline = pipeline(args, form)?;
    claim(&args.input, Purpose::Rewritten)?;
    let source = files::read(&args.input)?;
    let output = compile(&compiler, &source, &pipeline, args, console)?;
    // Freeing its tables would only delay the exit.
    std::mem::forget(compiler);

    let record = args.records.take(&output, start);
    record.write_with(outputs(args, form, output)?, std::slice::from_ref(&args.input), console)
}

fn pipeline(args: &Args, form: ProgramForm) -> Result<Pipeline, Failure> {
    let pipeline = args.passes.pipeline()?;
    let wants_objects = matches!(form, ProgramForm::Omitted | ProgramForm::HostObject | ProgramForm::Plan)
        || args.records.wants_objects()
        || args.out_dir.is_some();
    Ok(if wants_objects { pipeline.compiling() } else { pipeline })
}

/// Compiles the input, or each of its parts, showing diagnostics as they come.
fn compile(
    compiler: &Compiler,
    source: &Source,
    pipeline: &Pipeline,
    args: &Args,
    console: &Console,
) -> Result<Output, Failure> {
    let mut whole = Output::default();
    let mut failure = None;
    let drop_in = &args.drop_in;
    let parts: Box<dyn Iterator<Item = _>> = if drop_in.split_input_file {
        Box::new(source.split().map(Cow::Owned))
    } else {
        Box::new([Cow::Borrowed(source)].into_iter())
    };
    for (number, part) in parts.enumerate() {
        let outcome = compiler.run(&part, pipeline);
        let diagnostics = outcome.as_ref().map_or_else(|error| error.diagnostics(), |output| &output.warnings);
        let kind = outcome.as_ref().err().map(|error| error.kind());
        if let Some(strictness) = drop_in.verify_diagnostics.filter(|_| kind != Some(Kind::Usage)) {
            let surprises = expected::check(&part, diagnostics, strictness);
            console.show(&surprises, Some(source));
            failure = failure.or((!surprises.is_empty()).then_some(Kind::Input));
        } else {
            console.show(diagnostics, Some(source));
            failure = kind.or(failure);
        }
        // A mistake in the command is the same for every part.
        if kind == Some(Kind::Usage) {
            return Err(Failure::Shown(Kind::Usage));
        }
        if number > 0 && matches!(args.emit, Emit::Mlir | Emit::Bytecode | Emit::Plan) {
            whole.program.extend(b"// -----\n");
        }
        let Ok(output) = outcome else { continue };
        for line in output.chosen_passes.iter().filter(|_| args.dump_pass_pipeline) {
            console.print(&format!("{line}\n"));
        }
        whole
            .program
            .extend(output.program.into_iter().chain(matches!(args.emit, Emit::Mlir | Emit::Plan).then_some(b'\n')));
        whole.objects.extend(output.objects);
        whole.plans.extend(output.plans);
        whole.input_files.extend(output.input_files);
        whole.timings.extend(output.timings);
        whole.cache_hits += output.cache_hits;
    }
    if failure.is_some()
        && drop_in.split_input_file
        && matches!(args.emit, Emit::Mlir | Emit::Bytecode)
        && args.output.as_ref().is_none_or(|path| path == Path::new("-"))
    {
        // Tests check the parts that did compile. A file is left as it was.
        files::print(&whole.program)?;
    }
    failure.map_or(Ok(whole), |kind| Err(Failure::Shown(kind)))
}

/// The files to write, with their contents.
fn outputs(args: &Args, form: ProgramForm, output: Output) -> Result<Vec<Outgoing>, Failure> {
    let destination = args.output.clone().unwrap_or_else(|| "-".into());
    if form == ProgramForm::Omitted && output.objects.is_empty() {
        return Err(Diagnostic::error(
            Kind::Input,
            "the input has no `gpu.module` or `gpu.launch`, so there is no object to write",
        )
        .into());
    }
    let objects = match args.emit {
        Emit::Bundle => ObjectFile::bundles(&output.objects)?,
        Emit::Llvm if destination.extension().is_none_or(|extension| extension != "bc") => {
            output.objects.iter().map(ObjectFile::llvm_text).collect::<Result<_, _>>()?
        }
        _ => output.objects.into_iter().map(ObjectFile::new).collect(),
    };
    let mut files = args.out_dir.as_ref().map_or(Ok(Vec::new()), |folder| object_files::place(folder, &objects))?;
    if form != ProgramForm::Omitted {
        let purpose = if form == ProgramForm::HostObject { Purpose::Output } else { Purpose::Program };
        files.push(Outgoing { path: destination, contents: output.program, purpose });
    } else if args.out_dir.is_none() || args.output.is_some() {
        // Several listings can be read one after another, but no tool takes them as one file.
        if objects.len() > 1 && (matches!(args.emit, Emit::Object | Emit::Bundle) || destination != Path::new("-")) {
            let what = if args.emit == Emit::Bundle { "bundles" } else { "objects" };
            return Err(usage(
                &format!("there are {} {what}, and one file holds one", objects.len()),
                "write them with `--out-dir=DIR`",
            ));
        }
        files.push(Outgoing::new(destination, objects.into_iter().flat_map(|object| object.bytes).collect()));
    }
    Ok(files)
}
