"""Print a file with attributes on its first kernel: with_attributes.py FILE ATTRIBUTES."""

import sys
from pathlib import Path

print(Path(sys.argv[1]).read_text().replace(" kernel {", f" kernel attributes {{{sys.argv[2]}}} {{", 1))
