"""Scoring predictions, and asking an endpoint for them."""

import json
import random
import runpy
import time
from pathlib import Path

from measure import ALCHEMY, FOUR, HERE, against_command, against_loop, row, timed, with_earlier

TASKS = {"expressions": "operators: 3-5", "variables": "steps: 2-4, distractors: 2", "paths": "arms: 2-3"}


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
        "scoring 456,976 wrong predictions", f"{ALCHEMY} score p.jsonl", FOUR, "score_loop 30000 p.jsonl", "25"
    )
    against_command(
        "scoring with a plugin's metric, against without",
        f"{ALCHEMY} score p.jsonl --metric atoms_right",
        f"{ALCHEMY} score p.jsonl",
        "",
    )
    timed(f"cat {'p.jsonl ' * 10} > ten.jsonl")
    against_command(
        "scoring ten times the rows, against once",
        *(f"{ALCHEMY} score {n}.jsonl" for n in ("ten", "p")),
        "memory the same",
    )
    Path("ten.jsonl").unlink()


def task_scoring():
    """Half of the outputs have one word changed, as those of a model that has half learned the task."""
    count = 50_000
    for name, sizes in TASKS.items():
        Path("task.yaml").write_text(f"task: {{name: {name}, {sizes}}}\nsize: {count}\n")
        timed(f"{ALCHEMY} run task.yaml --output task.jsonl")
        with Path("task.jsonl").open() as gold, Path("answers.jsonl").open("w") as out:
            for number, record in enumerate(map(json.loads, gold)):
                predicted = with_a_slip(record["output"], random.Random(number))
                out.write(
                    json.dumps({"prompt": record["input"], "predict": predicted, "label": record["output"]}) + "\n"
                )
        (seconds, peak), earlier = with_earlier(lambda: timed(f"{ALCHEMY} score answers.jsonl --spec task.yaml"))
        ours = f"{seconds:.2f} s, {count / seconds:,.0f}/s, {peak:.0f} MB"
        row(f"scoring {count:,} outputs of {name}", ours, "", "", "", earlier=earlier)


def with_a_slip(output, rng):
    words = output.split()
    if rng.random() < 0.5:
        places = [place for place, word in enumerate(words) if word.isalnum()]
        words[rng.choice(places)] = words[rng.choice(places)]
    return " ".join(words)


def long_outputs():
    timed(f"{ALCHEMY} run F1F2 --set size=10000 --output some.jsonl")
    records = [json.loads(line) for line in Path("some.jsonl").read_text().splitlines()]
    for size in (20_000, 5_000):
        with Path(f"{size}.jsonl").open("w") as out:
            for number, record in enumerate(records):
                step = f"Step {number}: shifting **{record['element']}** gives {record['answer']}, so we go on.\n"
                text = step * (size // len(step)) + f"**Answer:** {record['answer'].replace(' ', '')}"
                out.write(json.dumps({"prompt": record["input"], "predict": text, "label": record["output"]}) + "\n")
    against_command(
        "scoring 10,000 outputs of 20 kB, against 5 kB",
        *(f"{ALCHEMY} score {size}.jsonl" for size in (20_000, 5_000)),
        "at most 4 of the time, under 400 MB",
    )
    for size in (20_000, 5_000):
        Path(f"{size}.jsonl").unlink()


def endpoint():
    requests, at_once, seconds_each = 6400, 32, 0.1
    mock = runpy.run_path(str(HERE.parent / "mock_server.py"))

    def ask():
        Path(".asked.jsonl.replies").unlink(missing_ok=True)
        options = f"--chat --limit {requests} --concurrency {at_once} --endpoint {server.url} --output asked.jsonl"
        return timed(f"OPENAI_API_KEY=none {ALCHEMY} predict m F1F2 {options}")

    with mock["MockServer"](lambda body, number: time.sleep(seconds_each) or mock["completion"]()) as server:
        (seconds, peak), earlier = with_earlier(ask)
    ideal = at_once / seconds_each
    row(
        f"{requests:,} replies of 100 ms, {at_once} at a time",
        f"{seconds:.2f} s, {requests / seconds:,.0f}/s, {peak:.0f} MB",
        f"{ideal:,.0f}/s",
        f"{requests / seconds / ideal:.0%} of the ideal rate",
        "at least 80%",
        earlier=earlier,
    )


SECTIONS = [scoring, task_scoring, long_outputs, endpoint]
