//! Compiling in memory, from several threads, and in parts.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use gpu_opt::{Compiler, Diff, Kind, Options, Payload, Pipeline, Report, Source};

use crate::support::{FATAL_IN_LLVM, FATAL_IN_MLIR, compile, input, judge, kernel};

#[test]
fn device_libraries_and_bitcode_can_come_from_memory() {
    let installed = Compiler::new(Options::new()).components();
    let read =
        |name| std::fs::read(installed.iter().find(|it| it.name == name).unwrap().path.as_ref().unwrap()).unwrap();
    let nowhere = Options::default()
        .rocm_path("/nonexistent")
        .cuda_path("/nonexistent")
        .payload(Payload::Isa)
        .target("gfx942")
        .target("sm_80");
    let text = format!(
        "gpu.module @m {{ func.func private @log(f32)\n{} }}",
        kernel("k", 1, 1, "func.call @log(%x) : (f32) -> ()")
    );
    assert_eq!(compile(nowhere.clone(), &text).unwrap_err().kind(), Kind::MissingTool);

    let supplied = nowhere.device_library("ocml", read("ocml.bc")).device_library("libdevice", read("libdevice.10.bc"));
    assert_eq!(compile(supplied.clone(), &text).unwrap_err().kind(), Kind::Link);
    let output = compile(supplied.link_bytes("log", &b"define void @log(float %x) { ret void }"[..]), &text).unwrap();
    assert_eq!(output.objects.iter().map(|it| it.kernels()[0].name.as_str()).collect::<Vec<_>>(), ["k", "k"]);
    assert!(output.input_files.is_empty());
}

#[test]
fn a_crash_on_one_thread_disturbs_no_other() {
    let compiler = Compiler::new(Options::new());
    let good = Source::new(
        "good.mlir",
        format!("gpu.module @m [#rocdl.target<chip = \"gfx1100\">] {{ {} }}", kernel("k", 1, 4, "")),
    );
    let expected = compiler.compile(&good).unwrap().program;
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..3 {
                    let error = compiler.compile(&Source::new("bad.mlir", FATAL_IN_LLVM)).unwrap_err();
                    assert_eq!(
                        (error.kind(), error.diagnostics()[0].location.as_ref().unwrap().line),
                        (Kind::Unsupported, 5)
                    );
                    let error = compiler
                        .run(&Source::new("bad.mlir", FATAL_IN_MLIR), &Pipeline::new().pass("math-expand-ops", ""))
                        .unwrap_err();
                    assert_eq!(
                        error.to_string(),
                        "bad.mlir:1:1: error: the pass `math-expand-ops` failed: Segmentation fault"
                    );
                    assert_eq!(compiler.compile(&good).unwrap().program, expected);
                }
            });
        }
    });
}

/// Large enough to be cut into parts, with a counter that two distant kernels share and a helper that all call.
#[test]
fn a_compile_leaves_no_trace_in_the_next() {
    let plain = format!("gpu.module @m {{ {} }}", kernel("k", 1, 1, ""));
    let named_struct = |field| format!("llvm.func @f(!llvm.struct<\"pair\", ({field}, {field})>)\n{plain}");
    let resource = |byte| {
        let global = "llvm.mlir.global external @table(dense_resource<blob> : tensor<1xi8>) : !llvm.array<1 x i8>";
        format!("{global}\n{plain} {{-# dialect_resources: {{builtin: {{blob: \"0x01000000{byte}\"}}}} #-}}")
    };
    let texts =
        [plain.clone(), named_struct("i32"), named_struct("f64"), resource("01"), resource("02"), plain.clone()];
    let options = Options::new().target("gfx942");
    let compiler = Compiler::new(options.clone());
    for text in texts {
        let after_others = compiler.compile(&Source::new("test.mlir", text.as_str())).unwrap();
        assert!(after_others.program == compile(options.clone(), &text).unwrap().program, "{text}");
    }
}

fn large_module() -> String {
    let call = "func.call @helper(%buffer) : (memref<256xf32>) -> ()";
    let count = "%counter = memref.get_global @counter : memref<f32, 1>\n%old = memref.atomic_rmw addf %x, %counter[] : (f32, memref<f32, 1>) -> f32";
    let kernels: String =
        (0..24).map(|n| kernel(&format!("k{n}"), n, 200, if n % 23 == 0 { count } else { call })).collect();
    format!(
        "gpu.module @large {{
           memref.global \"private\" @counter : memref<f32, 1> = dense<0.0>
           memref.global \"private\" @tile : memref<256xf32, 3> = uninitialized
           func.func private @helper(%buffer: memref<256xf32>) {{
             %tile = memref.get_global @tile : memref<256xf32, 3>
             %i = gpu.thread_id x
             %j = gpu.thread_id y
             %x = memref.load %buffer[%j] : memref<256xf32>
             memref.store %x, %tile[%j] : memref<256xf32, 3>
             gpu.barrier
             %y = memref.load %tile[%i] : memref<256xf32, 3>
             memref.store %y, %buffer[%j] : memref<256xf32>
             return
           }}
           {kernels}
         }}"
    )
}

#[test]
fn a_module_that_is_cut_into_parts_ends_as_one_object_whatever_the_threads() {
    let options = Options::new().target("gfx942").target("sm_80");
    let [one, many] = [1, 5].map(|jobs| compile(options.clone().jobs(jobs), &large_module()).unwrap());
    assert!(one.timings.iter().any(|(stage, _)| *stage == "split"));
    assert!(one.program == many.program);

    let hsaco = judge("llvm-readelf", &["--notes"], &one.objects[0].bytes);
    assert_eq!((hsaco.matches("NT_AMDGPU_METADATA").count(), hsaco.matches(".symbol:").count()), (1, 24));
    let sections = judge("llvm-size", &["--format=sysv"], &one.objects[0].bytes);
    let zeroed = sections.lines().find_map(|line| line.strip_prefix(".bss")?.split_whitespace().next());
    assert_eq!(zeroed, Some("4"), "there is one counter:\n{sections}");
    assert_eq!(judge("cuobjdump", &["-res-usage"], &one.objects[1].bytes).matches(" Function ").count(), 24);
    let listing = judge("cuobjdump", &["-ptx"], &one.objects[1].bytes);
    let ptx = &listing[listing.find(".version").unwrap()..];
    assert_eq!(ptx.lines().filter(|line| line.starts_with(".global") && line.contains("counter")).count(), 1);
    judge("ptxas", &["-arch=sm_80", "-o", "/dev/null"], ptx.as_bytes());

    // Assembly is never cut up, so it shows what the whole module gives.
    let whole = compile(Options::new().target("gfx942").payload(Payload::Isa), &large_module()).unwrap();
    assert_eq!(whole.report().to_string().replace("(s v6)", "(hsaco v6)"), Report::of(&one.objects[..1]).to_string());
    assert!(Diff::new(&whole.report(), &one.report()).to_string().ends_with("0 removed, 24 unchanged\n"));
}

#[test]
fn progress_counts_every_object_and_refused_permits_only_cost_time() {
    let reports = Arc::new(Mutex::new(Vec::new()));
    let asked = Arc::new(AtomicUsize::new(0));
    let log = reports.clone();
    let count = asked.clone();
    let options = Options::new().target("gfx942").target("gfx1100").target("gfx90a").jobs(2);
    let options = options.progress(move |it| log.lock().unwrap().push((it.done, it.total))).thread_permits(move || {
        count.fetch_add(1, Ordering::Relaxed);
        None
    });
    Compiler::new(options).compile(&input("tanh.mlir")).unwrap();
    assert_eq!(*reports.lock().unwrap(), [(0, 3), (1, 3), (2, 3), (3, 3)]);
    assert!(asked.load(Ordering::Relaxed) > 0);
}

#[test]
fn a_report_has_the_documented_keys_and_reads_back() {
    let report =
        Compiler::new(Options::new().target("gfx1100").target("sm_80")).compile(&input("fill.mlir")).unwrap().report();
    let json = serde_json::to_value(&report).unwrap();
    let [amd, nvidia] = [&json["objects"][0], &json["objects"][1]];
    assert_eq!(
        (&json["version"], &amd["target"], &amd["format"], &amd["code_object_version"]),
        (&1.into(), &"gfx1100".into(), &"hsaco".into(), &6.into())
    );
    let source = serde_json::json!({"argument": 1, "type": "f32"});
    let value = serde_json::json!({"offset": 40, "size": 4, "kind": "by_value", "type": "float", "source": source});
    assert_eq!(amd["kernels"][0]["args"][5], value);
    assert_eq!(amd["kernels"][0]["args"][6]["kind"], "hidden_block_count_x");
    assert!(amd["kernels"][0].get("agpr_count").is_none() && nvidia.get("code_object_version").is_none());
    assert!(nvidia["kernels"][0]["register_count"].as_u64() > Some(0));
    assert_eq!(serde_json::from_value::<Report>(json).unwrap(), report);
}

#[test]
fn a_report_of_the_first_release_is_still_read() {
    let text = std::fs::read_to_string(crate::support::root().join("lit/formats/Inputs/ae8ba1f/report.json")).unwrap();
    let report: gpu_opt::Report = serde_json::from_str(&text).unwrap();
    assert_eq!(serde_json::to_value(report).unwrap(), serde_json::from_str::<serde_json::Value>(&text).unwrap());
}
