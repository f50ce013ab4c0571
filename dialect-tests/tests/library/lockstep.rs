//! Small modules are compiled a few at a time on one thread, which must show in nothing but the time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use gpu_opt::target::{Parameters, Rocdl, TargetAttr, TargetKind};
use gpu_opt::{Cache, Compiler, Kind, Options, Result, Source};

use crate::support::{FATAL_IN_LLVM, compile, kernel};
use crate::wrapping::around_optimizer;

/// Enough for one thread to take four at a time.
const COUNT: usize = 48;

fn module(number: usize, attribute: &str) -> String {
    let prologue = ["", "gpu.barrier", "%s = math.sin %x : f32\nmemref.store %s, %buffer[%i] : memref<256xf32>"];
    format!("gpu.module @m{number} {attribute} {{ {} }}\n", kernel("k", number, number % 5, prologue[number % 3]))
}

fn modules(attribute: &str) -> String {
    (0..COUNT).map(|number| module(number, attribute)).collect()
}

#[test]
fn each_object_is_as_it_is_alone() {
    for chip in ["gfx942", "gfx1100", "sm_80"] {
        let stages = Arc::new(Mutex::new(Vec::new()));
        let seen = stages.clone();
        let options = Options::new().target(chip).jobs(1);
        let watching = options.clone().save_stages(move |name, _| seen.lock().unwrap().push(name.to_owned()));
        let together = compile(watching, &modules("")).unwrap();
        let stages = stages.lock().unwrap();
        let linked_first = stages.iter().take_while(|it| !it.contains("optimized")).filter(|it| it.contains("linked"));
        assert_eq!(linked_first.count(), 4, "{stages:?}");

        let compiler = Compiler::new(options);
        assert_eq!(together.objects.len(), COUNT);
        for (number, object) in together.objects.iter().enumerate() {
            let alone = compiler.compile(&Source::new("test.mlir", module(number, ""))).unwrap();
            assert!(object.bytes == alone.objects[0].bytes, "module {number} for {chip}");
        }
    }
}

#[test]
fn a_fatal_error_fails_only_its_own_module() {
    let text = format!("{FATAL_IN_LLVM}\n{}", modules("[#rocdl.target<chip = \"gfx1100\">]"));
    let error = compile(Options::new().jobs(1), &text).unwrap_err();
    let lines = Vec::from_iter(error.diagnostics().iter().map(|it| it.location.as_ref().unwrap().line));
    assert_eq!((error.kind(), lines), (Kind::Unsupported, vec![5]));
}

#[test]
fn a_warning_is_cached_with_its_own_module() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options::new().target("gfx942").jobs(1).cache(Cache::new(folder.path()).unwrap());
    let printing = |number: usize| {
        let format = if number.is_multiple_of(3) { "%f %f" } else { "%f" };
        let prologue = format!("gpu.printf \"{format}\", %x : f32");
        format!("gpu.module @m{number} {{ {} }}\n", kernel("k", number, 1, &prologue))
    };
    let together = compile(options.clone(), &String::from_iter((0..COUNT).map(printing))).unwrap();
    assert!(together.warnings[0].message.contains("reads 2 arguments"));

    let compiler = Compiler::new(options);
    for number in 0..COUNT {
        let alone = compiler.compile(&Source::new("test.mlir", printing(number))).unwrap();
        assert_eq!(alone.cache_hits, 1);
        assert_eq!(alone.warnings.len(), usize::from(number.is_multiple_of(3)), "module {number}");
    }
}

#[test]
fn cancelling_ends_them_all_at_any_point() {
    for patience in [10, 100, 400, 1000] {
        let asked = AtomicUsize::new(0);
        let is_cancelled = move || asked.fetch_add(1, Ordering::Relaxed) >= patience;
        let options = Options::new().target("gfx942").jobs(1).cancel_when(is_cancelled);
        assert_eq!(compile(options, &modules("")).unwrap_err().to_string(), "error: the compile was cancelled");
    }
}

/// Holds a lock around the built-in optimizer.
#[derive(Default)]
struct Locking(Rocdl);

impl TargetKind for Locking {
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        let lock = Mutex::new(());
        Ok(Some(around_optimizer(self.0.target(attribute, options)?, move |optimize| {
            let _held = lock.try_lock().expect("one thread is in one job at a time");
            optimize()
        })))
    }
}

#[test]
fn a_users_role_may_hold_a_lock() {
    let compiler = Compiler::new(Options::new().target("gfx942").jobs(1)).with_target_kind(Locking::default());
    assert_eq!(compiler.compile(&Source::new("test.mlir", modules(""))).unwrap().objects.len(), COUNT);
}
