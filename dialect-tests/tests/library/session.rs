//! The JIT session and the CPU device, as a program that embeds them sees them.

#![allow(unsafe_code)]

use gpu_opt::runtime::{Device, Dispatch, Error, Kernel, Stream, Value};
use gpu_opt::{Cache, Compiler, Kind, Options, Session, Source};

fn source(body: &str) -> Source {
    let head = "gpu.module @m { gpu.func @k(%out: memref<64xi32>, %n: i32) kernel {";
    let prologue = "%i = gpu.thread_id x\n%word = arith.index_cast %i : index to i32";
    Source::new("k.mlir", format!("{head}\n{prologue}\n{body}\ngpu.return }} }}"))
}

fn adding(constant: i32) -> Source {
    source(&format!(
        "%c = arith.constant {constant} : i32\n%sum = arith.addi %n, %c : i32\nmemref.store %sum, %out[%i] : memref<64xi32>"
    ))
}

fn session(options: Options) -> Session {
    Session::new(Device::cpu(), options.bare_pointers(true))
}

fn run(kernel: &Kernel, stream: &Stream, n: i32) -> Result<Vec<i32>, Error> {
    let out = stream.upload(&[0; 64])?;
    // SAFETY: the kernels touch only `out`, which outlives the read.
    unsafe { kernel.launch(stream, &Dispatch::new([3, 1, 1], [64, 1, 1]), &[out.pointer(), n.into()])? };
    stream.read(&out)
}

#[test]
fn threads_share_a_session_and_its_cache() {
    let folder = tempfile::tempdir().unwrap();
    let session = session(Options::new().cache(Cache::new(folder.path()).unwrap()));
    std::thread::scope(|scope| {
        for thread in 0..6 {
            let session = &session;
            scope.spawn(move || {
                let stream = session.device().stream().unwrap();
                for round in 0..4 {
                    // The program is dropped here, and its kernel keeps the module loaded.
                    let kernel = session.add(&adding(round)).unwrap().kernel("k").unwrap();
                    assert_eq!(run(&kernel, &stream, 100 * thread).unwrap(), [100 * thread + round; 64]);
                }
            });
        }
    });
    assert_eq!([3, 4].map(|constant| session.add(&adding(constant)).unwrap().cache_hits), [1, 0]);
}

#[test]
fn dropping_a_module_frees_it() {
    // Other tests have modules too, so this one is known by its kernel's name.
    let is_open = || {
        let paths = std::fs::read_dir("/proc/self/fd").unwrap().filter_map(|it| Some(it.ok()?.path()));
        let modules =
            paths.filter(|it| it.read_link().is_ok_and(|it| it.to_string_lossy().contains("gpu-opt kernels")));
        modules.filter_map(|it| std::fs::read(it).ok()).any(|it| it.windows(9).any(|it| it == b"transient"))
    };
    let text = "gpu.module @m { gpu.func @transient() kernel { gpu.return } }";
    let program = session(Options::new()).add(&Source::new("", text)).unwrap();
    assert!(is_open());
    drop(program);
    assert!(!is_open());
}

#[test]
fn the_right_object_is_taken_from_a_compiled_binary() {
    let options = Options::new().bare_pointers(true).target("gfx942").target("cpu").target("sm_80");
    let binary = Compiler::new(options).compile(&adding(2)).unwrap().program;
    let session = session(Options::new());
    let kernel = session.add(&Source::new("binary.mlir", binary)).unwrap().kernel("k").unwrap();
    assert_eq!(run(&kernel, &session.device().stream().unwrap(), 5).unwrap(), [7; 64]);

    let for_a_gpu = Compiler::new(Options::new().target("gfx942")).compile(&adding(2)).unwrap().objects.remove(0).bytes;
    let error = session.add(&Source::new("k.hsaco", for_a_gpu)).unwrap_err();
    assert!(
        error.kind() == Kind::Device && error.to_string().contains("no object runs on cpu; there is gfx942"),
        "{error}"
    );
}

#[test]
fn a_fault_is_reported_once_with_its_line_and_the_stream_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let session = session(Options::new().cache(Cache::new(folder.path()).unwrap()));
    let stream = session.device().stream().unwrap();
    // The second has only moved, and must not be given the first one's lines by the cache.
    for (gap, line) in [("", 5), ("\n\n", 7)] {
        let body = format!("{gap}%few = arith.cmpi ult, %word, %n : i32\nscf.if %few {{ gpu.barrier }}");
        let kernel = session.add(&source(&body)).unwrap().kernel("k").unwrap();
        let why = format!(
            "only 40 of the 64 threads of block [0, 0, 0] reach the barrier at k.mlir:{line}:15; the others have ended"
        );
        assert_eq!(run(&kernel, &stream, 40), Err(Error::Fault(format!("the kernel `k` failed: {why}"))));
        assert_eq!(run(&kernel, &stream, 64), Ok(vec![0; 64]));
    }
}

#[test]
fn a_kernel_that_crashes_is_an_error_and_the_next_one_runs() {
    let wild = "%far = arith.constant 0x100000000000000 : index\nmemref.store %n, %out[%far] : memref<64xi32>";
    let deep = "%size = arith.index_cast %n : i32 to index
        %stack = memref.alloca(%size) : memref<?xi32>
        memref.store %n, %stack[%i] : memref<?xi32>
        %at = memref.load %out[%i] : memref<64xi32>
        %j = arith.index_cast %at : i32 to index
        %x = memref.load %stack[%j] : memref<?xi32>
        memref.store %x, %out[%i] : memref<64xi32>";
    let doubtful = "%same = arith.cmpi eq, %word, %n : i32\ncf.assert %same, \"differs\"";
    let session = session(Options::new());
    let stream = session.device().stream().unwrap();
    let kernel_of = |source: &Source| session.add(source).unwrap().kernel("k").unwrap();
    for (body, why) in [
        (doubtful, "Assertion `differs` failed"),
        ("llvm.intr.trap", "trapped at k.mlir:4:1"),
        (wild, "memory that is not its own"),
        (deep, "stack overflow"),
    ] {
        let error = run(&kernel_of(&source(body)), &stream, 1 << 24).unwrap_err();
        assert!(matches!(error, Error::Fault(_)) && error.to_string().contains(why), "{error}");
        assert_eq!(run(&kernel_of(&adding(1)), &stream, 2), Ok(vec![3; 64]));
    }
}

#[test]
fn an_endless_kernel_can_be_interrupted() {
    let endless = "cf.br ^again\n^again:\n%old = memref.atomic_rmw addi %n, %out[%i] : (i32, memref<64xi32>) -> i32
        %odd = arith.trunci %old : i32 to i1\ncf.cond_br %odd, ^end, ^again\n^end:";
    let session = session(Options::new());
    let kernel = session.add(&source(endless)).unwrap().kernel("k").unwrap();
    let device = session.device();
    std::thread::scope(|scope| {
        let running = scope.spawn(|| run(&kernel, &device.stream().unwrap(), 2));
        while !running.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(20));
            assert!(device.interrupt());
        }
        assert!(running.join().unwrap().unwrap_err().to_string().contains("interrupted"));
    });
}

#[test]
fn structures_and_packed_blobs_arrive_whole() {
    let text = "gpu.module @m { llvm.func @k(%a: i8, %s: !llvm.ptr {llvm.byval = !llvm.struct<(i8, array<40 x i64>)>}, %out: !llvm.ptr, %b: i16)
        attributes {gpu.kernel} {
          %field = llvm.getelementptr %s[40] : (!llvm.ptr) -> !llvm.ptr, i64
          %x = llvm.load %field : !llvm.ptr -> i64
          %y = llvm.zext %b : i16 to i64
          %sum = llvm.add %x, %y : i64
          llvm.store %sum, %out : i64, !llvm.ptr
          llvm.return } }";
    let session = session(Options::new());
    let kernel = session.add(&Source::new("", text)).unwrap().kernel("k").unwrap();
    let stream = session.device().stream().unwrap();
    let out = stream.upload(&[0_u64]).unwrap();
    let one = Dispatch::new([1; 3], [1; 3]);
    let words: [u64; 41] = std::array::from_fn(|n| n as u64);
    let blob =
        [&[1; 8][..], words.map(u64::to_le_bytes).as_flattened(), &out.address().to_le_bytes(), &[9, 0]].concat();
    // SAFETY: the kernel writes 8 bytes to `out`, which outlives the reads.
    unsafe {
        kernel.launch(&stream, &one, &[1_u8.into(), Value::from(words), out.pointer(), 2_u16.into()]).unwrap();
        assert_eq!(stream.read::<u64>(&out).unwrap(), [42]);
        let start = stream.record().unwrap();
        kernel.launch_packed(&stream, &one, &blob).unwrap();
        // Another stream sees the result once it has waited for the event.
        let end = stream.record().unwrap();
        let other = session.device().stream().unwrap();
        other.wait_for(&end).unwrap();
        assert_eq!(other.read::<u64>(&out).unwrap(), [49]);
        assert!(start.since(&end).unwrap().is_zero() && end.since(&start).is_ok());
    }
}
