"""Hold kernel tables against what other tools read from the objects.

check_tables.py REPORT.json FOLDER checks a compile's report, and check_tables.py OBJECT... checks `inspect`.
"""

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
        args = re.findall(r"\.offset: +(\d+).*?\.size: +(\d+).*?\.value_kind: +(\w+)", block, re.S)
        expect([(str(arg["offset"]), str(arg["size"]), arg["kind"]) for arg in kernel["args"]], args, "args")


class Comgr:
    """AMD's code object manager, through which ROCm's runtime reads the metadata."""

    EXECUTABLE = 8
    MAP, LIST = 2, 3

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

    def tree(self, node):
        """Everything under a node of the metadata. Comgr gives each scalar as a string."""
        kind = self.get("get_metadata_kind", node).value
        if kind == self.LIST:
            size = self.get("get_metadata_list_size", node).value
            return [self.tree(self.get("index_list_metadata", node, n)) for n in range(size)]
        if kind != self.MAP:
            return self.string("get_metadata_string", node)
        entries = {}

        @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_void_p)
        def visit(key, value, _):
            entries[self.tree(ctypes.c_uint64(key)).removeprefix(".")] = self.tree(ctypes.c_uint64(value))
            return 0

        self.call("iterate_map_metadata", node, visit, None)
        return entries


def as_comgr_gives(value):
    if isinstance(value, dict):
        return {key: as_comgr_gives(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_comgr_gives(item) for item in value]
    return value if isinstance(value, str) else str(int(value))


def check_with_comgr(entry, path):
    comgr = Comgr(path)
    expect(f"amdgcn-amd-amdhsa--{entry['target']}", comgr.string("get_data_isa_name", comgr.data), "ISA name")
    note = comgr.tree(comgr.get("get_data_metadata", comgr.data))
    theirs = sorted(note.pop("amdhsa.kernels"), key=lambda kernel: kernel["name"])
    expect(as_comgr_gives(entry["metadata"]), note, "the note")
    for arg in (arg for kernel in entry["kernels"] for arg in kernel["args"]):
        # These are not from the note.
        for key in ("type", "source", "unused"):
            arg.pop(key, None)
    for ours, kernel in zip(as_comgr_gives(entry["kernels"]), theirs, strict=True):
        comgr.get("symbol_lookup", comgr.data, f"{kernel['name']}.kd".encode())
        del ours["descriptor"], ours["occupancy"]
        # LLVM does not note the block size that an `llvm.func` declares.
        if "reqd_workgroup_size" not in kernel:
            ours.pop("reqd_workgroup_size", None)
        for arg in ours["args"]:
            arg["value_kind"] = arg.pop("kind")
        expect(ours, {"args": []} | kernel, "a kernel")


def check_with_objdump(entry, path):
    for kernel in entry["kernels"]:
        text = run("llvm-objdump", "-D", f"--disassemble-symbols={kernel['name']}.kd", path).stdout
        theirs = {key: int(value) for key, value in re.findall(r"\.amdhsa_(\w+) (\d+)$", text, re.M)}
        exceptions = [theirs.pop(key) for key in list(theirs) if key.startswith("exception_")]
        theirs["exception_mask"] = sum(bit << n for n, bit in enumerate(exceptions))
        if "system_sgpr_private_segment_wavefront_offset" in theirs:
            theirs["enable_private_segment"] = theirs.pop("system_sgpr_private_segment_wavefront_offset")
        # The disassembler also prints directives that the descriptor does not hold.
        unencoded = ("reserve_", "next_free_sgpr") if "wavefront_size32" in theirs else "reserve_"
        theirs = {key: value for key, value in theirs.items() if not key.startswith(unencoded)}
        expect(True, len(theirs) > 15, "a whole descriptor")
        expect({key: kernel["descriptor"].get(key) for key in theirs}, theirs, "the descriptor")
        symbols = dict(reversed(line.split()[::2]) for line in run("llvm-nm", "-U", path).stdout.splitlines())
        distance = int(symbols[kernel["name"]], 16) - int(symbols[f"{kernel['name']}.kd"], 16)
        expect(kernel["descriptor"].get("kernel_code_entry_byte_offset", distance), distance, "the entry")


def check_with_cuobjdump(entry, path):
    usage = dict(re.findall(r"Function (\S+):\n(.*)", run("cuobjdump", "-res-usage", path).stdout))
    expect([kernel["name"] for kernel in entry["kernels"]], sorted(usage), "kernels")
    dump = run("cuobjdump", "-elf", path).stdout
    for kernel in entry["kernels"]:
        fields = {key: int(value) for key, value in re.findall(r"(\w+):(\d+)", usage[kernel["name"]])}
        expect(kernel["register_count"], fields["REG"], "registers")
        expect(kernel["stack_size"], fields["STACK"], "stack")
        expect(kernel["shared_memory_size"] + kernel.get("reserved_shared_memory_size", 0), fields["SHARED"], "shared")
        info = re.search(rf"^\.nv\.info\.{kernel['name']}\n(.*?)^\.", dump, re.M | re.S)[1]
        args = re.findall(r"Ordinal *: (\w+)\s+Offset *: (\w+)\s+Size *: (\w+)", info)
        args = sorted(tuple(int(number, 16) for number in arg) for arg in args)
        expect([(n, arg["offset"], arg["size"]) for n, arg in enumerate(kernel["args"])], args, "args")
        for key, attribute in [("kernarg_segment_size", "CBANK_PARAM_SIZE"), ("barrier_count", "NUM_BARRIERS")]:
            found = re.search(rf"EIATTR_{attribute}\s+Format:\s+\w+\s+Value:\s+(\w+)", info)
            expect(kernel.get(key, 0), int(found[1], 16) if found else 0, key)


def check(entry, path):
    is_amd = entry["format"] == "hsaco"
    for judge in [check_with_readelf, check_with_comgr, check_with_objdump] if is_amd else [check_with_cuobjdump]:
        judge(entry, path)
    print(f"{entry['target']}: {len(entry['kernels'])} kernels agree")


if sys.argv[1].endswith(".json"):
    for entry in json.loads(Path(sys.argv[1]).read_text())["objects"]:
        check(entry, Path(sys.argv[2], f"{entry['module']}.{entry['target']}.{entry['format']}"))
else:
    for path in sys.argv[1:]:
        [entry] = json.loads(run("gpu-opt", "inspect", "--json", path).stdout)["objects"]
        check(entry, Path(path))
