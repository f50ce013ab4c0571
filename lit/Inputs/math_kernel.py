"""Print a module whose kernels use every math function, as `math` operations and as LLVM intrinsics, on every type."""

MATH = """absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10 log1p log2
    round roundeven rsqrt sin sinh sqrt tan tanh trunc""".split()
INTRINSICS = "sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10".split()


def chain(ty, steps):
    body = [f"%v{n + 1} = {step.replace('X', f'%v{n}')}" for n, step in enumerate(steps)]
    return "\n".join(
        [f"%v0 = llvm.load %p : !llvm.ptr -> {ty}", *body, f"llvm.store %v{len(steps)}, %p : {ty}, !llvm.ptr"]
    )


for n, ty in enumerate(["f16", "bf16", "f32", "f64", "vector<2xf32>"]):
    intrinsics = [f"llvm.intr.{name}(X) : ({ty}) -> {ty}" for name in INTRINSICS]
    intrinsics += [f"llvm.intr.{name}(X, %v0) : ({ty}, {ty}) -> {ty}" for name in ("pow", "atan2")]
    intrinsics += [f"llvm.frem X, %v0 : {ty}", f"llvm.intr.powi(X, %n) : ({ty}, i32) -> {ty}"]
    math = [f"math.{name} X : {ty}" for name in MATH] + [f"math.{name} X, %v0 : {ty}" for name in ("powf", "atan2")]
    print(f"gpu.module @lowered{n} {{ llvm.func @k(%p: !llvm.ptr, %n: i32) attributes {{gpu.kernel}} {{")
    print(chain(ty, intrinsics), "llvm.return } }")
    print(f"gpu.module @mixed{n} {{ gpu.func @k(%p: !llvm.ptr, %n: i32) kernel {{")
    print(chain(ty, math + intrinsics), "gpu.return } }")
