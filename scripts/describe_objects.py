"""Describe the objects in printed `gpu.binary` IR, using only LLVM's and NVIDIA's tools.

Reads the IR on standard input. Prints each object's description and then the IR without the payloads, and fails if
an object is unsound or holds no kernel. `--save PREFIX` also writes the objects as PREFIX0, PREFIX1 and so on.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

PAYLOAD = re.compile(rb'((?:offload|assembly|bin) = |, )"((?:\\7FELF|P\\EDU\\BA|BC\\C0\\DE|//|\\09\.)[^"]*)">')
SUPPLIED_BY_CUDA = {"vprintf", "__assertfail", "malloc", "free"}
AMD_MACHINE = 224


@dataclass
class Description:
    text: str
    kernels: int


def payloads(ir: bytes) -> list[bytes]:
    def decode(escape: re.Match[bytes]) -> bytes:
        return b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)])

    return [re.sub(rb"\\(\\|[0-9A-F]{2})", decode, found[2]) for found in PAYLOAD.finditer(ir)]


def describe(payload: bytes) -> Description:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(payload)

        def run(*command: str) -> str:
            return subprocess.run([*command, file.name], check=True, stdout=subprocess.PIPE).stdout.decode()

        if payload.startswith(b"BC"):
            text = run("llvm-dis", "-o", "-")
            return Description(text, len(re.findall(r"^define .*_kernel ", text, re.M)))
        if payload.startswith(b"\x7fELF") and payload[18] == AMD_MACHINE:
            text = run("llvm-readelf", "--file-header", "--notes", "--symbols", "--wide")
            kernels = text.count(".symbol:")
            if re.search(r" UND +\S", text) or len(re.findall(r"(GLOBAL|WEAK) .*\.kd$", text, re.M)) != 2 * kernels:
                raise ValueError(f"a symbol is undefined, or a descriptor is not in both symbol tables:\n{text}")
            return Description(text + run("llvm-objdump", "--disassemble"), kernels)
        if payload.startswith((b"\x7fELF", b"P\xedU\xba")):
            text = run("cuobjdump", "--dump-resource-usage", "--dump-ptx")
            return Description(text, text.count("\n Function "))
    text = payload.decode()
    if undefined := set(re.findall(r"\.extern \.func\s+(?:\(.*?\)\s*)?(\w+)", text)) - SUPPLIED_BY_CUDA:
        raise ValueError(f"the PTX leaves {undefined} undefined")
    return Description(text, text.count(".entry ") + text.count(".amdhsa_kernel "))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--allow-empty", action="store_true", help="accept objects without kernels")
    parser.add_argument("--save", metavar="PREFIX")
    options = parser.parse_args()
    ir = sys.stdin.buffer.read()
    objects = payloads(ir)
    if not objects:
        sys.exit("the input holds no object")
    for number, payload in enumerate(objects):
        if options.save:
            Path(f"{options.save}{number}").write_bytes(payload)
        description = describe(payload)
        if description.kernels == 0 and not options.allow_empty:
            sys.exit(f"object {number} holds no kernel")
        print(description.text)
    print(PAYLOAD.sub(rb'\1"...">', ir).decode())


if __name__ == "__main__":
    main()
