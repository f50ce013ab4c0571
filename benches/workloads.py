"""Write the compile-time benchmark's inputs: workloads.py DIR [SEED] [SCALE].

Every kernel differs from every other, so nothing is gained by spotting repeats.
Each workload is written once per vendor, as DIR/<name>.<amd|nvidia>.mlir.
"""

import random
import sys
from pathlib import Path

AMD = ["gfx942", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
NVIDIA = ["sm_90", "sm_75", "sm_80", "sm_86", "sm_89", "sm_100"]
BUFFER = "memref<65536xf32>"
GLOBAL_ID = [
    "%tid = gpu.thread_id x",
    "%bid = gpu.block_id x",
    "%dim = gpu.block_dim x",
    "%base = arith.muli %bid, %dim : index",
    "%i = arith.addi %base, %tid : index",
]


def kernel(name: str, body: list[str], attribution: str = "") -> str:
    head = f"  gpu.func @{name}(%a: {BUFFER}, %b: {BUFFER}, %out: {BUFFER}){attribution} kernel {{"
    return "\n".join([head, *(f"    {line}" for line in [*GLOBAL_ID, *body, "gpu.return"]), "  }"])


def elementwise(name: str, rng: random.Random, math: bool) -> str:
    """A fused chain of arithmetic; with `math`, some steps call the device libraries."""
    body = [f"%v0 = memref.load %a[%i] : {BUFFER}", f"%y = memref.load %b[%i] : {BUFFER}"]
    steps = rng.randint(4, 10)
    for n in range(steps):
        if math and n % 3 == 0:
            function = rng.choice(["tanh", "sin", "cos", "erf", "log1p", "atan", "expm1"])
            body.append(f"%v{n + 1} = math.{function} %v{n} : f32")
        else:
            body.append(f"%c{n} = arith.constant {rng.uniform(0.1, 9):.6f} : f32")
            body.append(f"%s{n} = arith.mulf %y, %c{n} : f32")
            body.append(f"%v{n + 1} = arith.{rng.choice(['addf', 'mulf', 'subf'])} %v{n}, %s{n} : f32")
    return kernel(name, [*body, f"memref.store %v{steps}, %out[%i] : {BUFFER}"])


def reduction(name: str, rng: random.Random) -> str:
    """A strided loop, then a tree reduction through workgroup memory."""
    shared = "memref<256xf32, #gpu.address_space<workgroup>>"
    body = [
        "%c0 = arith.constant 0 : index",
        "%step = arith.constant 256 : index",
        f"%end = arith.constant {256 * rng.randint(40, 250)} : index",
        f"%init = arith.constant {rng.uniform(0, 1):.6f} : f32",
        "%sum = scf.for %k = %tid to %end step %step iter_args(%acc = %init) -> f32 {",
        f"  %x = memref.load %a[%k] : {BUFFER}",
        f"  %y = memref.load %b[%k] : {BUFFER}",
        "  %p = arith.mulf %x, %y : f32",
        "  %next = arith.addf %acc, %p : f32",
        "  scf.yield %next : f32",
        "}",
        f"memref.store %sum, %tile[%tid] : {shared}",
    ]
    for half in (128, 64, 32, 16, 8, 4, 2, 1):
        body += [
            "gpu.barrier",
            f"%h{half} = arith.constant {half} : index",
            f"%in{half} = arith.cmpi ult, %tid, %h{half} : index",
            f"scf.if %in{half} {{",
            f"  %j = arith.addi %tid, %h{half} : index",
            f"  %l = memref.load %tile[%tid] : {shared}",
            f"  %r = memref.load %tile[%j] : {shared}",
            "  %s = arith.addf %l, %r : f32",
            f"  memref.store %s, %tile[%tid] : {shared}",
            "}",
        ]
    body += [
        "gpu.barrier",
        f"%total = memref.load %tile[%c0] : {shared}",
        f"memref.store %total, %out[%bid] : {BUFFER}",
    ]
    return kernel(name, body, f" workgroup(%tile: {shared})")


def register_tile(name: str, rng: random.Random, size: int) -> str:
    """A matrix product that keeps a size-by-size tile of sums in registers."""
    cells = [(r, c) for r in range(size) for c in range(size)]
    sums = ", ".join(f"%acc{r}_{c} = %zero" for r, c in cells)
    types = ", ".join("f32" for _ in cells)
    body = [
        f"%zero = arith.constant {rng.uniform(0, 1):.6f} : f32",
        f"%step = arith.constant {size} : index",
        f"%end = arith.constant {size * rng.randint(200, 900)} : index",
        *(f"%o{n} = arith.constant {n} : index" for n in range(len(cells))),
        f"%sum:{len(cells)} = scf.for %k = %o0 to %end step %step iter_args({sums}) -> ({types}) {{",
        "  %row = arith.addi %k, %i : index",
    ]
    for n in range(size):
        body += [
            f"  %ia{n} = arith.addi %row, %o{n} : index",
            f"  %ib{n} = arith.addi %k, %o{n} : index",
            f"  %a{n} = memref.load %a[%ia{n}] : {BUFFER}",
            f"  %b{n} = memref.load %b[%ib{n}] : {BUFFER}",
        ]
    body += [f"  %n{r}_{c} = math.fma %a{r}, %b{c}, %acc{r}_{c} : f32" for r, c in cells]
    body += [f"  scf.yield {', '.join(f'%n{r}_{c}' for r, c in cells)} : {types}", "}"]
    for n in range(len(cells)):
        body += [f"%at{n} = arith.addi %i, %o{n} : index", f"memref.store %sum#{n}, %out[%at{n}] : {BUFFER}"]
    return kernel(name, body)


def model_kernels(count: int, rng: random.Random) -> list[str]:
    """The mix a tensor compiler emits: mostly elementwise, some reductions and products."""
    makers = [
        lambda name: elementwise(name, rng, math=True),
        lambda name: elementwise(name, rng, math=False),
        lambda name: elementwise(name, rng, math=True),
        lambda name: reduction(name, rng),
        lambda name: register_tile(name, rng, 4),
    ]
    return [makers[n % len(makers)](f"kernel_{n}") for n in range(count)]


def target(chip: str) -> str:
    if chip.startswith("sm_"):
        return f'#nvvm.target<chip = "{chip}", features = "+ptx87">'
    wave32 = len(chip) > len("gfx942")
    return f'#rocdl.target<chip = "{chip}"{", flags = {no_wave64}" if wave32 else ""}>'


def program(modules: list[list[str]], chips: list[str]) -> str:
    targets = ", ".join(map(target, chips))
    bodies = ["\n".join([f"gpu.module @module_{n} [{targets}] {{", *kernels, "}"]) for n, kernels in enumerate(modules)]
    return "\n".join(["module attributes {gpu.container_module} {", *bodies, "}", ""])


def write(folder: Path, seed: int = 1, scale: int = 1) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for vendor, chips in (("amd", AMD), ("nvidia", NVIDIA)):
        rng = random.Random(seed)
        workloads = {
            "one-kernel": program([[elementwise("kernel_0", rng, math=True)]], chips[:1]),
            "many-modules": program([[k] for k in model_kernels(100 * scale, rng)], chips[:1]),
            "one-module": program([model_kernels(100 * scale, rng)], chips[:1]),
            "six-chips": program([model_kernels(15 * scale, rng)], chips),
            "big-tiles": program([[register_tile(f"kernel_{n}", rng, 12)] for n in range(8 * scale)], chips[:1]),
        }
        for name, text in workloads.items():
            (folder / f"{name}.{vendor}.mlir").write_text(text)


if __name__ == "__main__":
    write(Path(sys.argv[1]), *map(int, sys.argv[2:]))
