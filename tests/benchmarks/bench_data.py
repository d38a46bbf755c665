"""Writing datasets."""

import os
import shutil
import string
from itertools import islice, product
from pathlib import Path

from measure import ALCHEMY, DISCARDED, FIVE, FOUR, PYTHON, against_command, against_loop, generating, row, timed

PUBLISHED = "F1 F2 F1F1 F1F2 F2F1 F2F2 F1F1F1 F2F2F2"
PLUGIN = """
from alchemy_core import primitive

@primitive
def drop_repeats(element, alphabet):
    return list(dict.fromkeys(element))

@primitive(vectorized=True)
def outside(batch, alphabet):
    return batch[:, ::-1]
"""


def engine():
    generating("F1F2 at length 5", "", FIVE, 40)
    generating("the same, one worker", "--workers 1", FIVE, None)

    def clear():
        shutil.rmtree("out", ignore_errors=True)
        os.sync()

    timed(f"{ALCHEMY} run {PUBLISHED}")
    writing = f"{ALCHEMY} run {PUBLISHED} --output out"
    against_command(
        "the eight files, against `cp` and `sync`", writing, "cp -r data out && sync", "time at most 2", clear
    )
    clear()
    against_command(
        "generating at length 5, against length 4",
        *(f"{ALCHEMY} run F1F2 --set elements.length={length} {DISCARDED}" for length in (5, 4)),
        "memory the same",
    )


def plugins():
    Path("mine.py").write_text(PLUGIN)
    command = f"{ALCHEMY} run F1F2 --set elements.length=5 {DISCARDED} --plugin mine.py --set transformations.F2"
    against_command(
        "an outside vectorized primitive, against a built-in",
        *(f"{command}='{{primitive: {name}}}'" for name in ("outside", "reverse")),
        "time the same",
    )
    generating(
        "a plain-Python primitive", "--plugin mine.py --set transformations.F1='{primitive: drop_repeats}'", FIVE, 3
    )


def inputs():
    brackets = "--set elements='{alphabet: ( ), source: {name: brackets, pairs: 4-12}}'"
    drawn = [f"{ALCHEMY} run F1F2 {brackets} --set size={size} {DISCARDED} 2> /dev/null" for size in (3 * 10**6, 10**6)]
    against_loop("a plain-Python source (100,000/s or more)", drawn[1], 10**6, f"dumps_loop {FOUR}", None)
    against_command("3 million of its records, against 1 million", *drawn, "time about 3, memory the same")
    words = ("".join(word) for length in (4, 5) for word in product(string.ascii_uppercase, repeat=length))
    Path("words.txt").write_text("\n".join(islice(words, 10**6)))
    listed = f"{ALCHEMY} run F1F2 --set elements='{{file: words.txt}}' {DISCARDED}"
    against_loop("a file of a million elements", listed, 10**6, f"dumps_loop {FOUR}", 1)


def tasks():
    def drawn(name, size, settings="--workers 1"):
        whole = "--split test --set splits.test.task.part=[0,1]"
        return f"{ALCHEMY} run tasks/{name} {whole} --set size={size} {settings} {DISCARDED}"

    for name in ("expressions", "trees", "variables", "paths"):
        title = f"`{name}`, one worker (20,000/s or more)"
        against_loop(title, drawn(name, 200_000), 200_000, f"dumps_loop {FOUR}", None)
    two, one = (drawn("variables", 200_000, f"--workers {workers}") for workers in (2, 1))
    against_command("`variables`, two workers against one", two, one, "time about a half")
    against_command("a million of its records, against 200,000", drawn("variables", 10**6, ""), two, "memory the same")
    for name, key in (("variables", "steps"), ("paths", "length")):
        long, short = (drawn(name, 2000, f"--workers 1 --set splits.test.task.{key}={n}") for n in (1000, 100))
        against_command(f"`{name}` with 1,000 steps, against 100", long, short, "time at most 10")


def shifts():
    size = 10_000_000
    mix = "--set mix='[{weight: 9, chains: {depth: 2}}, {weight: 1, chains: {depth: 3}}]'"
    for title, settings in (("sampled", ""), ("mixed, 36 chains", mix), ("sampled and noisy", "--set noise.p=0.1")):
        generating(f"{title}, 10 million", f"--set size={size} {settings}", size, 10)
    against_command(
        "10 million noisy records, against 1 million",
        *(
            f"{ALCHEMY} run F1F2 --set elements.length=6 --set noise.p=0.1 --set size={n} {DISCARDED}"
            for n in (10**7, 10**6)
        ),
        "time about 10, memory the same",
    )


def sampled(settings, size):
    return f"{ALCHEMY} run F1F2 --set elements.length=5 --set size={size} {settings} {DISCARDED}"


def problems():
    def deep(depth):
        return f"--set template=bare --set chains.depth={depth}"

    tables = "--set transformations.F1='{primitive: substitute}' --set definitions.F1.show=table"
    for title, settings, size, loop in (
        ("depth 100, `bare`", deep(100), 400_000, "deep_loop 10000"),
        ("arguments", "--set chain=[F1,F1] --set arguments.F1.n=1-9", 10**7, "arguments_loop 200000"),
        ("tables in the prompt", tables, 3_000_000, "tables_loop 60000"),
    ):
        against_loop(title, sampled(settings, size), size, loop, 10)
    for depth, size in ((100, 400_000), (1000, 40_000)):
        commands = (sampled(deep(steps), size) for steps in (depth, depth // 10))
        against_command(f"depth {depth:,}, against {depth // 10}", *commands, "time about 10")


def narration():
    slips = "--set chain=[F1,F2,F3,F1] --set edits='{mode: slip, p: 0.2}'"
    against_loop("slips at depth 4", sampled(slips, 5_000_000), 5_000_000, "edits_loop 100000", 8)
    against_loop("`prose`", sampled("--set notation=prose", 5_000_000), 5_000_000, "prose_loop 100000", 8)


def preview():
    imports = f'{PYTHON} -c "import numpy, yaml, jsonschema, typer"'
    against_command("`preview F1F2`, against its imports", f"{ALCHEMY} preview F1F2", imports, "time at most 1.5")


def scale():
    timed(f"{ALCHEMY} run F1F2")
    convert = (
        "import pyarrow.json as j, pyarrow.parquet as p; p.write_table(j.read_json('data/F1F2.jsonl'), 'b.parquet')"
    )
    ours = f"{ALCHEMY} run F1F2 --output a.parquet"
    against_command("F1F2 as Parquet, against pyarrow from JSONL", ours, f'{PYTHON} -c "{convert}"', "time at most 1")
    for length in (4, 6):
        seconds, peak = timed(f"{ALCHEMY} run F1F2 --set elements.length={length} {DISCARDED}")
        row(
            f"all of length {length}, once",
            f"{seconds:.2f} s, {26**length / seconds:,.0f}/s, {peak:.0f} MB",
            "",
            "",
            "",
        )


SECTIONS = [engine, plugins, inputs, tasks, shifts, problems, narration, preview, scale]
