"""has_keys.py OLD NEW: fails unless the JSON file NEW has every key that OLD has, in the same place."""

import json
import sys
from pathlib import Path


def keys(value, path=""):
    if isinstance(value, dict):
        for name, member in value.items():
            yield f"{path}.{name}"
            yield from keys(member, f"{path}.{name}")
    elif isinstance(value, list):
        for member in value:
            yield from keys(member, f"{path}[]")


old, new = (set(keys(json.loads(Path(name).read_text()))) for name in sys.argv[1:])
assert old and old <= new, old - new
