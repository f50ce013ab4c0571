"""Install conda-forge packages into a folder without conda: conda_install.py FOLDER [--no-deps] NAME=VERSION..."""

import argparse
import asyncio
import shutil
import tempfile
from pathlib import Path

import rattler


async def install(folder: Path, specs: list[str], with_dependencies: bool) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    named = {spec.partition("=")[0] for spec in specs}
    wanted = [record for record in records if with_dependencies or record.name.normalized in named]
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The folder appears only when complete, so an interrupted run can be repeated.
    with tempfile.TemporaryDirectory(prefix="staging.", dir=folder.parent) as staging:
        prefix = Path(staging, "prefix")
        await rattler.install(wanted, target_prefix=prefix, cache_dir=Path(staging, "cache"), show_progress=False)
        shutil.rmtree(folder, ignore_errors=True)
        prefix.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-deps", action="store_true")
    parser.add_argument("specs", nargs="+")
    options = parser.parse_args()
    asyncio.run(install(options.folder, options.specs, not options.no_deps))


if __name__ == "__main__":
    main()
