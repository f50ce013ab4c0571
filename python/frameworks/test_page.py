"""The manual's page for torch and JAX runs as it is written."""

import re

from programs import ROOT, run_script


def test_its_python_runs():
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.M | re.S)
    assert any("torch" in block for block in blocks)
    run_script("\n".join(blocks), cwd=ROOT)
