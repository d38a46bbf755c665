"""The benchmark: python tests/benchmarks/run.py [SECTION...] [--repeats N]

Each command of ours is timed as a whole process, in turns with its baseline, and the medians are compared.
It needs a POSIX system and 4 GB in the temporary folder, and deletes what it writes.
"""

import argparse
import compileall
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent.resolve()
PYTHON = shlex.quote(sys.executable)
ALCHEMY = f"{PYTHON} -m alchemy_core"
PUBLISHED = "F1 F2 F1F1 F1F2 F2F1 F2F2 F1F1F1 F2F2F2"
FOUR, FIVE = 26**4, 26**5
DISCARDED = "--output - > /dev/null"
PLUGIN = """
from alchemy_core import hookimpl, primitive

@primitive
def drop_repeats(element, alphabet):
    return list(dict.fromkeys(element))

@primitive(vectorized=True)
def outside(batch, alphabet):
    return batch[:, ::-1]

@hookimpl
def alchemy_primitives():
    return [drop_repeats, outside]
"""


def timed(command):
    """Seconds, and the peak megabytes of the largest process."""
    began = time.perf_counter()
    process = subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def printed(script, arguments):
    command = [sys.executable, HERE / script, *arguments.split()]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def medians(*measures):
    rounds = [[measure() for measure in measures] for _ in range(options.repeats)]
    return [tuple(map(median, zip(*column, strict=True))) for column in zip(*rounds, strict=True)]


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def against_loop(title, command, records, loop, target):
    (seconds, peak), (rate,) = medians(lambda: timed(command), lambda: (printed("baselines.py", loop),))
    ours = f"{seconds:.2f} s, {records / seconds:,.0f}/s, {peak:.0f} MB"
    row(
        title,
        ours,
        f"{rate:,.0f}/s",
        f"{records / seconds / rate:.1f} times the rate",
        f"at least {target}" if target else "",
    )


def against_command(title, command, baseline, target, before=lambda: None):
    ours, theirs = medians(*(lambda own=own: before() or timed(own) for own in (command, baseline)))
    shown = [f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in (ours, theirs)]
    row(title, *shown, f"{ours[0] / theirs[0]:.2f} of the time, {ours[1] / theirs[1]:.2f} of the memory", target)


def generating(title, settings, records, target):
    against_loop(
        title,
        f"{ALCHEMY} run F1F2 --set elements.length=5 {settings} {DISCARDED}",
        records,
        f"dumps_loop {FOUR}",
        target,
    )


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


def validation():
    timed(f"{ALCHEMY} generate --rules F1 F1 F1 --output F1F1F1.jsonl && rm .F1F1F1.jsonl.manifest")
    against_loop("validating F1F1F1", f"{ALCHEMY} validate F1F1F1.jsonl", FOUR, "schema_loop 60000 F1F1F1.jsonl", 15)
    for length in (4, 5):
        timed(f"{ALCHEMY} run F1F2 --set elements.length={length} --output {length}.jsonl")
    against_command(
        "validating at length 5, against length 4",
        *(f"{ALCHEMY} validate {n}.jsonl" for n in (5, 4)),
        "memory the same",
    )
    Path("5.jsonl").unlink()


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
    timed(f"{ALCHEMY} run F1F2")
    noise = f"{ALCHEMY} noise --inputs data/F1F2.jsonl --output noisy.jsonl --mode hybrid --p 0.1"
    against_loop("`noise` on F1F2", noise, FOUR, f"noise_loop {FOUR} data/F1F2.jsonl", 5)
    for name in ("transformations", "depth"):
        ((seconds, peak),) = medians(lambda name=name: timed(f"{ALCHEMY} audit shifts/{name}"))
        row(f"auditing shifts/{name}", f"{seconds:.2f} s, {peak:.0f} MB", "", "", "seconds")


def scoring():
    timed(f"{ALCHEMY} run F1F1 F1F2")
    with (
        Path("data/F1F1.jsonl").open() as gold,
        Path("data/F1F2.jsonl").open() as replay,
        Path("p.jsonl").open("w") as out,
    ):
        for right, wrong in zip(map(json.loads, gold), map(json.loads, replay), strict=True):
            out.write(
                json.dumps({"prompt": right["input"], "predict": wrong["output"], "label": right["output"]}) + "\n"
            )
    against_loop(
        "scoring 456,976 wrong predictions",
        f"{ALCHEMY} score p.jsonl",
        FOUR,
        "score_loop 30000 p.jsonl",
        "15, aiming at 30",
    )
    timed(f"cat {'p.jsonl ' * 10} > ten.jsonl")
    against_command(
        "scoring ten times the rows, against once",
        *(f"{ALCHEMY} score {n}.jsonl" for n in ("ten", "p")),
        "memory the same",
    )
    Path("ten.jsonl").unlink()


def lab():
    ours, theirs = medians(*(lambda name=name: printed("lab_rates.py", name) for name in ("ours", "original")))
    for title, rate, baseline in zip(("training", "prediction"), ours, theirs, strict=True):
        row(title, f"{rate:,.0f}/s", f"{baseline:,.0f}/s", f"{rate / baseline:.1f} times the rate", "at least 2")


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


if __name__ == "__main__":
    sections = {own.__name__: own for own in (engine, validation, plugins, shifts, scoring, lab, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; default: all")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for package in ("alchemy_core", "plugins"):  # as an install does
        compileall.compile_dir(HERE.parent.parent / package, quiet=1)
    row("Work", "Alchemy", "Baseline", "Ratio", "Target")
    row(*["---"] * 5)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for section in options.sections or sections:
            sections[section]()
