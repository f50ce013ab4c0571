"""Print the most vector registers that a kernel of an object has, by its vendor's tool: registers.py OBJECT."""

import re
import subprocess
import sys

notes = subprocess.run(["llvm-readelf", "--notes", sys.argv[1]], capture_output=True, text=True).stdout
counts = re.findall(r"\.vgpr_count: +(\d+)", notes)
if not counts:
    counts = re.findall(r"REG:(\d+)", subprocess.check_output(["cuobjdump", "-res-usage", sys.argv[1]], text=True))
print(max(map(int, counts)))
