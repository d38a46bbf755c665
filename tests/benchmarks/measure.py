"""Timing commands in turns with their baselines, and printing a row for each."""

import argparse
import json
import math
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from unittest import mock

HERE = Path(__file__).parent.resolve()
PYTHON = shlex.quote(sys.executable)
ALCHEMY = f"{PYTHON} -m alchemy_core"
FOUR, FIVE = 26**4, 26**5
DISCARDED = "--output - > /dev/null"
options = argparse.Namespace(repeats=3, earlier=None)

TIMER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1], shell=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def timed(command):
    """Seconds, and the peak megabytes of the largest process.

    A process inherits its parent's peak, so a small one starts the command.
    """
    done = subprocess.run([sys.executable, "-S", "-c", TIMER, command], stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"failed: {command}")
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def in_turns(*works, turns):
    """The median time of each piece of work, which is repeated for at least 50 ms in a turn."""

    def turn(work):
        began, count = time.perf_counter(), 0
        while time.perf_counter() - began < 0.05:
            work()
            count += 1
        return (time.perf_counter() - began) / count

    for work in works:
        work()
    return [median(column) for column in zip(*([turn(work) for work in works] for _ in range(turns)), strict=True)]


def printed(script, arguments):
    command = [sys.executable, HERE / script, *arguments.split()]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def medians(*measures):
    rounds = [[measure() for measure in measures] for _ in range(options.repeats)]
    return [tuple(map(median, zip(*column, strict=True))) for column in zip(*rounds, strict=True)]


def with_earlier(ours, *baselines):
    """The medians, and a cell that compares our command with the same at the commit of `--against`."""
    if not options.earlier:
        return *medians(ours, *baselines), ""

    def earlier():
        with mock.patch.dict(os.environ, PYTHONPATH=str(options.earlier)):
            try:
                return ours()
            except SystemExit:  # it may lack the command or the key
                return math.nan, math.nan

    now, (seconds, peak), *others = medians(ours, earlier, *baselines)
    cell = f"{now[0] / seconds:.2f} of its {seconds:.2f} s, {now[1] / peak:.2f} of its {peak:.0f} MB"
    return now, *others, "it fails there" if math.isnan(seconds) else cell


def row(*cells, earlier=""):
    print("| " + " | ".join([*cells, earlier] if options.earlier else cells) + " |", flush=True)


def against_loop(title, command, records, loop, target):
    (seconds, peak), (rate,), earlier = with_earlier(lambda: timed(command), lambda: (printed("baselines.py", loop),))
    ours = f"{seconds:.2f} s, {records / seconds:,.0f}/s, {peak:.0f} MB"
    ratio = f"{records / seconds / rate:.1f} times the rate"
    row(title, ours, f"{rate:,.0f}/s", ratio, f"at least {target}" if target else "", earlier=earlier)


def against_command(title, command, baseline, target, before=lambda: None):
    ours, theirs, earlier = with_earlier(*(lambda line=line: before() or timed(line) for line in (command, baseline)))
    shown = [f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in (ours, theirs)]
    ratios = f"{ours[0] / theirs[0]:.2f} of the time, {ours[1] / theirs[1]:.2f} of the memory"
    row(title, *shown, ratios, target, earlier=earlier)


def generating(title, settings, records, target):
    against_loop(
        title,
        f"{ALCHEMY} run F1F2 --set elements.length=5 {settings} {DISCARDED}",
        records,
        f"dumps_loop {FOUR}",
        target,
    )
