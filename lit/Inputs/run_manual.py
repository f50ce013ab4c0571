"""Run the commands of the README and the manual in the current folder, and check their links: run_manual.py ROOT."""

import re
import subprocess
import sys
from pathlib import Path

root, count = Path(sys.argv[1]), 0
# These build or test the project itself, so they are only checked to exist.
OUTER = re.compile(r"(\. |\w+=\S+ )*(scripts/|cargo |lit |tar |export )")


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in re.findall(r"^#+ (.*)", page.read_text(), re.M)
    }


for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
    text = page.read_text()
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", text, flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{page}: {path}#{anchor} is not there"
    for script in re.findall(r"scripts/[\w.-]*\w", text):
        assert (root / script).exists(), f"{page}: {script} is not there"
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", text, re.M | re.S):
        first, _, shown = block.removeprefix("$ ").partition("\n")
        for command in [first] if kind == "console" else block.splitlines():
            if not OUTER.match(command):
                done = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
                output = done.stdout.decode(errors="replace")
                assert done.returncode == 0 and (kind == "sh" or output == shown), f"{page}: {command}\n{output}"
                count += 1
print(f"{count} commands ran")
