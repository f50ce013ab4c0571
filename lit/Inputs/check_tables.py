"""Hold a report against what other tools read from the objects: check_tables.py REPORT.json FOLDER."""

import ctypes
import json
import os
import re
import subprocess
import sys
from pathlib import Path

AMD_KEYS = """sgpr_count vgpr_count agpr_count sgpr_spill_count vgpr_spill_count wavefront_size kernarg_segment_size
    kernarg_segment_align group_segment_fixed_size private_segment_fixed_size max_flat_workgroup_size""".split()


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True)


def expect(actual, expected, what):
    if actual != expected:
        sys.exit(f"{what}: the report has {actual}, and the other tool {expected}")


def check_with_readelf(entry, path):
    text = run("llvm-readelf", "--file-header", "--notes", path).stdout
    expect(entry["code_object_version"], int(re.search(r"ABI Version: +(\d)", text)[1]) + 2, "version")
    expect(entry["target"], re.search(r"amdhsa\.target: +'?amdgcn-amd-amdhsa--([^'\s]+)", text)[1], "target")
    expect(1, text.count("NT_AMDGPU_METADATA"), "notes")
    blocks = {
        re.search(r"^    \.name: +(\S+)", it, re.M)[1]: "    " + it
        for it in re.split(r"^  - (?=\.)", text, flags=re.M)[1:]
    }
    expect([kernel["name"] for kernel in entry["kernels"]], sorted(blocks), "kernels")
    for kernel in entry["kernels"]:
        block = blocks[kernel["name"]]
        fields = dict(re.findall(r"^    \.(\w+): +(\d+)$", block, re.M))
        for key in AMD_KEYS:
            expect(kernel.get(key), int(fields[key]) if key in fields else None, key)
        args = re.findall(r"\.offset: +(\d+)\s+\.size: +(\d+)\s+\.value_kind: +(\w+)", block)
        expect([(str(arg["offset"]), str(arg["size"]), arg["kind"]) for arg in kernel["args"]], args, "args")


class Comgr:
    """AMD's code object manager, through which ROCm's runtime reads the metadata."""

    EXECUTABLE = 8

    def __init__(self, path):
        self.library = ctypes.CDLL(os.environ["AMD_COMGR"])
        contents = path.read_bytes()
        self.data = self.get("create_data", self.EXECUTABLE)
        self.call("set_data", self.data, ctypes.c_size_t(len(contents)), contents)

    def call(self, name, *arguments):
        expect(0, getattr(self.library, f"amd_comgr_{name}")(*arguments), f"the status of comgr's {name}")

    def get(self, name, *arguments):
        result = ctypes.c_uint64()
        self.call(name, *arguments, ctypes.byref(result))
        return result

    def string(self, name, handle):
        buffer = ctypes.create_string_buffer(4096)
        size = ctypes.c_size_t()
        self.call(name, handle, ctypes.byref(size), None)
        self.call(name, handle, ctypes.byref(size), buffer)
        return buffer.value.decode()

    def field(self, node, key):
        return self.string("get_metadata_string", self.get("metadata_lookup", node, key.encode()))


def check_with_comgr(entry, path):
    comgr = Comgr(path)
    expect(f"amdgcn-amd-amdhsa--{entry['target']}", comgr.string("get_data_isa_name", comgr.data), "ISA name")
    kernels = comgr.get("metadata_lookup", comgr.get("get_data_metadata", comgr.data), b"amdhsa.kernels")
    nodes = [
        comgr.get("index_list_metadata", kernels, n) for n in range(comgr.get("get_metadata_list_size", kernels).value)
    ]
    by_name = {comgr.field(node, ".name"): node for node in nodes}
    expect([kernel["name"] for kernel in entry["kernels"]], sorted(by_name), "kernels")
    for kernel in entry["kernels"]:
        comgr.get("symbol_lookup", comgr.data, f"{kernel['name']}.kd".encode())
        for key in filter(kernel.__contains__, AMD_KEYS):
            expect(str(kernel[key]), comgr.field(by_name[kernel["name"]], f".{key}"), key)


def check_with_cuobjdump(entry, path):
    usage = dict(re.findall(r"Function (\S+):\n(.*)", run("cuobjdump", "-res-usage", path).stdout))
    expect([kernel["name"] for kernel in entry["kernels"]], sorted(usage), "kernels")
    for kernel in entry["kernels"]:
        fields = {key: int(value) for key, value in re.findall(r"(\w+):(\d+)", usage[kernel["name"]])}
        expect(kernel["register_count"], fields["REG"], "registers")
        expect(kernel["stack_size"], fields["STACK"], "stack")
        expect(kernel["shared_memory_size"] + kernel.get("reserved_shared_memory_size", 0), fields["SHARED"], "shared")


for entry in json.loads(Path(sys.argv[1]).read_text())["objects"]:
    path = Path(sys.argv[2], f"{entry['module']}.{entry['target']}.{entry['format']}")
    for check in [check_with_readelf, check_with_comgr] if entry["format"] == "hsaco" else [check_with_cuobjdump]:
        check(entry, path)
    print(f"{entry['target']}: {len(entry['kernels'])} kernels agree")
