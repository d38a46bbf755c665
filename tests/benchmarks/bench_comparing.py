"""Comparing two prediction files."""

import json
import random
from pathlib import Path

from measure import ALCHEMY, against_command, timed

RECORDS = 200_000


def comparing():
    timed(f"{ALCHEMY} run F1F2 --set size={RECORDS} --output - > gold.jsonl")
    records = list(map(json.loads, Path("gold.jsonl").read_text().splitlines()))
    draw = random.Random(0)
    for name in "ab":
        draw.shuffle(records)
        with Path(f"{name}.jsonl").open("w") as file:
            for record in records:
                predicted = record["output"] if draw.random() < 0.7 else draw.choice(records)["output"]
                print(
                    json.dumps({"prompt": record["input"], "predict": predicted, "label": record["output"]}), file=file
                )
    against_command(
        f"comparing two shuffled files of {RECORDS:,} predictions, against scoring both",
        f"{ALCHEMY} compare a.jsonl b.jsonl",
        f"{ALCHEMY} score a.jsonl && {ALCHEMY} score b.jsonl",
        "",
    )


SECTIONS = [comparing]
