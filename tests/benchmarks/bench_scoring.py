"""Scoring predictions."""

import json
from pathlib import Path

from measure import ALCHEMY, FOUR, against_command, against_loop, timed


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


SECTIONS = [scoring]
