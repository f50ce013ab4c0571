//! Each subgroup operation against a plain reference, in blocks whose last subgroup is not full.

use gpu_opt::Source;
use gpu_opt::runtime::Dispatch;

use crate::programs::{Bench, on_every_device};

on_every_device!(reductions shuffles_and_indices lanes_that_diverge_meet_again);

const BLOCK: [u32; 3] = [10, 5, 3];
const THREADS: usize = 150;

/// What a thread knows: the inputs of its subgroup, which of those lanes have their flag set, and its place.
struct Lane<'a> {
    inputs: &'a [i64],
    flags: &'a [i64],
    lane: usize,
    subgroup: usize,
    width: usize,
}

/// Code that makes the `i64` `%r` from `%x` and `%flag`, and what that should be, where it is defined.
type Case = (String, Box<dyn Fn(&Lane<'_>) -> Option<i64>>);

fn case(code: impl Into<String>, reference: impl Fn(&Lane<'_>) -> Option<i64> + 'static) -> Case {
    (code.into(), Box::new(reference))
}

fn check(bench: &Bench, cases: &[Case]) {
    // A region gives each case its own names.
    let row = |(n, (code, _)): (usize, &Case)| {
        format!(
            "scf.execute_region {{\n{code}\n%row = arith.constant {n} : index\nmemref.store %r, %out[%row, %t] : memref<?x?xi64>\nscf.yield }}\n"
        )
    };
    let text = format!(
        "gpu.module @m {{ gpu.func @k(%in: memref<?xi64>, %flags: memref<?xi64>, %out: memref<?x?xi64>) kernel {{
           %tx = gpu.thread_id x\n%ty = gpu.thread_id y\n%tz = gpu.thread_id z
           %t = affine.apply affine_map<()[x, y, z] -> (x + 10 * y + 50 * z)>()[%tx, %ty, %tz]
           %x = memref.load %in[%t] : memref<?xi64>\n%set = memref.load %flags[%t] : memref<?xi64>
           %flag = arith.trunci %set : i64 to i1\n%zero = arith.constant 0 : i64
           {}gpu.return }} }}",
        cases.iter().enumerate().map(row).collect::<String>()
    );
    let kernel = bench.compile(&Source::new("subgroups.mlir", text), "k");
    let width = kernel.info().wavefront_size.unwrap_or(32) as usize;
    let mut rng = fastrand::Rng::with_seed(1);
    let [inputs, flags] = [-30..30, 0..2].map(|range| (0..THREADS).map(|_| rng.i64(range.clone())).collect::<Vec<_>>());
    let [a, b, out] = [&inputs, &flags, &vec![0; cases.len() * THREADS]].map(|it| bench.stream.upload(it).unwrap());
    let arguments = [a.memref(&[THREADS]), b.memref(&[THREADS]), out.memref(&[cases.len(), THREADS])];
    bench.launch(&kernel, &Dispatch::new([1; 3], BLOCK), &arguments);
    for ((code, reference), row) in cases.iter().zip(bench.stream.read::<i64>(&out).unwrap().chunks(THREADS)) {
        for (thread, &actual) in row.iter().enumerate() {
            let subgroup = thread / width;
            let lane = thread % width;
            let own = subgroup * width..THREADS.min((subgroup + 1) * width);
            let expected = reference(&Lane { inputs: &inputs[own.clone()], flags: &flags[own], lane, subgroup, width });
            assert_eq!(actual, expected.unwrap_or(actual), "thread {thread} on {}:\n{code}", bench.name);
        }
    }
}

/// `operation` makes `%w` from `%v`, which are of type `ty`.
fn through(ty: &str, operation: &str) -> String {
    let (narrow, widen) = match ty {
        "i64" => ("bitcast", "bitcast"),
        _ if ty.starts_with('i') => ("trunci", "extsi"),
        _ => ("sitofp", "fptosi"),
    };
    format!("%v = arith.{narrow} %x : i64 to {ty}\n{operation}\n%r = arith.{widen} %w : {ty} to i64")
}

fn if_flagged(code: &str) -> String {
    format!(
        "%r = scf.if %flag -> i64 {{\n{}\nscf.yield %inner : i64 }} else {{ scf.yield %zero : i64 }}",
        code.replace("%r ", "%inner ")
    )
}

fn reductions(bench: &Bench) {
    type Combine = fn(i64, i64) -> i64;
    let kinds: [(&str, &str, Combine); 15] = [
        ("add", "i32", |a, b| a + b),
        ("add", "i64", |a, b| a + b),
        ("add", "f32", |a, b| a + b),
        ("mul", "i64", i64::wrapping_mul),
        ("minsi", "i8", i64::min),
        ("maxsi", "i32", i64::max),
        ("minui", "i32", |a, b| (a as u64).min(b as u64) as i64),
        ("maxui", "i16", |a, b| (a as u64).max(b as u64) as i64),
        ("and", "i32", |a, b| a & b),
        ("or", "i64", |a, b| a | b),
        ("xor", "i32", |a, b| a ^ b),
        ("minnumf", "f64", i64::min),
        ("maxnumf", "f16", i64::max),
        ("minimumf", "f32", i64::min),
        ("maximumf", "f32", i64::max),
    ];
    let whole = kinds.map(|kind| (kind, None));
    let clusters = [(2, 1), (8, 1), (16, 1), (32, 1), (4, 2), (2, 16), (8, 4)]
        .map(|cluster| (kinds[cluster.0 % 3], Some(cluster)));
    let mut cases = Vec::new();
    for ((kind, ty, combine), cluster) in whole.into_iter().chain(clusters) {
        let shape =
            cluster.map_or(String::new(), |(size, stride)| format!("cluster(size = {size}, stride = {stride})"));
        let code = through(ty, &format!("%w = gpu.subgroup_reduce {kind} %v {shape} : ({ty}) -> {ty}"));
        for is_divergent in [false, true] {
            let reference = move |it: &Lane<'_>| {
                let (size, stride) = cluster.unwrap_or((it.width, 1));
                let takes_part = |&lane: &usize| {
                    (lane ^ it.lane) & !((size - 1) * stride) == 0 && (!is_divergent || it.flags[lane] == 1)
                };
                let total = (0..it.inputs.len()).filter(takes_part).map(|lane| it.inputs[lane]).reduce(combine);
                if takes_part(&it.lane) { total } else { Some(0) }
            };
            cases.push(case(if is_divergent { if_flagged(&code) } else { code.clone() }, reference));
        }
    }
    check(bench, &cases);
}

fn shuffles_and_indices(bench: &Bench) {
    let index = |operation: &str| format!("%i = {operation}\n%r = arith.index_cast %i : index to i64");
    let mut cases = vec![
        case(index("gpu.lane_id"), |it| Some(it.lane as i64)),
        case(index("gpu.subgroup_id : index"), |it| Some(it.subgroup as i64)),
        case(index("gpu.subgroup_size : index"), |it| Some(it.width as i64)),
        case(index("gpu.num_subgroups : index"), |it| Some(THREADS.div_ceil(it.width) as i64)),
        case("%n = arith.constant 5 : i32\n%r = gpu.subgroup_broadcast %x, specific_lane %n : i64", |it| {
            Some(it.inputs[5])
        }),
        case(if_flagged("%r = gpu.subgroup_broadcast %x, first_active_lane : i64"), |it| {
            Some(it.flags[it.lane] * it.inputs[it.flags.iter().position(|&flag| flag == 1)?])
        }),
    ];
    // A shuffle names lanes that must all exist, so only full subgroups take part.
    let in_full_subgroups = |code: String| {
        let test = "%size = gpu.subgroup_size : index\n%limit = arith.constant 128 : index\n%full = arith.cmpi ult, %t, %limit : index";
        format!("{test}\n{}", if_flagged(&code).replace("%flag", "%full"))
    };
    type Source = fn(usize, usize) -> usize;
    let modes: [(&str, Source); 4] =
        [("xor", |it, n| it ^ n), ("up", usize::wrapping_sub), ("down", |it, n| it + n), ("idx", |_, n| n)];
    for (mode, source) in modes {
        for (ty, offset, width) in [
            ("i32", 1, "32"),
            ("f32", 4, "32"),
            ("i64", 8, "32"),
            ("i32", 16, "32"),
            ("f64", 21, "all"),
            ("i16", 3, "all"),
        ] {
            let width_is =
                if width == "all" { "arith.index_cast %size : index to i32" } else { "arith.constant 32 : i32" };
            let code = format!(
                "%n = arith.constant {offset} : i32\n%width = {width_is}\n%s, %valid = gpu.shuffle {mode} %v, %n, %width : {ty}
                 %w = arith.select %valid, %s, %v : {ty}"
            );
            let reference = move |it: &Lane<'_>| {
                let size = if width == "all" { it.width } else { 32 };
                let from = Some(source(it.lane % size, offset)).filter(|&from| from < size).unwrap_or(it.lane % size);
                (it.inputs.len() == it.width).then(|| it.inputs[it.lane / size * size + from])
            };
            cases.push(case(in_full_subgroups(through(ty, &code)), reference));
        }
    }
    let rotated = |it: &Lane<'_>| (it.inputs.len() == it.width).then(|| it.inputs[it.lane & !31 | (it.lane + 7) & 31]);
    cases.push(case(in_full_subgroups(through("i32", "%w, %valid = gpu.rotate %v, 7, 32 : i32")), rotated));
    check(bench, &cases);
}

/// Lanes leave the loop after different numbers of turns, and each turn has a reduction that only some reach.
fn lanes_that_diverge_meet_again(bench: &Bench) {
    let sum = |name: &str| format!("{name} = gpu.subgroup_reduce add %x : (i64) -> i64");
    let code = format!(
        "%one = arith.constant 1 : i64\n%three = arith.constant 3 : i64\n%turns = arith.andi %x, %three : i64
         %looped = scf.for %turn = %zero to %turns step %one iter_args(%so_far = %zero) -> i64 : i64 {{
           {}\n%some = scf.if %flag -> i64 {{ {}\nscf.yield %s : i64 }} else {{ scf.yield %zero : i64 }}
           %both = arith.addi %all, %some : i64\n%next = arith.addi %so_far, %both : i64\nscf.yield %next : i64
         }}
         {}\n%r = arith.addi %looped, %after : i64",
        sum("%all"),
        sum("%s"),
        sum("%after")
    );
    let reference = |it: &Lane<'_>| {
        let sum = |turn: i64, needs: i64| {
            it.inputs
                .iter()
                .zip(it.flags)
                .filter(|&(x, &flag)| x & 3 > turn && flag >= needs)
                .map(|it| it.0)
                .sum::<i64>()
        };
        Some(
            (0..it.inputs[it.lane] & 3).map(|turn| sum(turn, 0) + it.flags[it.lane] * sum(turn, 1)).sum::<i64>()
                + sum(-1, 0),
        )
    };
    // NVIDIA's chips do not promise to bring lanes together, unless an operation is marked uniform.
    if !bench.name.contains("(sm_") {
        check(bench, &[case(code, reference)]);
    }
}
