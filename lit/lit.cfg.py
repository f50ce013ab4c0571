"""Run by `scripts/test`, which puts the tools on PATH. `lit -Dgpu_opt=PATH lit` tests another build."""

import os
import shutil
import sys
from pathlib import Path

import lit.formats

root = Path(__file__).resolve().parent.parent
build = root / os.environ.get("CARGO_TARGET_DIR", "target")
gpu_opt = Path(lit_config.params.get("gpu_opt", build / "debug/gpu-opt")).resolve()

config.name = "gpu-opt"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(root / "lit")
config.test_exec_root = str(build / "lit")
config.substitutions += [
    ("%describe", f"'{sys.executable}' '{root}/scripts/describe_objects.py'"),
    ("%python", f"'{sys.executable}'"),
    ("%inputs", f"'{root}/lit/Inputs'"),
    ("%root", f"'{root}'"),
]

config.environment["PATH"] = f"{gpu_opt.parent}{os.pathsep}{os.environ['PATH']}"
config.environment |= {"PYTHONPATH": str(root), "PYTHONDONTWRITEBYTECODE": "1"}
variables = ("CUDA_ROOT", "ROCM_PATH", "AMD_COMGR", "CUDA_HEADERS", "HIP_HEADERS", "VENDOR_DRIVERS", "RUST_SOURCE")
for name in ("HOME", "XDG_DATA_HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", *variables):
    config.environment.update({name: os.environ[name]} if name in os.environ else {})

tools = (
    "gpu-opt",
    "FileCheck",
    "mlir-translate",
    "llvm-readelf",
    "ptxas",
    "cuobjdump",
    "strace",
    "ld.lld",
    "clang-offload-bundler",
)
missing = [tool for tool in tools if not shutil.which(tool, path=config.environment["PATH"])]
missing += [f"${name}" for name in variables if name not in os.environ]
if missing:
    lit_config.fatal(f"{', '.join(missing)} not found; run the tests with scripts/test")

# Links the host object %t.o with a runtime that prints its calls, and runs it.
libraries = Path(shutil.which("mlir-translate", path=config.environment["PATH"])).resolve().parent.parent / "lib"
link = f"-L'{libraries}' -Wl,-rpath,'{libraries}' -lmlir_c_runner_utils -lmlir_runner_utils -lmlir_async_runtime -lm"
config.substitutions.insert(0, ("%run-host", f"clang %t.o %inputs/trace_runtime.c {link} -o %t.exe && %t.exe"))


def for_each(chips, commands):
    return f"for chip in {chips}; do {commands} || exit 1; done"


# Runs the test's program for each vendor, on the CPU device and the simulator, and checks what it prints.
SIMULATED = "sm_80 gfx942 gfx1100"
check = "FileCheck %s --match-full-lines"
on_cpu = for_each("sm_80 gfx942", f"gpu-opt run %s --target=cpu:$chip | {check}")
on_simulator = for_each(SIMULATED, f"gpu-opt run %s --device=sim:$chip | {check}")
config.substitutions.insert(0, ("%check-on-both-vendors", f"{on_cpu}; {on_simulator}"))
# Without its lines that end in `// mends` the program must be reported, and without those in `// breaks` it is right.
fault = (
    "sed '/ mends$/s/.*//' %s > %t.mlir && not gpu-opt run %t.mlir --device=sim:$chip 2>&1 | FileCheck %s && "
    f"sed '/ breaks$/s/.*//' %s | gpu-opt run --device=sim:$chip | {check} --check-prefix=MENDED"
)
config.substitutions.insert(0, ("%check-fault-on-nvidia", for_each("sm_80", fault)))
config.substitutions.insert(1, ("%check-fault", for_each(SIMULATED, fault)))
config.substitutions.insert(0, ("%check-mend", f"'{root}/lit/mends/Inputs/check' %s"))
config.substitutions += [
    ("%runner-utils", link),
    ("%llvm-include", str(libraries.parent / "include")),
    ("%llvm-libraries", str(libraries)),
    ("%runtime", str(gpu_opt.parent / "libgpu_opt_mgpu.so")),
    # Unstable features on the stable compiler, and where the source of `core` is.
    ("%unstable", 'env RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT="$RUST_SOURCE"'),
    ("%build", str(gpu_opt.parent)),
    # Builds `driver.so`, a stand-in for a vendor's driver that writes its calls to `calls`. Add -DCUDA or -DHIP.
    (
        "%stand-in",
        f"""clang -shared -fPIC -w '{root}/runtime/tests/stand_in.cpp' -I"$CUDA_HEADERS" -I"$HIP_HEADERS" """
        """-DLOG='"calls"' -o driver.so""",
    ),
    ("%no-gpu", "env GPU_OPT_CUDA_DRIVER=/nowhere GPU_OPT_HIP_DRIVER=/nowhere"),
]
if "gpu" in lit_config.params:
    config.available_features.add("gpu")
