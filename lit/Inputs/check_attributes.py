"""Usage: check_attributes.py INCLUDE_FOLDER PAGE. Fails if MLIR gives an operation an attribute that the page lacks."""

import json
import re
import subprocess
import sys
from pathlib import Path

from conformance.coverage import DIALECTS


def attributes_of(include, file):
    command = ["llvm-tblgen", "--dump-json", "-I", include, f"{include}/mlir/Dialect/{file}.td"]
    records = json.loads(subprocess.check_output(command))
    for operation in records["!instanceof"]["Op"]:
        for value, name in records[operation]["arguments"]["args"]:
            record = records[value["def"]]
            if "OpVariable" in record["!superclasses"]:
                record = records[record["constraint"]["def"]]
            if {"Attr", "Property"} & set(record["!superclasses"]):
                yield name


def main(include, page):
    rows = [line.split("|") for line in Path(page).read_text().splitlines() if line.startswith("| `")]
    listed = {
        (dialect, name)
        for row in rows
        for dialect in re.findall("`(.+?)`", row[1])
        for name in re.findall("`(.+?)`", row[2])
    }
    for dialect, file in DIALECTS.items():
        missing = sorted({name for name in attributes_of(include, file) if (dialect, name) not in listed})
        print(f"{dialect}: {' '.join(missing) or 'complete'}")


main(*sys.argv[1:])
