"""Without the lab's extra, each way into the lab says how to install it."""

import subprocess
import sys

SCRIPT = """
import sys

for name in ("torch", "transformers", "accelerate", "filelock", "numba", "safetensors"):
    sys.modules[name] = None

from alchemy_core import AlchemyError, lab
from alchemy_core.cli import main

for call in (lambda: lab.train("F1", output="m"), lambda: lab.experiment("F1")):
    try:
        call()
    except AlchemyError as error:
        print(error, file=sys.stderr)

for line in ("train F1 -o m", "experiment F1"):
    sys.argv = ["alchemy", *line.split()]
    try:
        main()
    except SystemExit as end:
        assert end.code == 2
"""


def test_the_functions_and_the_commands_give_one_line_each():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert ["pip install '.[lab]'" in line for line in done.stderr.splitlines()] == [True] * 4
