"""What one would write without Alchemy. Each prints the records/s of its loop alone, without start-up."""

import itertools
import json
import os
import random
import string
import sys
import time
from pathlib import Path


def dumps_loop(count):
    letters = string.ascii_uppercase
    rot = dict(zip(letters, letters[13:] + letters[:13], strict=True))
    with Path(os.devnull).open("w") as out:
        yield
        for atoms in itertools.islice(itertools.product(letters, repeat=5), int(count)):
            first = [rot[atom] for atom in atoms]
            element, reasoning, answer = " ".join(atoms), " ".join(first) + " [F2]", " ".join(first[1:] + first[:1])
            record = {
                "input": element + " [F1] [F2] <think>",
                "output": f"{reasoning} <answer> {answer}",
                "element": element,
                "transformation": "[F1] [F2]",
                "instruction": "<think>",
                "reasoning": reasoning,
                "answer": answer,
            }
            out.write(json.dumps(record) + "\n")


def schema_loop(count, path):
    from jsonschema import Draft202012Validator

    from alchemy_core.spec.schema import RECORD

    validator = Draft202012Validator(RECORD)
    with Path(path).open() as lines:
        yield
        for line in itertools.islice(lines, int(count)):
            validator.validate(json.loads(line))


def noise_loop(count, path):
    def damage(token):
        return random.choice((["<unk>", token], [], ["<unk>"])) if random.random() < 0.1 else [token]

    names = ("element", "transformation", "instruction")
    with Path(path).open() as lines, Path("baseline.jsonl").open("w") as out:
        yield
        for line in itertools.islice(lines, int(count)):
            record = json.loads(line)
            for name in names:
                record[name] = " ".join([own for token in record[name].split() for own in damage(token)])
            record["input"] = " ".join([record[name] for name in names if record[name]])
            out.write(json.dumps(record) + "\n")


def score_loop(count, path):
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
    from rapidfuzz.distance import Levenshtein

    smoothing = SmoothingFunction().method1
    with Path(path).open() as lines:
        yield
        for line in itertools.islice(lines, int(count)):
            row = json.loads(line)
            parts = [(text, *text.rpartition("<answer>")[::2]) for text in (row["predict"], row["label"])]
            for predicted, wanted in zip(*parts, strict=True):
                Levenshtein.normalized_distance(predicted, wanted)
                sentence_bleu([wanted.split()], predicted.split(), smoothing_function=smoothing)


if __name__ == "__main__":
    loop = globals()[sys.argv[1]](*sys.argv[2:])
    next(loop)
    began = time.perf_counter()
    next(loop, None)
    print(int(sys.argv[2]) / (time.perf_counter() - began))
