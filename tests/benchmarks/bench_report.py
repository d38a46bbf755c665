"""Making a report's page, and opening it in Chromium."""

import json
import random
import shutil
import time
from pathlib import Path

from bench_scoring import with_a_slip
from measure import ALCHEMY, against_command, medians, row, timed

OUTPUTS = 100_000
SPECS = {"chains": "chains: {depth: 1-6, of: [F1, F2, F3]}", "variables": "task: {name: variables, distractors: 2}"}


def report():
    """All problems differ, which is the hardest case for the page's size. Half of the outputs have a word changed."""
    for name, spec in SPECS.items():
        Path("spec.yaml").write_text(f"{spec}\nsize: {OUTPUTS}\n")
        timed(f"{ALCHEMY} run spec.yaml --output gold.jsonl")
        with Path("gold.jsonl").open() as gold, Path("p.jsonl").open("w") as out:
            for number, record in enumerate(map(json.loads, gold)):
                predicted = with_a_slip(record["output"], random.Random(number))
                print(
                    json.dumps({"prompt": record["input"], "predict": predicted, "label": record["output"]}), file=out
                )

        score = f"{ALCHEMY} score p.jsonl --spec spec.yaml"
        against_command(
            f"a page of {OUTPUTS:,} outputs of {name}, against scoring", f"{score} --report r.html", score, ""
        )
        ((seconds,), (empty,)) = medians(lambda: opening("r.html"), lambda: opening(None))
        size = Path("r.html").stat().st_size / 1e6
        ratio = f"{seconds / empty:.0f} of the time"
        row(
            "opening it, against an empty page",
            f"{seconds:.2f} s, {size:.1f} MB",
            f"{empty:.2f} s",
            ratio,
            "3 s, 20 MB",
        )


def opening(path):
    """Seconds from asking for a page until its first outputs are drawn, in a browser that has just started."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        program = shutil.which("chromium")
        page = driver.chromium.launch(executable_path=program, args=["--disable-background-networking"]).new_page()
        began = time.perf_counter()
        page.goto(f"{Path(path).resolve().as_uri()}#outputs?" if path else "data:text/html,<article>a</article>")
        page.wait_for_selector("article")
        return (time.perf_counter() - began,)


SECTIONS = [report]
