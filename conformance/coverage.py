"""Fails if an operation has no conformance program, and no reason to have none: coverage.py MLIR_INCLUDE_FOLDER."""

import fnmatch
import json
import re
import subprocess
import sys

from conformance.running import SIMULATED, programs

DIALECTS = {
    "affine": "Affine/IR/AffineOps",
    "amdgpu": "AMDGPU/IR/AMDGPU",
    "arith": "Arith/IR/ArithOps",
    "cf": "ControlFlow/IR/ControlFlowOps",
    "complex": "Complex/IR/ComplexOps",
    "func": "Func/IR/FuncOps",
    "gpu": "GPU/IR/GPUOps",
    "index": "Index/IR/IndexOps",
    "math": "Math/IR/MathOps",
    "memref": "MemRef/IR/MemRefOps",
    "nvgpu": "NVGPU/IR/NVGPUOps",
    "scf": "SCF/IR/SCFOps",
    "ub": "UB/IR/UBOps",
    "vector": "Vector/IR/VectorOps",
}
EXCUSED = {
    "it is what a compile makes": "gpu.binary",
    "the runtime has no sparse library": "gpu.create_* gpu.destroy_* gpu.sp* gpu.sddmm* gpu.set_csr_pointers",
    "gfx125x is not simulated": "amdgpu.make_* amdgpu.tensor_* amdgpu.scaled_wmma amdgpu.scaled_ext_packed_matrix",
    "it is refused": "gpu.warp_execute_on_lane_0 memref.dma_* vector.vscale vector.scalable.*",
}


def operations(include: str) -> set[str]:
    names = set()
    for dialect, file in DIALECTS.items():
        command = ["llvm-tblgen", "--dump-json", "-I", include, f"{include}/mlir/Dialect/{file}.td"]
        records = json.loads(subprocess.check_output(command))
        names |= {f"{dialect}.{records[it]['opName']}" for it in records["!instanceof"]["Op"]}
    return names


def main() -> str | None:
    chips = [chip for chip in SIMULATED if chip.name in ("sm_90a", "gfx950", "gfx1201")]
    used = {
        name for chip in chips for _, p in programs(chip, 0) for name in re.findall(r"\b[a-z]+\.[a-z_.0-9]+", p.text())
    }
    known, patterns = operations(sys.argv[1]), " ".join(EXCUSED.values()).split()
    missing = [name for name in sorted(known - used) if not any(fnmatch.fnmatch(name, it) for it in patterns)]
    print(f"{len(known & used)} of {len(known)} operations have a program")
    return f"no program has {', '.join(missing)}" if missing else None


if __name__ == "__main__":
    sys.exit(main())
