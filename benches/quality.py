"""Compare the kernels in benches/kernels with clang's code for their C twins: quality.py GPU_OPT [CHIP...].

Each is built three ways, counted in its disassembly, and run on the simulator, where all three must give the same
numbers. Run it through `scripts/bench quality`.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).resolve().parent / "kernels"
CHIPS = ["gfx942", "gfx1100", "sm_80", "sm_90a"]
# What the twins tell clang through their types and attributes.
TUNED = ["--bare-pointers", "--index-bitwidth=32", "--fp-contract=fast", "--assume=aligned,noalias,device-atomics"]
CLANG = ["clang", "-std=gnu23", "-O3", "-ffp-contract=fast", "-ffreestanding", "-nogpulib"]
ELEMENTS = {"f16": np.float16, "f32": np.float32, "i32": np.int32}
SCALARS = {"f32": "f32:2", "index": "index:4000"}
# Integers may be used as indices, and each table has at least this many rows.
INTEGER_LIMIT = 4096


@dataclass
class Cost:
    instructions: int
    registers: int
    executed: int
    transactions: int


@dataclass
class Launch:
    grid: str
    block: str
    arguments: list[str]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def prepare_launch(gpu_opt: str, source: Path) -> Launch:
    """Writes a file of random numbers for each buffer. The kernel's table says what is needed."""
    run(gpu_opt, source, "--target=gfx942", "--bare-pointers", "--report=table.json", "-o", os.devnull)
    kernel = json.loads(Path("table.json").read_text())["objects"][0]["kernels"][0]
    random, arguments = np.random.default_rng(0), []
    for declared in (argument["source"] for argument in kernel["args"] if "source" in argument):
        if memref := declared.get("memref"):
            element = memref["element_type"]
            numbers = random.uniform(0, INTEGER_LIMIT if element == "i32" else 1, memref["sizes"])
            arguments.append(f"{declared['argument']}.npy")
            np.save(arguments[-1], numbers.astype(ELEMENTS[element]))
        else:
            arguments.append(SCALARS[declared["type"]])
    block = kernel["reqd_workgroup_size"]
    return Launch("4,4" if block[1] > 1 else "16", ",".join(map(str, block)), arguments)


def build_ours(gpu_opt: str, source: Path, chip: str, flags: list[str]) -> tuple[str, str]:
    """The file of machine code, and the file that the simulator runs."""
    run(gpu_opt, source, f"--target={chip}", *flags, "--emit=object", "-o", "object")
    if chip.startswith("gfx"):
        return "object", "object"
    run(gpu_opt, source, f"--target={chip}", *flags, "--emit=asm", "-o", "ptx")
    return "object", "ptx"


def build_twin(source: Path, chip: str) -> tuple[str, str]:
    if chip.startswith("gfx"):
        run(*CLANG, source, "--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-o", "object")
        return "object", "object"
    run(*CLANG, source, "--target=nvptx64-nvidia-cuda", f"-march={chip}", "--cuda-feature=+ptx80", "-S", "-o", "ptx")
    run("ptxas", f"-arch={chip}", "ptx", "-o", "object")
    return "object", "ptx"


def count(machine_code: str, chip: str) -> tuple[int, int]:
    """The instructions without padding, and the vector registers, as the vendor's tools show them."""
    if chip.startswith("gfx"):
        instructions = re.findall(r"^\t(?!s_nop|s_code_end)\w", run("llvm-objdump", "-d", machine_code), re.M)
        registers = re.findall(r"\.vgpr_count: +(\d+)", run("llvm-readelf", "--notes", machine_code))
    else:
        instructions = re.findall(r"^\s+/\*[0-9a-f]{4,}\*/\s+(?!NOP)\S", run("cuobjdump", "-sass", machine_code), re.M)
        registers = re.findall(r"REG:(\d+)", run("cuobjdump", "--dump-resource-usage", machine_code))
    return len(instructions), int(registers[0])


def measure(gpu_opt: str, files: tuple[str, str], chip: str, launch: Launch, results: str) -> Cost:
    """Leaves the buffers in the folder `results`."""
    machine_code, runnable = files
    shape = [f"--grid={launch.grid}", f"--block={launch.block}"]
    outputs = [f"--out-dir={results}", "--stats=stats.json"]
    run(gpu_opt, "launch", runnable, f"--device=sim:{chip}", *shape, *outputs, *launch.arguments)
    counts = json.loads(Path("stats.json").read_text())["kernels"][0]
    return Cost(*count(machine_code, chip), counts["instructions"], counts["transactions"])


def compare(gpu_opt: str, source: Path, chip: str, launch: Launch) -> dict[str, Cost]:
    costs = {"clang": measure(gpu_opt, build_twin(source.with_suffix(".c"), chip), chip, launch, "clang")}
    for way, flags in (("plain", []), ("tuned", TUNED)):
        costs[way] = measure(gpu_opt, build_ours(gpu_opt, source, chip, flags), chip, launch, way)
        for name in (argument for argument in launch.arguments if argument.endswith(".npy")):
            if not np.allclose(np.load(f"{way}/{name}"), np.load(f"clang/{name}"), rtol=2**-9, atol=2**-10):
                sys.exit(f"{source.name}, {way}, for {chip}: `{name}` differs from the twin's")
    return costs


def main() -> None:
    gpu_opt, chips = str(Path(sys.argv[1]).resolve()), sys.argv[2:] or CHIPS
    measures, ways = [field.name for field in fields(Cost)], ["plain", "tuned", "clang"]
    print(f"{'':20}" + "".join(f"{name:>24}" for name in measures))
    print(f"{'':20}" + ("   " + "".join(f"{way:>7}" for way in ways)) * len(measures))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for source in sorted(KERNELS.glob("*.mlir")):
            launch = prepare_launch(gpu_opt, source)
            for chip in chips:
                rows.append(compare(gpu_opt, source, chip, launch))
                columns = zip(*(astuple(rows[-1][way]) for way in ways), strict=True)
                figures = "".join("   " + "".join(f"{number:7}" for number in column) for column in columns)
                print(f"{source.stem:12}{chip:8}{figures}")
    for way in ("plain", "tuned"):
        print(f"{way}, times clang's (geometric mean, and worst):")
        for name in measures:
            ratios = [getattr(row[way], name) / getattr(row["clang"], name) for row in rows]
            print(f"  {name:14}{statistics.geometric_mean(ratios):.2f}  {max(ratios):.2f}")


if __name__ == "__main__":
    main()
