//! A front end with a melior context of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use gpu_opt::melior::ir::operation::OperationLike;
use gpu_opt::melior::pass::{PassManager, transform};
use gpu_opt::melior::{Context, ir::Module};
use gpu_opt::{Compiler, Error, Kind, Options, Pipeline, Source};

use crate::support::{FATAL_IN_LLVM, kernel};

#[test]
fn our_passes_run_among_its_own_and_a_failure_leaves_its_module_whole() {
    let context = Context::new();
    let compiler = Compiler::new(Options::new());
    let passes = PassManager::new(&context);
    let kinds = Arc::new(Mutex::new(Vec::new()));
    let emitted = Arc::new(Mutex::new(String::new()));
    let kinds_seen = kinds.clone();
    let messages = emitted.clone();
    context.attach_diagnostic_handler(move |diagnostic| {
        *messages.lock().unwrap() += &format!("{} {diagnostic}", diagnostic.location());
        true
    });
    passes.add_pass(compiler.pass(&context, Pipeline::new().pass("gpu-expand-math", ""), |_| {}));
    passes.add_pass(transform::create_cse());
    passes.add_pass(compiler.pass(&context, Pipeline::new().compiling(), move |outcome| {
        kinds_seen.lock().unwrap().push(outcome.as_ref().map(|it| it.objects.len()).map_err(Error::kind));
    }));

    let text = format!(
        "module attributes {{my.note}} {{ gpu.module @m [#nvvm.target<chip = \"sm_80\">] {{ {} }} }}",
        kernel("k", 1, 1, "")
    );
    let mut module = Module::parse(&context, &text).unwrap();
    passes.run(&mut module).unwrap();
    assert!(module.as_operation().verify());
    assert!(
        ["my.note", "gpu.binary @m", "register_count"].iter().all(|it| module.as_operation().to_string().contains(it))
    );

    let mut fatal = Module::parse(&context, FATAL_IN_LLVM).unwrap();
    let before = fatal.as_operation().to_string();
    assert!(passes.run(&mut fatal).is_err());
    assert_eq!(fatal.as_operation().to_string(), before);
    assert_eq!(*kinds.lock().unwrap(), [Ok(1), Err(Kind::Unsupported)]);
    assert!(emitted.lock().unwrap().contains(":5:14) gfx1100 has no instruction"), "{emitted:?}");

    // The same through a source, with errors that survive serde.
    let error = compiler.compile(&Source::from_module(&fatal)).unwrap_err();
    assert_eq!(serde_json::from_value::<Error>(serde_json::json!(error)).unwrap(), error);
}

#[test]
fn cancelling_stops_one_compile_part_way_and_no_other() {
    fn is_shareable(_: &(impl Send + Sync)) {}
    let modules: String = (0..20).map(|n| format!("gpu.module @m{n} {{ {} }}", kernel("k", n, 1, ""))).collect();
    let source = Source::new("many.mlir", modules);
    let done = Arc::new(AtomicUsize::new(0));
    let compiler = Compiler::new(Options::new().target("gfx942").jobs(2));
    is_shareable(&compiler);
    let counted = done.clone();
    let asked = done.clone();
    let saved = Arc::new(AtomicUsize::new(0));
    let objects = saved.clone();
    let impatient = compiler.with_options(|options| {
        options
            .progress(move |it| _ = counted.fetch_max(it.done, Ordering::SeqCst))
            .cancel_when(move || asked.load(Ordering::SeqCst) >= 3)
            .save_stages(move |name, _| _ = objects.fetch_add(name.ends_with(".hsaco").into(), Ordering::SeqCst))
    });
    assert_eq!(impatient.compile(&source).unwrap_err().to_string(), "error: the compile was cancelled");
    assert!((3..=4).contains(&saved.load(Ordering::SeqCst)));
    assert_eq!(serde_json::json!(compiler.compile(&source).unwrap())["objects"][19]["module"], "m19");
}
