//! The CUDA and HIP back ends: against the real libraries for the way that they say "no device", and against a
//! recording stand-in for the order and the bytes of the calls.

#![allow(unsafe_code)]

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use gpu_opt_runtime::{Backend, Device, Dispatch, Error, Kernel, Stream, Value};

fn variable(name: &str) -> PathBuf {
    std::env::var_os(name).expect("run the tests with scripts/test").into()
}

/// What `command`, whose words are separated by spaces, writes for `input`.
fn make(command: &str, input: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut words = command.split(' ');
    let mut tool = Command::new(words.next().unwrap());
    let mut tool = tool.args(words).args(["-o", "out"]).current_dir(&folder).stdin(Stdio::piped()).spawn().unwrap();
    tool.stdin.take().unwrap().write_all(input).unwrap();
    assert!(tool.wait().unwrap().success(), "{command}");
    std::fs::read(folder.path().join("out")).unwrap()
}

const KERNEL: &[u8] =
    br#"__attribute__((device_kernel, visibility("default"))) void k(char a, int *p, short b) { *p = a + b; }"#;

fn hsaco(chip: &str) -> Vec<u8> {
    make(&format!("clang --target=amdgcn-amd-amdhsa -mcpu={chip} -nogpulib -O2 -xc -"), KERNEL)
}

fn ptx() -> Vec<u8> {
    make("clang --target=nvptx64-nvidia-cuda -march=sm_80 -O2 -S -xc -", KERNEL)
}

struct StandIn {
    folder: tempfile::TempDir,
    device: Device,
}

impl StandIn {
    fn new(backend: Backend) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Not `clang++`, since the system's C++ library, once loaded, may be too old for the real HIP library.
        let mut compiler = Command::new("clang");
        compiler.args([
            "-shared",
            "-fPIC",
            "-w",
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand_in.cpp"),
            "-o",
            "driver.so",
        ]);
        compiler.arg(format!("-D{backend}")).arg(format!("-DLOG={:?}", folder.path().join("log")));
        assert!(
            compiler
                .arg("-I")
                .arg(variable(&format!("{backend}_HEADERS")))
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
        let open = |ordinal| Device::open_with(backend, ordinal, folder.path().join("driver.so"));
        assert_eq!(
            open(2).unwrap_err().to_string(),
            format!("no {backend} device: the driver has 2, so none has the number 2")
        );
        Self { device: open(1).unwrap(), folder }
    }

    /// The calls since the last time.
    fn calls(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.folder.path().join("log")).unwrap();
        std::fs::write(self.folder.path().join("log"), "").unwrap();
        log.lines().map(str::to_owned).collect()
    }
}

fn arguments() -> [Value; 3] {
    [0x11_u8.into(), Value::pointer(0x2233_4455_6677_8899), 0xaabb_u16.into()]
}

fn launch(kernel: &Kernel, stream: &Stream, dispatch: Dispatch, arguments: &[Value]) -> Result<(), String> {
    // SAFETY: the stand-in runs nothing.
    unsafe { kernel.launch(stream, &dispatch, arguments) }.map_err(|error| error.to_string())
}

#[test]
fn the_real_libraries_have_every_function_and_give_a_device_or_say_why_not() {
    // This HIP needs the C++ runtime that came with it, and a process with AMD's simulator starts with the system's.
    let cxx_runtime = variable("VENDOR_DRIVERS").join("lib/libstdc++.so.6");
    if std::env::var_os("LD_PRELOAD").is_none_or(|preloaded| preloaded != cxx_runtime) {
        let mut again = Command::new(std::env::current_exe().unwrap());
        let output = again.arg("the_real_libraries").env("LD_PRELOAD", cxx_runtime).output().unwrap();
        let log = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && log.contains(" 1 passed"), "{log}");
        return;
    }
    for (backend, library) in [(Backend::Cuda, "cuda-compat/libcuda.so.1"), (Backend::Hip, "lib/libamdhip64.so")] {
        match Device::open_with(backend, 0, variable("VENDOR_DRIVERS").join(library)) {
            Ok(device) => assert!(device.target().starts_with("sm_") || device.target().starts_with("gfx")),
            Err(Error::NoDevice(_, why)) => assert!(why.contains("CUDA_ERROR_") || why.contains("hipError"), "{why}"),
            Err(other) => panic!("{other}"),
        }
        let missing = Device::open_with(backend, 0, "/nowhere/driver.so").unwrap_err();
        assert_eq!(missing.to_string(), format!("no {backend} driver: /nowhere/driver.so was not found"));
        assert!(Device::open_with(backend, 0, "libm.so.6").unwrap_err().to_string().contains("Init"));
    }
}

#[test]
fn memory_streams_and_events_make_the_same_calls_for_both() {
    for backend in [Backend::Cuda, Backend::Hip] {
        let stand_in = StandIn::new(backend);
        let device = &stand_in.device;
        assert_eq!((device.name(), stand_in.calls()), ("gfx stand-in 1", vec!["init".into(); 2]));
        {
            let first = device.stream().unwrap();
            let second = device.stream().unwrap();
            let mut buffer = first.upload(&[1_u16, 2, 3]).unwrap();
            let start = first.record().unwrap();
            let end = first.record().unwrap();
            second.wait_for(&end).unwrap();
            assert_eq!(second.read::<u16>(&buffer).unwrap(), [1, 2, 3]);
            assert_eq!(end.since(&start).unwrap(), Duration::from_millis(1));
            second.fill(&mut buffer, 7).unwrap();
            assert!(
                first.write(&mut buffer, &[0_u8; 7]).is_err()
                    && Device::cpu().stream().unwrap().read::<u8>(&buffer).is_err()
            );
            drop(device.allocate_shared(0).unwrap());
        }
        let expected = "stream 1|stream 2|alloc 6|copy 6 on 1|sync 1|event 3|3 marks 1|event 4|4 marks 1|2 waits for 4|\
            copy 6 on 2|sync 2|sync 3|sync 4|fill 6 x 8 on 2|sync 2|alloc shared 1|free|destroy 4|destroy 3|free|destroy 2|destroy 1";
        assert_eq!(stand_in.calls().join("|"), expected);
        assert!(device.allocate(1 << 50).unwrap_err().to_string().ends_with("failed: out of memory (2)"));
        // Another thread has no current device until it is given one.
        std::thread::scope(|scope| scope.spawn(|| device.synchronize().unwrap()).join().unwrap());
        assert_eq!(stand_in.calls(), ["sync device 1"]);
    }
}

#[test]
fn hip_gets_the_best_object_and_a_whole_segment() {
    let stand_in = StandIn::new(Backend::Hip);
    let objects = [hsaco("gfx942:xnack+"), hsaco("gfx9-4-generic"), hsaco("gfx942:xnack-"), ptx()];
    let kernel = stand_in.device.load_best(objects.iter().map(Vec::as_slice)).unwrap().kernel("k").unwrap();
    let stream = stand_in.device.stream().unwrap();
    let dispatch = Dispatch::new([1, 2, 3], [4, 5, 6]).dynamic_shared_memory(7);
    launch(&kernel, &stream, dispatch.clone(), &arguments()).unwrap();
    let segment = "11000000000000009988776655443322bbaa0000";
    let launched = format!("launch 2 as 1,2,3 x 4,5,6 + 7 on 3: {segment}");
    assert_eq!(
        stand_in.calls()[2..],
        ["ELF with flags 64c is module 1", "k of 1 is function 2", "stream 3", &launched]
    );

    let blob: Vec<_> = (0..36).step_by(2).map(|n| u8::from_str_radix(&segment[n..n + 2], 16).unwrap()).collect();
    // SAFETY: the stand-in runs nothing.
    let packed = |blob: &[u8]| unsafe { kernel.launch_packed(&stream, &dispatch, blob) }.map_err(|it| it.to_string());
    assert_eq!(packed(&blob[..16]), Err("`k` takes 18 bytes of arguments, and was given 16".into()));
    packed(&[blob, vec![0xff; 6]].concat()).unwrap();
    drop(kernel);
    assert_eq!(stand_in.calls(), [&launched, "sync device 1", "unload 1"]);
}

#[test]
fn cuda_gets_each_argument_and_is_asked_for_large_shared_memory() {
    let stand_in = StandIn::new(Backend::Cuda);
    let ptx = ptx();
    let older = make("ptxas -arch=sm_80 -", &ptx);
    let own = make("ptxas -arch=sm_90 -", &ptx);
    let kernel = stand_in.device.load_best([&older[..], &ptx, &own]).unwrap().kernel("k").unwrap();
    let stream = stand_in.device.stream().unwrap();
    let dispatch = Dispatch::new([2, 4, 6], [4, 5, 6]);
    assert!(stand_in.calls()[2].ends_with("5a04 is module 1"));
    launch(&kernel, &stream, dispatch.clone().dynamic_shared_memory(48 << 10), &arguments()).unwrap();
    launch(&kernel, &stream, dispatch.dynamic_shared_memory(60_000).cluster([1, 2, 3]), &arguments()).unwrap();
    let expected = [
        "launch 2 as 2,4,6 x 4,5,6 + 49152 on 3: 11 9988776655443322 bbaa",
        "2 may share 100000",
        "launch 2 as 2,4,6 / 1,2,3 x 4,5,6 + 60000 on 3: 11 9988776655443322 bbaa",
    ];
    assert_eq!(stand_in.calls(), expected);
    let in_clusters_of =
        |size| launch(&kernel, &stream, Dispatch::new([size, 1, 1], [1; 3]).cluster([size, 1, 1]), &arguments());
    assert_eq!(in_clusters_of(16), Ok(()));
    assert!(in_clusters_of(17).unwrap_err().contains("more than 16 blocks"));
    stand_in.calls();
    let module = stand_in.device.load_best([&older[..], &ptx]).unwrap();
    assert_eq!(stand_in.calls(), [format!("{} bytes of text is module 4", ptx.len())]);
    assert_eq!(module.kernel("j").unwrap_err().to_string(), "the module has no kernel `j`; it has [`k`]");
}

#[test]
fn a_launch_that_does_not_suit_never_reaches_the_driver() {
    for (backend, object) in [(Backend::Cuda, ptx()), (Backend::Hip, hsaco("gfx942"))] {
        let stand_in = StandIn::new(backend);
        let kernel = stand_in.device.load(&object).unwrap().kernel("k").unwrap();
        let stream = stand_in.device.stream().unwrap();
        let one = || Dispatch::new([1; 3], [1; 3]);
        let good = arguments();
        let is_cuda = backend == Backend::Cuda;
        stand_in.calls();
        for (dispatch, arguments, why) in [
            (one(), &good[..2], "takes 3 arguments, and was given 2"),
            (
                one(),
                &[good[1].clone(), good[1].clone(), good[2].clone()],
                "takes 1 bytes as argument 0, and was given 8",
            ),
            (Dispatch::new([1; 3], [33, 32, 1]), &good, "has 1056 threads"),
            (Dispatch::new([1; 3], [8, 0, 1]), &good, "has 0 threads"),
            (Dispatch::new([1, 70_000, 1], [1, 8, 1]), &good, "past the limit"),
            (
                Dispatch::new([if is_cuda { 1 << 31 } else { 1 << 30 }, 1, 1], [8, 1, 1]),
                &good,
                if is_cuda { "past the limit" } else { "in each dimension" },
            ),
            (one().dynamic_shared_memory(100_001), &good, "shared memory are past the limit"),
            (one().cluster([2, 1, 1]), &good, if is_cuda { "do not divide" } else { "has no clusters" }),
            (Dispatch::of_threads([9, 1, 1], [2, 1, 1]), &good, "partial blocks"),
        ] {
            let error = launch(&kernel, &stream, dispatch, arguments).unwrap_err();
            assert!(error.contains(why), "{error}");
        }
        launch(&kernel, &stream, Dispatch::new([0, 1, 1], [1; 3]), &good).unwrap();
        assert_eq!(stand_in.calls(), [""; 0]);
    }
}

#[test]
fn a_tensor_map_is_checked_and_then_encoded_by_cuda() {
    use gpu_opt_runtime::{TensorElement, TensorMap};
    let cuda = StandIn::new(Backend::Cuda);
    let mut map = TensorMap::new(0x100, TensorElement::BF16, &[96, 5], &[32, 4]);
    map.swizzle = 64;
    map.l2_promotion = 256;
    map.fills_with_nan = true;
    assert_eq!(cuda.device.encode_tensor_map(&map), Ok([7; 128]));
    assert_eq!(cuda.calls().last().unwrap(), "map 0x100: 96 x 5 by 192, tiles 32 x 4 by 1, 1");

    map.tile[0] = 64;
    let refusal = cuda.device.encode_tensor_map(&map).unwrap_err().to_string();
    assert_eq!(refusal, "a tensor map with a swizzle of 64 bytes cannot have tiles with rows of 128");
    assert!(
        StandIn::new(Backend::Hip).device.encode_tensor_map(&map).unwrap_err().to_string().contains("no tensor maps")
    );
}
