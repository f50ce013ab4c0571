//! Kernels against plain references: on the CPU device through each vendor's lowering, and on a GPU if asked.

#![allow(unsafe_code)]

use fastrand::Rng;
use gpu_opt::runtime::{Device, Dispatch, Kernel, Stream, Value};
use gpu_opt::{Options, Session, Source};

use crate::support::root;

/// A device, and how to compile for it.
pub struct Bench {
    session: Session,
    pub stream: Stream,
    pub name: String,
}

impl Bench {
    pub fn new(device: Device, options: Options, name: String) -> Self {
        Self { stream: device.stream().unwrap(), session: Session::new(device, options), name }
    }

    /// Between them, these use every instruction that the subgroup lowerings do.
    pub fn on_the_cpu() -> Vec<Self> {
        let chips = [
            ("sm_75", 32),
            ("sm_80", 32),
            ("gfx803", 64),
            ("gfx942", 64),
            ("gfx1030", 32),
            ("gfx1100", 64),
            ("gfx1201", 32),
            ("gfx1201", 64),
        ];
        // The default options have no environment, and the paths lead nowhere: no toolkit is needed.
        let options = || Options::default().rocm_path("/nowhere").cuda_path("/nowhere");
        let bench = |(chip, lanes)| {
            Self::new(
                Device::cpu(),
                options().target(format!("cpu:{chip}")).subgroup_size(lanes),
                format!("{chip} with {lanes} lanes"),
            )
        };
        chips.map(bench).into()
    }

    pub fn on_a_gpu() -> Vec<Self> {
        let device = Device::first_gpu().unwrap_or_else(|error| panic!("{error}"));
        let wide = gpu_opt::objects::amd::Chip::all()
            .any(|it| device.target().starts_with(it.name()) && it.wave_sizes().len() > 1);
        let widths = [Options::new()].into_iter().chain(wide.then(|| Options::new().subgroup_size(64)));
        widths.map(|options| Self::new(device.clone(), options, format!("{device:?}"))).collect()
    }

    pub fn compile(&self, source: &Source, kernel: &str) -> Kernel {
        self.session.add(source).unwrap_or_else(|error| panic!("{}: {error}", self.name)).kernel(kernel).unwrap()
    }

    /// Runs the kernel `name` of `programs/NAME.mlir`.
    fn run(&self, name: &str, dispatch: &Dispatch, arguments: &[Vec<Value>]) {
        let source = Source::read(root().join(format!("dialect-tests/programs/{name}.mlir"))).unwrap();
        self.launch(&self.compile(&source, name), dispatch, arguments);
    }

    pub fn launch(&self, kernel: &Kernel, dispatch: &Dispatch, arguments: &[Vec<Value>]) {
        // SAFETY: each test gives its kernel buffers of the sizes that it names, and they outlive the wait.
        unsafe { kernel.launch(&self.stream, dispatch, &arguments.concat()) }.unwrap();
        self.stream.synchronize().unwrap_or_else(|error| panic!("{}: {error}", self.name));
    }
}

/// Declares each function's test on the CPU device, and its twin on a GPU.
macro_rules! on_every_device {
    ($($check:ident)*) => {$(
        mod $check {
            #[test]
            fn on_the_cpu() {
                $crate::programs::Bench::on_the_cpu().iter().for_each(super::$check);
            }

            #[test]
            #[ignore = "needs a GPU; run scripts/test-gpu"]
            fn on_a_gpu() {
                $crate::programs::Bench::on_a_gpu().iter().for_each(super::$check);
            }
        }
    )*};
}
pub(crate) use on_every_device;

on_every_device!(matmul softmax scan histogram math);

fn matmul(bench: &Bench) {
    let (rows, depth, columns) = (32, 64, 48);
    let mut rng = Rng::with_seed(1);
    let [a, b] = [rows * depth, depth * columns].map(|size| (0..size).map(|_| rng.i8(..).into()).collect::<Vec<f32>>());
    let [left, right, product] = [&a, &b, &vec![f32::NAN; rows * columns]].map(|it| bench.stream.upload(it).unwrap());
    let arguments = [left.memref(&[rows, depth]), right.memref(&[depth, columns]), product.memref(&[rows, columns])];
    bench.run("matmul", &Dispatch::new([3, 2, 1], [16, 16, 1]), &arguments);
    let cell = |n: usize| (0..depth).map(|k| a[n / columns * depth + k] * b[k * columns + n % columns]).sum();
    let expected: Vec<f32> = (0..rows * columns).map(cell).collect();
    assert_eq!(bench.stream.read::<f32>(&product).unwrap(), expected, "{}", bench.name);
}

fn softmax(bench: &Bench) {
    let mut rng = Rng::with_seed(2);
    let input: Vec<f32> = (0..5 * 200).map(|_| 100.0 + 20.0 * rng.f32()).collect();
    let buffer = bench.stream.upload(&input).unwrap();
    bench.run("softmax", &Dispatch::new([5, 1, 1], [200, 1, 1]), &[buffer.memref(&[5, 200])]);
    for (row, actual) in input.chunks(200).zip(bench.stream.read::<f32>(&buffer).unwrap().chunks(200)) {
        let sum: f64 = row.iter().map(|&x| f64::from(x).exp()).sum();
        let error = |(&x, &y): (&f32, &f32)| (f64::from(y) * sum / f64::from(x).exp() - 1.0).abs();
        assert!(row.iter().zip(actual).map(error).all(|error| error < 1e-5), "{}", bench.name);
    }
}

fn scan(bench: &Bench) {
    let mut rng = Rng::with_seed(3);
    let mut values: Vec<i32> = (0..7 * 250).map(|_| rng.i32(-99..99)).collect();
    let buffer = bench.stream.upload(&values).unwrap();
    bench.run("scan", &Dispatch::new([7, 1, 1], [250, 1, 1]).dynamic_shared_memory(1000), &[buffer.memref(&[7 * 250])]);
    for block in values.chunks_mut(250) {
        (1..250).for_each(|n| block[n] += block[n - 1]);
    }
    assert_eq!(bench.stream.read::<i32>(&buffer).unwrap(), values, "{}", bench.name);
}

fn histogram(bench: &Bench) {
    let mut rng = Rng::with_seed(4);
    let mut expected = [0_u32; 256];
    let bytes: Vec<u8> = (0..100_003).map(|_| rng.u8(..) & rng.u8(..)).collect();
    let input = bench.stream.upload(&bytes).unwrap();
    let counts = bench.stream.upload(&expected).unwrap();
    bench.run(
        "histogram",
        &Dispatch::new([40, 1, 1], [256, 1, 1]),
        &[input.memref(&[bytes.len()]), counts.memref(&[256])],
    );
    for &byte in &bytes {
        expected[usize::from(byte)] += 1;
    }
    assert_eq!(bench.stream.read::<u32>(&counts).unwrap(), expected, "{}", bench.name);
}

fn math(bench: &Bench) {
    type Function = (&'static str, fn(f64) -> f64);
    type Type = (&'static str, f64);
    let functions: [Function; 17] = [
        ("math.exp %x", f64::exp),
        ("math.exp2 %x", f64::exp2),
        ("math.expm1 %x", f64::exp_m1),
        ("math.log %x", f64::ln),
        ("math.log1p %x", f64::ln_1p),
        ("math.sin %x", f64::sin),
        ("math.tanh %x", f64::tanh),
        ("math.atan2 %x, %w", |x| x.atan2(0.625)),
        ("math.cbrt %x", f64::cbrt),
        ("math.rsqrt %x", |x| 1.0 / x.sqrt()),
        ("math.sqrt %x", f64::sqrt),
        ("math.powf %x, %w", |x| x.powf(0.625)),
        ("math.fpowi %x, %three", |x| x.powi(3)),
        ("math.floor %x", f64::floor),
        ("arith.divf %x, %w", |x| x / 0.625),
        ("arith.remf %x, %w", |x| x % 0.625),
        ("arith.subf %x, %w", |x| x - 0.625),
    ];
    let types = [("f64", 1e-14), ("f32", 1e-6), ("f16", 2e-3), ("bf16", 2e-2)];
    let cases: Vec<_> = types.iter().flat_map(|ty| functions.iter().map(move |function| (ty, function))).collect();
    let line = |(n, ((ty, _), (op, _))): (usize, &(&Type, &Function))| {
        let (narrow, widen) = if *ty == "f64" { ("bitcast", "bitcast") } else { ("truncf", "extf") };
        let power = if op.contains("%three") { ", i32" } else { "" };
        let op = op.replace("%x", &format!("%x{n}")).replace("%w", &format!("%w{n}"));
        format!(
            "%x{n} = arith.{narrow} %input : f64 to {ty}\n%w{n} = arith.{narrow} %other : f64 to {ty}
             %y{n} = {op} : {ty}{power}\n%z{n} = arith.{widen} %y{n} : {ty} to f64
             %n{n} = arith.constant {n} : index\nmemref.store %z{n}, %out[%n{n}] : memref<?xf64>\n"
        )
    };
    let body: String = cases.iter().enumerate().map(line).collect();
    let text = format!(
        "gpu.module @m {{ gpu.func @k(%input: f64, %other: f64, %three: i32, %out: memref<?xf64>) kernel {{\n{body}gpu.return }} }}"
    );
    let out = bench.stream.upload(&vec![f64::NAN; cases.len()]).unwrap();
    let arguments = [vec![1.75_f64.into(), 0.625_f64.into(), 3.into()], out.memref(&[cases.len()])];
    bench.launch(&bench.compile(&Source::new("math.mlir", text), "k"), &Dispatch::new([1; 3], [1; 3]), &arguments);
    for (((ty, tolerance), (op, reference)), actual) in cases.into_iter().zip(bench.stream.read::<f64>(&out).unwrap()) {
        assert!((actual / reference(1.75) - 1.0).abs() < *tolerance, "{op} of {ty} is {actual} on {}", bench.name);
    }
}
