"""The benchmark: python tests/benchmarks/run.py [SECTION...] [--repeats N]

Each command of ours is timed as a whole process, in turns with its baseline, and the medians are compared.
It needs a POSIX system and 4 GB in the temporary folder, and deletes what it writes.
"""

import argparse
import compileall
import os
import tempfile
from importlib import import_module

from measure import HERE, options, row

if __name__ == "__main__":
    modules = [import_module(path.stem) for path in sorted(HERE.glob("bench_*.py"))]
    sections = {section.__name__: section for module in modules for section in module.SECTIONS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; default: all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.parse_args(namespace=options)
    for package in ("alchemy_core", "plugins"):  # as an install does
        compileall.compile_dir(HERE.parent.parent / package, quiet=1)
    row("Work", "Alchemy", "Baseline", "Ratio", "Target")
    row(*["---"] * 5)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for section in options.sections or sections:
            sections[section]()
