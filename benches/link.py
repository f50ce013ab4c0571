"""Time gpu-link beside llvm-link, opt and llc run in turn, on the files that rustc gives its linker.

The kernels are those of examples/rust-kernels, with square roots in place of the math that llc cannot compile.
Run it through `scripts/bench link`.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 3
EXPORTS = ["norms", "smoothstep", "wave"]
# Keeps the linker's inputs, which rustc deletes.
RECORDER = """#!/bin/sh
for word; do
    case $word in *.o | *.rlib) cp "$word" "$KEEP" ;; *.ptx) touch "$word" ;; esac
done
"""


def record(crate: Path, profile: str) -> list[str]:
    kept = crate / f"inputs-{profile}"
    kept.mkdir()
    variables = {"RUSTC_BOOTSTRAP": "1", "__CARGO_TESTS_ONLY_SRC_ROOT": os.environ["RUST_SOURCE"], "KEEP": str(kept)}
    variables |= {"CARGO_TARGET_NVPTX64_NVIDIA_CUDA_LINKER": str(crate / "recorder"), "CARGO_TARGET_DIR": "target"}
    command = ["cargo", "build", "--quiet", "--target=nvptx64-nvidia-cuda", f"--profile={profile}"]
    subprocess.run(
        [*command, f"--config=profile.{profile}.lto=false"], cwd=crate, env=os.environ | variables, check=True
    )
    return [str(path) for path in sorted(kept.iterdir())]


def timed(folder: Path, *commands: list[str]) -> float:
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=folder, check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        crate = Path(folder, "kernels")
        shutil.copytree(Path(__file__).parent.parent / "examples/rust-kernels", crate, ignore=lambda *_: ["target"])
        source = crate / "src/lib.rs"
        text = source.read_text().replace("{cosf64, expf32, sinf32, sqrtf64}", "{sqrtf32, sqrtf64}")
        source.write_text(re.sub(r"\b(?:cos|exp|sin)f(32|64)\(", r"sqrtf\1(", text))
        (crate / "recorder").write_text(RECORDER)
        (crate / "recorder").chmod(0o755)
        for profile, level in [("dev", 0), ("release", 3)]:
            files = record(crate, profile)
            exports = [f"--export-symbol={name}" for name in EXPORTS]
            ours = [str(Path(sys.argv[1]).resolve()), *files, *exports, "--arch=sm_80", f"-O{level}", "-o", "ours.ptx"]
            link = ["llvm-link", "--ignore-non-bitcode", *files, "-o", "all.bc"]
            opt = [
                "opt",
                "all.bc",
                "--strip-debug",
                f"--internalize-public-api-list={','.join(EXPORTS)}",
                "-o",
                "opt.bc",
            ]
            llc = ["llc", "opt.bc", "-mcpu=sm_80", "-o", "theirs.ptx"]
            orders = {
                "as rustc's linker runs them": "{},internalize,globaldce",
                "internalizing first": "internalize,globaldce,{}",
            }
            for label, order in orders.items():
                passes = f"--passes={order.format(f'default<O{level}>')}"
                pairs = [(timed(crate, link, [*opt, passes], llc), timed(crate, ours)) for _ in range(RUNS)]
                their_time, our_time = (statistics.median(times) for times in zip(*pairs, strict=True))
                ratio = statistics.median(a / b for a, b in pairs)
                print(f"{profile:8} {label:28} {their_time:6.2f} s {our_time:6.2f} s {ratio:6.1f}x", flush=True)


if __name__ == "__main__":
    main()
