"""Hold the control variables that gpu-opt defines against ROCm's own oclc_*.bc files, for every chip."""

import os
import re
import subprocess
import sys
from pathlib import Path

BITCODE = Path(os.environ["ROCM_PATH"], "lib/amdgcn/bitcode")


def run(*command, text=""):
    return subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(parameters, files):
    listing = "".join(run("llvm-dis", BITCODE / f"oclc_{name}.bc", "-o", "-") for name in files)
    expected = re.findall(r"^@(__oclc_\w+) = .* constant (i\d+) (\d+)", listing, re.M)
    declarations = "".join(
        f"llvm.mlir.global external constant @{name}() {{addr_space = 4 : i32}} : {ty}\n" for name, ty, _ in expected
    )
    copies = "".join(
        f"%p{n} = llvm.mlir.addressof @{name} : !llvm.ptr<4>\n%v{n} = llvm.load %p{n} : !llvm.ptr<4> -> {ty}\n"
        f"llvm.store volatile %v{n}, %out : {ty}, !llvm.ptr\n"
        for n, (name, ty, _) in enumerate(expected)
    )
    kernel = f"llvm.func @k(%out: !llvm.ptr) attributes {{gpu.kernel}} {{\n{copies}llvm.return }}"
    ours = run(
        "gpu-opt", "--emit=llvm", text=f"gpu.module @m [#rocdl.target<{parameters}>] {{\n{declarations}{kernel} }}"
    )
    stored = re.findall(r"store volatile (i\d+) (\d+)", ours)
    if not expected or stored != [(ty, value) for _, ty, value in expected]:
        sys.exit(f"{parameters}: ROCm has {expected}, and gpu-opt {stored}")


chips = [
    chip
    for chip in run("gpu-opt", "--list-targets").split()
    if chip[0] == "g" and (BITCODE / f"oclc_isa_version_{chip[3:]}.bc").exists()
]
for chip in chips:
    wave64 = "off" if chip.startswith("gfx1") else "on"
    check(f'chip = "{chip}"', [f"isa_version_{chip[3:]}", f"wavefrontsize64_{wave64}", "abi_version_600"])
for abi in ("400", "500"):
    check(f'abi = "{abi}"', [f"abi_version_{abi}"])
for wave64 in ("flags = {wave64}", 'features = "+wavefrontsize64"'):
    check(f'chip = "gfx1100", {wave64}', ["wavefrontsize64_on"])
switches = {
    "daz": "daz_opt",
    "finite_only": "finite_only",
    "unsafe_math": "unsafe_math",
    "unsafe_sqrt": "correctly_rounded_sqrt",
}
for flag in ["", "fast", *switches]:
    is_on = {file: (flag in (name, "fast")) != (name == "unsafe_sqrt") for name, file in switches.items()}
    check(f"flags = {{{flag}}}", [f"{file}_{'on' if on else 'off'}" for file, on in is_on.items()])
print(f"{len(chips)} chips agree")
