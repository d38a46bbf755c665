"""An independent, per-record statement of the format."""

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
