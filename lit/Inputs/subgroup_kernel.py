"""Print a module with a kernel for each type that has every kind of subgroup reduction, broadcast and shuffle."""

INTEGER_KINDS = "add mul minui minsi maxui maxsi and or xor".split()
FLOAT_KINDS = "add mul minnumf maxnumf minimumf maximumf".split()

print("gpu.module @kernels {")
for n, ty in enumerate(["i1", "i8", "i32", "i64", "f16", "bf16", "f32", "f64", "vector<3xf16>"]):
    steps = [f"gpu.subgroup_reduce {kind} X : ({ty}) -> {ty}" for kind in (FLOAT_KINDS if "f" in ty else INTEGER_KINDS)]
    steps += [
        f"gpu.subgroup_reduce add X cluster(size = {size}, stride = {32 // size}) : ({ty}) -> {ty}"
        for size in (1, 4, 32)
    ]
    steps += [f"gpu.subgroup_broadcast X, {lane} : {ty}" for lane in ("first_active_lane", "specific_lane %n")]
    pairs = [f"gpu.shuffle {mode} X, %n, %w : {ty}" for mode in ("xor", "up", "down", "idx")] + [
        f"gpu.rotate X, 3, 16 : {ty}"
    ]
    print(f"gpu.func @k{n}(%m: memref<64x{ty}>, %n: i32, %w: i32) kernel {{")
    print(f"%t = gpu.thread_id x\n%v0 = memref.load %m[%t] : memref<64x{ty}>")
    for at, step in enumerate(steps + pairs):
        print(f"%v{at + 1}{f', %ok{at}' * (step in pairs)} = {step.replace('X', f'%v{at}')}")
    print(f"memref.store %v{len(steps + pairs)}, %m[%t] : memref<64x{ty}>\ngpu.return }}")
print("}")
