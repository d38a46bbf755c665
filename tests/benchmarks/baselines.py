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


LETTERS = string.ascii_uppercase
ROT = dict(zip(LETTERS, LETTERS[13:] + LETTERS[:13], strict=True))
STEPS = {"[F1]": lambda e: [ROT[atom] for atom in e], "[F2]": lambda e: e[1:] + e[:1], "[F3]": lambda e: e[::-1]}


def records_loop(count, make):
    """`make` takes random atoms, and gives the chain, the reasoning, the answer and perhaps the input and output."""
    with Path(os.devnull).open("w") as out:
        yield
        for _ in range(int(count)):
            atoms = random.choices(LETTERS, k=5)
            element, (chain, reasoning, answer, *texts) = " ".join(atoms), make(atoms)
            prompt, output = texts or (f"{element} {chain} <think>", f"{reasoning} <answer> {answer}")
            record = {"input": prompt, "output": output, "element": element, "transformation": chain}
            record |= {"instruction": "<think>", "reasoning": reasoning, "answer": answer}
            out.write(json.dumps(record) + "\n")


def deep_loop(count):
    def make(atoms):
        chain, shown = random.choices(list(STEPS), k=100), []
        for name in chain:
            atoms = STEPS[name](atoms)
            shown.append(" ".join(atoms))
        return " ".join(chain), " <think> ".join(shown[:-1]), shown[-1]

    return records_loop(count, make)


def arguments_loop(count):
    tables = {n: dict(zip(LETTERS, LETTERS[n:] + LETTERS[:n], strict=True)) for n in range(1, 10)}

    def make(atoms):
        first, second = random.choices(range(1, 10), k=2)
        middle = [tables[first][atom] for atom in atoms]
        answer = " ".join([tables[second][atom] for atom in middle])
        return f"[F1] {first} [F1] {second}", f"{' '.join(middle)} [F1] {second}", answer

    return records_loop(count, make)


def tables_loop(count):
    def make(atoms):
        table = dict(zip(LETTERS, random.sample(LETTERS, 26), strict=True))
        middle = [table[atom] for atom in atoms]
        shown = " , ".join([f"{atom} > {other}" for atom, other in table.items()])
        return f"[F1] [F2] <def> [F1] {shown}", " ".join(middle) + " [F2]", " ".join(middle[1:] + middle[:1])

    return records_loop(count, make)


def edits_loop(count):
    chain = ["[F1]", "[F2]", "[F3]", "[F1]"]

    def make(atoms):
        shown = []
        for done, name in enumerate(chain[:-1], 1):
            atoms = STEPS[name](atoms)
            told = list(atoms)
            if random.random() < 0.2:
                place = random.randrange(5)
                told[place] = random.choice(LETTERS.replace(told[place], ""))
            shown.append(" ".join(told + chain[done:]))
        return " ".join(chain), " <think> ".join(shown), " ".join(STEPS[chain[-1]](atoms))

    return records_loop(count, make)


def prose_loop(count):
    import alchemy_core

    before, after = alchemy_core.load("F1F2", overrides={"notation": "prose"})[0]["input"].split("A A A A")

    def make(atoms):
        middle = STEPS["[F1]"](atoms)
        reasoning, answer = " ".join(middle) + " [F2]", " ".join(STEPS["[F2]"](middle))
        return (
            "[F1] [F2]",
            reasoning,
            answer,
            before + " ".join(atoms) + after,
            f"{reasoning}\n<answer>{answer}</answer>",
        )

    return records_loop(count, make)


def schema_loop(count, path):
    from jsonschema import Draft202012Validator

    from alchemy_core.spec.schemas.record_schemas import RECORD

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
