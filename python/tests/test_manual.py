"""The examples run as they are written."""

import re
import subprocess
import sys

import pytest
from programs import ROOT, run_script

PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_python_runs(page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S)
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
