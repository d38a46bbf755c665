"""The benchmark: python tests/benchmarks/run.py [SECTION...] [--repeats N] [--against COMMIT]

Each command of ours is timed as a whole process, in turns with its baseline, and the medians are compared.
It needs a POSIX system and 4 GB in the temporary folder, and deletes what it writes.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from measure import HERE, options, row


def install(commit, folder):
    """Unpack a commit's wheel, so that it has its own entry points and shipped specs. Returns where."""
    archive, source, site = folder / "commit.tar", folder / "source", folder / "site"
    source.mkdir(parents=True)
    if subprocess.run(["git", "archive", "--output", archive, commit], cwd=HERE.parent.parent).returncode:
        sys.exit(f"cannot read the commit {commit}")
    subprocess.run(["tar", "-xf", archive, "-C", source], check=True)
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(build, cwd=source, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    shutil.unpack_archive(next(source.glob("dist/*.whl")), site, "zip")
    compileall.compile_dir(site, quiet=1)
    return site


if __name__ == "__main__":
    modules = [import_module(path.stem) for path in sorted(HERE.glob("bench_*.py"))]
    sections = {section.__name__: section for module in modules for section in module.SECTIONS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; default: all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--against", metavar="COMMIT", help="also time each command at this commit, in turns")
    parser.add_argument("--baseline-minutes", type=float, default=10, help="when `learning` stops its baseline")
    parser.parse_args(namespace=options)
    for package in ("alchemy_core", "plugins"):  # as an install does
        compileall.compile_dir(HERE.parent.parent / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        options.earlier = options.against and install(options.against, Path(folder, "earlier"))
        row("Work", "Alchemy", "Baseline", "Ratio", "Target", earlier=f"Against {options.against}")
        row(*["---"] * 5, earlier="---")
        os.chdir(folder)
        for section in options.sections or sections:
            sections[section]()
