"""Time the simulator on a tiled matrix product and an elementwise kernel: simulator.py GPU_OPT [CHIP...].

Whole launches of built objects are timed, less the time and memory of a launch of one block. Run it through
`scripts/bench simulator`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

RUNS = 3
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
SIDE, LENGTH = 256, 1 << 22
MATRIX, TILE = f"memref<{SIDE}x{SIDE}xf32>", "memref<16x16xf32, #gpu.address_space<workgroup>>"
VECTOR = f"memref<{LENGTH}xf32>"

PRODUCT = f"""gpu.module @kernels {{
  gpu.func @product(%a: {MATRIX}, %b: {MATRIX}, %c: {MATRIX}) workgroup(%left: {TILE}, %right: {TILE}) kernel {{
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %column = gpu.global_id x
    %row = gpu.global_id y
    %zero = arith.constant 0.0 : f32
    %sum = affine.for %k = 0 to {SIDE} step 16 iter_args(%before = %zero) -> f32 {{
      %kx = arith.addi %k, %x : index
      %ky = arith.addi %k, %y : index
      %from_a = memref.load %a[%row, %kx] : {MATRIX}
      %from_b = memref.load %b[%ky, %column] : {MATRIX}
      memref.store %from_a, %left[%y, %x] : {TILE}
      memref.store %from_b, %right[%y, %x] : {TILE}
      gpu.barrier
      %after = affine.for %j = 0 to 16 iter_args(%partial = %before) -> f32 {{
        %l = memref.load %left[%y, %j] : {TILE}
        %r = memref.load %right[%j, %x] : {TILE}
        %term = arith.mulf %l, %r : f32
        %more = arith.addf %partial, %term : f32
        affine.yield %more : f32
      }}
      gpu.barrier
      affine.yield %after : f32
    }}
    memref.store %sum, %c[%row, %column] : {MATRIX}
    gpu.return
  }}
}}"""

ELEMENTWISE = f"""gpu.module @kernels {{
  gpu.func @elementwise(%a: {VECTOR}, %b: {VECTOR}, %c: {VECTOR}) kernel {{
    %i = gpu.global_id x
    %x = memref.load %a[%i] : {VECTOR}
    %y = memref.load %b[%i] : {VECTOR}
    %product = arith.mulf %x, %y : f32
    %result = arith.addf %product, %x : f32
    memref.store %result, %c[%i] : {VECTOR}
    gpu.return
  }}
}}"""


@dataclass
class Workload:
    name: str
    source: str
    elements: int
    grid: str
    block: str


WORKLOADS = [
    Workload("tiled product", PRODUCT, SIDE * SIDE, f"{SIDE // 16},{SIDE // 16}", "16,16"),
    Workload("elementwise", ELEMENTWISE, LENGTH, str(LENGTH // 256), "256"),
]


def measure(command: list[str], cores: int) -> tuple[float, int]:
    """The median seconds, and the most bytes that were resident."""
    seconds, resident = [], 0
    for _ in range(RUNS):
        start = time.perf_counter()
        process = subprocess.Popen(["taskset", "--cpu-list", f"0-{cores - 1}", *command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        resident = max(resident, usage.ru_maxrss << 10)
        if status != 0:
            sys.exit(f"failed: {' '.join(command)}")
    return statistics.median(seconds), resident


def write_zeros(name: str, elements: int) -> None:
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({elements},)}}".ljust(117) + "\n"
    Path(name).write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + bytes(4 * elements))


def time_workload(gpu_opt: str, chip: str, workload: Workload) -> None:
    form = "--emit=asm" if chip.startswith("sm_") else "--emit=object"
    build = [gpu_opt, f"--target={chip}", "--bare-pointers", form, "-o", "kernel"]
    subprocess.run(build, input=workload.source.encode(), check=True)
    buffers = ["a.npy", "b.npy", "c.npy"]
    for name in buffers:
        write_zeros(name, workload.elements)
    launch = [gpu_opt, "launch", "kernel", f"--device=sim:{chip}", f"--block={workload.block}", *buffers]
    subprocess.run([*launch, f"--grid={workload.grid}", "--sim-checks=none", "--stats=stats.json"], check=True)
    executed = json.loads(Path("stats.json").read_text())["kernels"][0]["thread_instructions"]
    idle, idle_resident = measure([*launch, "--grid=1", "--sim-checks=none"], 1)
    row = f"{chip:8}{workload.name:15}"
    for checks in ("none", "all"):
        for cores in (1, len(os.sched_getaffinity(0))):
            seconds, resident = measure([*launch, f"--grid={workload.grid}", f"--sim-checks={checks}"], cores)
            row += f"{executed / (seconds - idle) / 1e6:12.0f}"
    print(f"{row}{1 + (resident - idle_resident) / (12 * workload.elements):12.1f}")


def main() -> None:
    gpu_opt, chips = str(Path(sys.argv[1]).resolve()), sys.argv[2:] or ["sm_80", "gfx942", "gfx1100"]
    print("Millions of thread-instructions a second, and memory with checks as a multiple of the buffers'")
    print(f"{'':23}{'unchecked':>12}{'all cores':>12}{'checked':>12}{'all cores':>12}{'memory':>12}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for chip in chips:
            for workload in WORKLOADS:
                time_workload(gpu_opt, chip, workload)
        for chip in chips:
            seconds, _ = measure([gpu_opt, "run", str(EXAMPLES / "reverse.mlir"), f"--device=sim:{chip}"], 1)
            print(f"{chip:8}examples/reverse.mlir, from start to exit: {seconds:.2f} s")


if __name__ == "__main__":
    main()
