"""An independent, per-record statement of the format."""

import re
import string

LETTERS = list(string.ascii_uppercase)


def rot(n, alphabet=LETTERS):
    return lambda element: [alphabet[(alphabet.index(atom) + n) % len(alphabet)] for atom in element]


def shift(n):
    return lambda element: element[n % len(element) :] + element[: n % len(element)]


PUBLISHED = {"F1": rot(13), "F2": shift(1), "F3": lambda element: element[::-1]}


def apply(element, chain, functions=PUBLISHED):
    element = list(element)
    for name in chain:
        element = functions[name](element)
    return element


def record(element, chain, functions=PUBLISHED, cot=True):
    tokens = [f"[{name}]" for name in chain]
    steps = [" ".join(apply(element, chain[:done], functions) + tokens[done:]) for done in range(1, len(chain))]
    reasoning = " <think> ".join(steps) if cot else ""
    answer = " ".join(apply(element, chain, functions))
    instruction = "<think>" if reasoning else "<answer>"
    return {
        "input": " ".join([*element, *tokens, instruction]),
        "output": f"{reasoning} <answer> {answer}" if reasoning else answer,
        "element": " ".join(element),
        "transformation": " ".join(tokens),
        "instruction": instruction,
        "reasoning": reasoning,
        "answer": answer,
    }


def chain_of(row):
    return tuple(token[1:-1] for token in row["transformation"].split())


def add(element, other):
    return list(str(int("".join(element)) + int("".join(other))).zfill(len(element)))


def solve(row, alphabet):
    """The steps of a record with `R n`, `V key`, `T` (a table), `P` (an order) and F3, from its own fields alone."""
    chain, *definitions = row["transformation"].split(" <def> ")
    pairs = {text[1]: [pair.split(" > ") for pair in text[4:].split(" , ")] for text in definitions}
    element, steps = row["element"].split(), []
    for text in re.findall(r"\[[^[]+", chain):
        name, *words = text.split()
        if name == "[R]":
            element = rot(int(words[0]), alphabet)(element)
        elif name == "[V]":
            element = [rot(alphabet.index(key), alphabet)([atom])[0] for atom, key in zip(element, words, strict=True)]
        elif name == "[T]":
            element = [dict(pairs["T"])[atom] for atom in element]
        elif name == "[P]":
            element = [element[int(position) - 1] for position in pairs["P"][0][1].split()]
        else:
            element = PUBLISHED[name[1:-1]](element)
        steps.append((text.strip(), " ".join(element)))
    return steps


def cot_output(steps):
    names = [name for name, _ in steps]
    reasoning = " <think> ".join(" ".join([element, *names[done:]]) for done, (_, element) in enumerate(steps[:-1], 1))
    return f"{reasoning} <answer> {steps[-1][1]}" if reasoning else steps[-1][1]
