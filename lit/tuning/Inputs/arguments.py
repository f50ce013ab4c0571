"""Print the promises and the arguments of the kernels in the JSON report on standard input."""

import json
import sys

for kernel in (kernel for entry in json.load(sys.stdin)["objects"] for kernel in entry["kernels"]):
    print(*kernel["promises"])
    for argument in (it for it in kernel["args"] if not it["kind"].startswith("hidden_")):
        memref = argument["source"].pop("memref", {})
        print(argument["type"], *argument["source"].values(), *memref.values())
