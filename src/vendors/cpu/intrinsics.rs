//! The vendors' intrinsics as ordinary functions: `prelude.ll`, and the families here that differ in a name or a type.

use std::sync::{Arc, LazyLock};

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::{matrices, whole_wave};
use crate::bitcode::Library;
use crate::llvm::{Builder, LlvmModule};
use crate::target::{Job, LlvmTarget};

/// Those that only tune how a GPU schedules its work, with their parameters.
const HINTS: &[(&str, &str)] = &[
    ("amdgcn.iglp.opt", "i32"),
    ("amdgcn.s.barrier.signal", "i32"),
    ("amdgcn.s.nop", "i16"),
    ("amdgcn.s.setprio", "i16"),
    ("amdgcn.s.sleep", "i32"),
    ("amdgcn.s.wait.dscnt", "i16"),
    ("amdgcn.s.wait.expcnt", "i16"),
    ("amdgcn.s.wait.loadcnt", "i16"),
    ("amdgcn.s.wait.storecnt", "i16"),
    ("amdgcn.s.waitcnt", "i32"),
    ("amdgcn.sched.barrier", "i32"),
    ("amdgcn.sched.group.barrier", "i32, i32, i32"),
    ("nvvm.nanosleep", "i32"),
];

/// Defines the function `name`, which returns the last line's value as `ty`.
fn define(name: &str, ty: &str, parameters: &str, body: &str) -> String {
    let (lines, last) = body.rsplit_once('\n').unwrap_or(("", body));
    let end = if ty == "void" { format!("{last}\nret void") } else { format!("%result = {last}\nret {ty} %result") };
    format!("define {ty} @{name}({parameters}) {{\n{lines}\n{end}\n}}\n")
}

fn identifiers() -> String {
    let registers = [
        ("thread.id", "tid", Some("workitem.id"), "local_id"),
        ("block.id", "ctaid", Some("workgroup.id"), "group_id"),
        ("block.size", "ntid", None, "local_size"),
        ("grid.size", "nctaid", None, "num_groups"),
    ];
    let mut text = String::new();
    for (ours, nvidia, amd, ockl) in registers {
        for (number, axis) in ["x", "y", "z"].into_iter().enumerate() {
            let names =
                [format!("nvvm.read.ptx.sreg.{nvidia}")].into_iter().chain(amd.map(|it| format!("amdgcn.{it}")));
            text.extend(names.map(|it| {
                define(&format!("cpu.{it}.{axis}"), "i32", "", &format!("call i32 @cpu.{ours}(i32 {number})"))
            }));
        }
        text += &define(
            &format!("__ockl_get_{ockl}"),
            "i64",
            "i32 %axis",
            &format!("%n = call i32 @cpu.{ours}(i32 %axis)\nzext i32 %n to i64"),
        );
    }
    text
}

/// The instructions that move a value of each type between lanes. The prelude moves all as 64 bits.
fn moves() -> String {
    let mut text = String::new();
    for (suffix, ty, integer) in
        [("i32", "i32", "i32"), ("f32", "float", "i32"), ("i64", "i64", "i64"), ("f64", "double", "i64")]
    {
        let (widen, narrow) = if integer == "i64" { ("bitcast", "bitcast") } else { ("zext", "trunc") };
        let wide = |it| {
            format!("%{it}.bits = bitcast {ty} %{it} to {integer}\n%{it}.wide = {widen} {integer} %{it}.bits to i64\n")
        };
        let back = format!("%moved.bits = {narrow} i64 %moved to {integer}\nbitcast {integer} %moved.bits to {ty}");
        let moving = |name: &str, parameters: &str, call: &str| {
            let old = if parameters.contains("%old") { wide("old") } else { String::new() };
            define(
                name,
                ty,
                &parameters.replace('T', ty),
                &format!("{old}{}%moved = call i64 @cpu.{call}\n{back}", wide("v")),
            )
        };
        let selects = "T %old, T %v, i32 %low, i32 %high, i1 %fetch, i1 %zero";
        let permute = |rows| format!("permlane(i64 %old.wide, i64 %v.wide, i32 %low, i32 %high, i32 {rows}, i1 %zero)");
        for (name, parameters, call) in [
            ("readlane", "T %v, i32 %lane", "read(i64 %v.wide, i32 %lane)"),
            ("readfirstlane", "T %v", "read.first(i64 %v.wide)"),
            ("permlane64", "T %v", "read.opposite(i64 %v.wide)"),
            ("permlane16", selects, &permute(0)),
            ("permlanex16", selects, &permute(16)),
            (
                "update.dpp",
                "T %old, T %v, i32 %control, i32 %rows, i32 %banks, i1 %zero",
                "dpp(i64 %old.wide, i64 %v.wide, i32 %control, i32 %rows, i32 %banks, i1 %zero)",
            ),
        ] {
            text += &moving(&format!("cpu.amdgcn.{name}.{suffix}"), parameters, call);
        }
        for (number, mode) in ["idx", "up", "down", "bfly"].into_iter().enumerate().filter(|_| integer == "i32") {
            let name = format!("cpu.nvvm.shfl.sync.{mode}.{suffix}");
            let parameters = format!("i32 %mask, {ty} %v, i32 %b, i32 %c");
            text += &moving(&name, &parameters, &format!("shuffle(i64 %v.wide, i32 {number}, i32 %b, i32 %c)"));
            let pair = format!("{{ {ty}, i1 }}");
            let body = format!(
                "%value = call {ty} @{name}({parameters})\n%from = call i32 @cpu.shuffle.source(i32 {number}, i32 %b, i32 %c)
                 %valid = icmp sge i32 %from, 0\n%half = insertvalue {pair} poison, {ty} %value, 0\ninsertvalue {pair} %half, i1 %valid, 1"
            );
            text += &define(&format!("{name}p"), &pair, &parameters, &body);
        }
    }
    text
}

fn reductions() -> String {
    let kinds = [
        ("add", "add", 0),
        ("and", "and", -1),
        ("or", "or", 0),
        ("xor", "xor", 0),
        ("min", "smin", i32::MAX),
        ("max", "smax", i32::MIN),
        ("umin", "umin", -1),
        ("umax", "umax", 0),
    ];
    let reduction = |(name, operation, identity)| {
        let body = format!(
            "%all = call <32 x i32> @cpu.gather(i32 %v, i32 %mask, i32 {identity})\ncall i32 @llvm.vector.reduce.{operation}.v32i32(<32 x i32> %all)"
        );
        define(&format!("cpu.nvvm.redux.sync.{name}"), "i32", "i32 %v, i32 %mask", &body)
    };
    kinds.map(reduction).concat()
}

fn floats() -> String {
    let mut text = String::new();
    for (ty, suffix, c, finite, almost_one) in [
        ("float", "f32", "f", "finitef", "0x3FEFFFFFE0000000"),
        ("double", "f64", "", "isfinited", "0x3FEFFFFFFFFFFFFF"),
    ] {
        let (x, root) = (format!("{ty} %x"), format!("%root = call {ty} @llvm.sqrt.{suffix}({ty} %x)"));
        for name in [format!("cpu.rsqrt{c}"), format!("cpu.amdgcn.rsq.{suffix}")] {
            text += &define(&name, ty, &x, &format!("{root}\nfdiv {ty} 1.0, %root"));
        }
        text += &define(&format!("cpu.divide{c}"), ty, &format!("{x}, {ty} %y"), &format!("fdiv {x}, %y"));
        for name in [format!("cpu.amdgcn.rcp.{suffix}"), format!("cpu.nvvm.rcp.approx.ftz.{}", &ty[..1])] {
            text += &define(&name, ty, &x, &format!("fdiv {ty} 1.0, %x"));
        }
        let fraction = format!(
            "%whole = call {ty} @llvm.floor.{suffix}({x})\n%rest = fsub {x}, %whole
            %is.inf = call i1 @llvm.is.fpclass.{suffix}({x}, i32 516)\n%full = fcmp oeq {ty} %rest, 1.0
            %below = select i1 %full, {ty} {almost_one}, {ty} %rest\nselect i1 %is.inf, {ty} 0.0, {ty} %below"
        );
        text += &define(&format!("cpu.amdgcn.fract.{suffix}"), ty, &x, &fraction);
        text += &define(&format!("cpu.amdgcn.sqrt.{suffix}"), ty, &x, &format!("call {ty} @llvm.sqrt.{suffix}({x})"));
        // The bits are those of `llvm.is.fpclass`.
        for (name, classes) in
            [(format!("isnan{}", &ty[..1]), 0x3), (format!("isinf{}", &ty[..1]), 0x204), (finite.into(), 0x1f8)]
        {
            let body = format!("%is = call i1 @llvm.is.fpclass.{suffix}({x}, i32 {classes})\nzext i1 %is to i32");
            text += &define(&format!("__nv_{name}"), "i32", &x, &body);
        }
        let both = format!(
            "%s = call {ty} @llvm.sin.{suffix}({x})\n%c = call {ty} @llvm.cos.{suffix}({x})\nstore {ty} %s, ptr %sine\nstore {ty} %c, ptr %cosine"
        );
        for name in [format!("__nv_sincos{c}"), format!("__nv_fast_sincos{c}")] {
            text += &define(&name, "void", &format!("{x}, ptr %sine, ptr %cosine"), &both);
        }
    }
    text
}

/// What AMD's back end makes of narrow multiplications and divisions.
fn narrow_arithmetic() -> String {
    let mut text = define(
        "cpu.amdgcn.fmad.ftz.f32",
        "float",
        "float %x, float %y, float %z",
        "%p = fmul float %x, %y\nfadd float %p, %z",
    );
    text += &define("cpu.amdgcn.fdiv.fast", "float", "float %x, float %y", "fdiv float %x, %y");
    for (sign, extend) in [("u", "zext"), ("i", "sext")] {
        for ty in ["i32", "i64"] {
            let factor = |name| {
                format!("%{name}.low = trunc i32 %{name} to i24\n%{name}.wide = {extend} i24 %{name}.low to {ty}\n")
            };
            let body = format!("{}{}mul {ty} %x.wide, %y.wide", factor("x"), factor("y"));
            text += &define(&format!("cpu.amdgcn.mul.{sign}24.{ty}"), ty, "i32 %x, i32 %y", &body);
        }
    }
    text
}

pub(super) fn prelude() -> Result<Arc<Library>> {
    static PRELUDE: LazyLock<Result<Arc<Library>>> = LazyLock::new(|| {
        let hints = HINTS.iter().map(|(name, parameters)| define(&format!("cpu.{name}"), "void", parameters, ""));
        let fences =
            ["cta", "gl", "sys"].map(|scope| define(&format!("cpu.nvvm.membar.{scope}"), "void", "", "fence seq_cst"));
        let parts = [
            include_str!("prelude.ll").to_owned(),
            include_str!("matrices.ll").to_owned(),
            identifiers(),
            moves(),
            reductions(),
            floats(),
            narrow_arithmetic(),
        ];
        let text: String = parts.into_iter().chain(hints).chain(fences).collect();
        Library::load("the CPU device's prelude".into(), text.into_bytes().into(), false).map(Arc::new)
    });
    PRELUDE.clone()
}

/// The function that stands for the intrinsic `name`, if the prelude has one.
fn stand_in(name: &str) -> Option<String> {
    Some(format!("cpu.{}", name.strip_prefix("llvm.")?))
        .filter(|it| prelude().is_ok_and(|prelude| prelude.symbols().contains(it)))
}

/// Has each move between lanes of a type that the prelude lacks, such as the optimizer makes, carry an `i64` instead.
pub(super) fn widen_moves(module: &mut LlvmModule) {
    // Each intrinsic, with how many of its first arguments have the type that it moves.
    let moves = [
        ("readlane", 1),
        ("readfirstlane", 1),
        ("permlane64", 1),
        ("permlane16", 2),
        ("permlanex16", 2),
        ("update.dpp", 2),
    ];
    Builder::edit(module, |module, builder| {
        for function in module.functions().into_iter().filter(|it| it.is_reserved() && stand_in(&it.name()).is_none()) {
            let is_overload = |(name, _): &&(&str, usize)| function.name().starts_with(&format!("llvm.amdgcn.{name}."));
            let Some(&(name, carried)) = moves.iter().find(is_overload) else { continue };
            for call in function.calls() {
                let ty = call.value().ty();
                let mut arguments = call.operands();
                let Some(bits @ ..=64) = module.bits_of(ty) else { continue };
                builder.replace(call, |builder| {
                    for argument in &mut arguments[..carried] {
                        *argument = builder.resize(builder.reinterpret(*argument, builder.integer(bits)), 64);
                    }
                    let moved = builder.call(&format!("llvm.amdgcn.{name}.i64"), &arguments, builder.integer(64));
                    builder.reinterpret(builder.resize(moved, bits), ty)
                });
            }
        }
    });
}

/// Refuses what the CPU device has nothing for.
pub(super) fn check(module: &LlvmModule, target: &LlvmTarget, job: &Job<'_>) -> Result<()> {
    prelude()?;
    let lacks = |what: String| {
        let error = Diagnostic::error(Kind::Unsupported, format!("{} cannot run {what}", target.profile.name));
        error.help(
            "the CPU device has no buffer resources or asynchronous copies, and few matrix instructions; \
             use a GPU, or a simulated one such as `--device=sim:gfx942` or `--device=sim:sm_90a`",
        )
    };
    for function in module.functions() {
        let name = function.name();
        let is_vendors = name.starts_with(&format!("llvm.{}.", target.profile.intrinsic_prefix));
        let is_matrix_step =
            matrices::is_handled(&name) && function.calls().into_iter().all(|call| matrices::takes(&name, call));
        if is_vendors
            && function.is_used()
            && stand_in(&name).is_none()
            && !whole_wave::is_handled(&name)
            && !is_matrix_step
        {
            bail!(job.at_use(lacks(format!("`{name}`")), function));
        }
        if let Some(assembly) = function.instructions().into_iter().find(|it| it.inline_assembly().is_some()) {
            bail!(lacks("inline assembly".into()).at(assembly.location()));
        }
    }
    Ok(())
}

/// Makes each intrinsic that has a stand-in a declaration of that.
pub(super) fn redirect(module: &LlvmModule) {
    for function in module.functions() {
        if let Some(name) = stand_in(&function.name()) {
            function.rename(&name);
        }
    }
}
