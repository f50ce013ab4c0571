"""Builds the folder that checks a real GPU, from the `gpu-opt` on PATH and what was built beside it."""

import argparse
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from conformance.families.examples import Example
from conformance.programs import Chip, Program
from conformance.running import programs

PROBE = "gpu.module @probe { gpu.func @probe() kernel { gpu.return } }"
RUNTIME = "libgpu_opt_mgpu.so"
CHIPS = ["sm_80", "sm_90a", "gfx90a", "gfx942", "gfx1100", "gfx1201"]
LIMIT = 60_000_000


def compile_for(chip: Chip, text: str, *flags: str) -> bytes:
    command = ["gpu-opt", "-", f"--target={chip.name}", *flags]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


def store(folder: Path, name: str, data: bytes) -> str:
    (folder / f"{name}.gz").write_bytes(gzip.compress(data, compresslevel=6, mtime=0))
    return name


def library(kit: Path, chip: Chip, p: Program) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        host, linked = Path(scratch, "host.o"), Path(scratch, "program.so")
        host.write_bytes(compile_for(chip, p.text(), "--emit=host-object", *p.flags))
        flags = ["-shared", "-s", "-fuse-ld=lld", "-Wl,--no-undefined", f"-L{kit}", f"-l:{RUNTIME}", "-lm"]
        subprocess.run(["clang", host, "-o", linked, *flags], capture_output=True, check=True)
        return linked.read_bytes()


def expectations(p: Program) -> dict[str, Any]:
    """What `Program.complaints` asks of an output, in the form that `kit/src/contents.rs` reads."""
    offsets, size, checks = {}, 0, []
    for name, (ty, bits) in p.buffers.items():
        offsets[name], size = size, size + bits.astype(ty.storage).nbytes
    for check in p.checks:
        stride = np.dtype(p.buffers[check.buffer][0].storage).itemsize
        pairs = zip(check.ty.encode(check.expected).ravel().tolist(), check.defined.ravel(), strict=True)
        expected = [bits if is_defined else None for bits, is_defined in pairs]
        place = {"offset": offsets[check.buffer] + (check.row or 0) * len(expected) * stride, "stride": stride}
        form = {"bits": check.ty.bits, "fraction": check.ty.fraction}
        slack = {"ulps": int(check.ulps), "zeros_alike": check.zeros_alike}
        checks.append({"label": check.label, "expected": expected} | place | form | slack)
    if not p.buffers:
        text = list(p.printed.encode())
        exact = {"offset": 0, "stride": 1, "bits": 8, "fraction": 0, "ulps": 0, "zeros_alike": False}
        size, checks = len(text), [{"label": "the text", "expected": text} | exact]
    return {"output_size": size, "checks": checks}


def pack_program(kit: Path, chip: Chip, number: int, name: str, p: Program) -> dict[str, Any]:
    file = store(kit / "chips" / chip.name, f"{number}.so", library(kit, chip, p))
    group = name if isinstance(p, Example) else name.partition(":")[0]
    return {"group": group, "name": name, "library": file} | expectations(p)


def pack_example(folder: Path, chip: Chip, name: str, p: Example) -> dict[str, Any]:
    file = store(folder, p.name, compile_for(chip, p.text(), "--emit=bundle"))
    buffers = [
        {"shape": bits.shape, "bytes": list(bits.astype(ty.storage).tobytes())} for ty, bits in p.buffers.values()
    ]
    return {"program": name, "object": file, "kernel": p.name, "grid": p.grid, "block": p.block, "buffers": buffers}


def pack_chip(kit: Path, chip: Chip, only: str) -> None:
    folder = kit / "chips" / chip.name
    folder.mkdir(parents=True)
    store(folder, "probe", compile_for(chip, PROBE, "--emit=bundle"))
    chosen = {
        number: (name, p)
        for number, (name, p) in enumerate(programs(chip, seed=0))
        if re.search(only, name) and not p.may_refuse
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        pack = partial(pack_program, kit, chip)
        packed = list(pool.map(lambda number: pack(number, *chosen[number]), chosen))
    examples = [pack_example(folder, chip, name, p) for name, p in chosen.values() if isinstance(p, Example)]
    store(folder, "contents.json", json.dumps({"chip": chip.name, "programs": packed, "examples": examples}).encode())


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="scripts/gpu-kit", description=__doc__)
    parser.add_argument("chips", nargs="*", metavar="CHIP", default=CHIPS, help=f"by default {' '.join(CHIPS)}")
    parser.add_argument("--out", type=Path, default=Path("target/gpu-kit"), metavar="DIR", help="a new folder")
    parser.add_argument("--only", default="", metavar="REGEX", help="pack the programs whose names match")
    arguments = parser.parse_args()
    if arguments.out.exists():
        return f"error: {arguments.out} exists; remove it, or name another folder with --out"
    build = Path(shutil.which("gpu-opt") or "gpu-opt").parent
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.out.parent) as staging:
        kit = Path(staging, "kit")
        kit.mkdir()
        for built, name in (("gpu-opt-kit", "check"), (RUNTIME, RUNTIME)):
            subprocess.run(["llvm-strip", build / built, "-o", kit / name], capture_output=True, check=True)
        for name in dict.fromkeys(arguments.chips):
            pack_chip(kit, Chip(name, 64 if name.startswith("gfx9") else 32), arguments.only)
        store(kit, RUNTIME, (kit / RUNTIME).read_bytes())
        (kit / RUNTIME).unlink()
        size = sum(path.stat().st_size for path in kit.rglob("*"))
        if size > LIMIT:
            return f"error: the kit takes {size / 1e6:.0f} MB, and may take {LIMIT / 1e6:.0f}; name fewer chips"
        kit.rename(arguments.out)
    print(f"{arguments.out} takes {size / 1e6:.0f} MB. Copy it to a machine with a GPU, and run `check` in it.")
    return None


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: {error.cmd[0]} failed\n{error.stderr.decode(errors='replace')}")
