"""The examples run as they are written."""

import re
import subprocess
import sys

import pytest
from programs import ROOT, run_script


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/tensors.md"])
def test_a_pages_python_runs(page):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    # `scripts/test-frameworks` runs the rest.
    blocks = [block for block in blocks if not re.search(r"\b(torch|jax)\b", block)]
    assert blocks
    run_script("\n".join(blocks), cwd=ROOT)


@pytest.mark.parametrize("chip", ["gfx942", "sm_80"])
def test_the_tuner_prefers_a_tile_that_reuses_what_it_loads(chip):
    command = [sys.executable, ROOT / "examples/autotune_gemm.py", f"--device=sim:{chip}", "--size=64", "--quick"]
    report = subprocess.check_output(command, text=True)
    assert report.splitlines()[-1].startswith("best: 64 x 64")
    # They all spill if the sums are moved past the barriers, away from their loads.
    assert "spills" not in report
