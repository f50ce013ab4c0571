"""Kernels, and a way to run a script in an interpreter of its own."""

import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def kernel(parameters, body, name="k"):
    """The body starts on line 3, and `%i` is the thread's number."""
    head = f"gpu.module @m {{ gpu.func @{name}({parameters}) kernel {{\n%i = gpu.global_id x\n"
    return f"{head}{body}\ngpu.return }} }}"


def adding(constant):
    ty = "memref<?xi32>"
    body = f"""%c = arith.constant {constant} : i32
        %old = memref.load %x[%i] : {ty}
        %new = arith.addi %old, %c : i32
        memref.store %new, %x[%i] : {ty}"""
    return kernel(f"%x: {ty}", body)


def copying(source, destination=None):
    """Each thread copies one element of a matrix: its block is the row."""
    destination = destination or source
    body = f"""%row = gpu.block_id x
        %column = gpu.thread_id x
        %v = memref.load %from[%row, %column] : {source}
        memref.store %v, %to[%row, %column] : {destination}"""
    return kernel(f"%from: {source}, %to: {destination}", body)


# It ends only if it is given an odd number.
ENDLESS = kernel(
    "%x: memref<?xi32>, %step: i32",
    """cf.br ^again
    ^again:
    %old = memref.atomic_rmw addi %step, %x[%i] : (i32, memref<?xi32>) -> i32
    %odd = arith.trunci %old : i32 to i1
    cf.cond_br %odd, ^end, ^again
    ^end:""",
)
# MLIR's `math-expand-ops` dereferences a null pointer on this.
CRASHES_A_PASS = "func.func @f(%x: index) -> index { %y = math.ctlz %x : index\n return %y : index }"


def run_script(script, *flags, **options):
    """What it prints. It may import this module."""
    preamble = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
    command = [sys.executable, *flags, "-c", preamble + textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


# It takes up to eight elements, and goes through a temporary.
DOUBLING = """func.func @doubled(%x: memref<?xf32>) -> (memref<?xf32>, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %temporary = gpu.alloc (%n) : memref<?xf32>
  %fits = arith.cmpi ule, %n, %c8 : index
  cf.assert %fits, "too long"
  gpu.launch blocks(%b, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %v = memref.load %x[%b] : memref<?xf32>
    %w = arith.addf %v, %v : f32
    memref.store %w, %temporary[%b] : memref<?xf32>
    gpu.terminator
  }
  %y = gpu.alloc (%n) : memref<?xf32>
  memref.copy %temporary, %y : memref<?xf32> to memref<?xf32>
  gpu.dealloc %temporary : memref<?xf32>
  return %y, %n : memref<?xf32>, index
}
"""
