"""Specs with random alphabets, arguments, definitions, working, templates, edits, notations, tasks and mixes."""

ALPHABETS = [
    "A-Z",
    "a-e",
    "0-9",
    "0-1",
    "0-11",
    ["red", "green", "blue", "pink"],
    ["yes", "no", "or", "the", "answer", "is"],
    [">", ",", ";", "="],
    ["(", ")", "*", "-"],
    ["a", "A", "I", "x1"],
]
TEMPLATES = [
    "cot",
    "named",
    "bare",
    "filler",
    "no_cot",
    "worked",
    {"step": "{number}. {applied} gives {after}.", "separator": "\n"},
    {"step": "{number}. {applied} {after}", "separator": " "},
    {"step": "{number}) {applied}: {after}"},
    {"step": "{applied} {working} => {after}"},
    {"step": "{before} {applied} {after}"},
    {"step": "{applied} on {before}", "separator": "then"},
    {"step": "{after}", "separator": "{answer}"},
    {"step": "{after}", "separator": ""},
    {"step": "Step {number}: the result is {after}", "separator": "\n"},
]
NOTATIONS = [
    "published",
    "published",
    "published",
    "compact",
    "prose",
    {"join": "-"},
    {"join": ", ", "output": "{reasoning}\nAnswer: {answer}."},
    {"output": "{answer} because {reasoning}"},
    {"output": "{reasoning} #### {answer}", "separator": " | "},
    {
        "join": "",
        "input": "Apply {chain} to {element}.",
        "output": "<think>{reasoning}</think><answer>{answer}</answer>",
    },
]
EDITS = [{"mode": mode, "p": 0.4} for mode in ("slip", "carry", "retry", "skip", "swap")] + [
    {"mode": "skip", "first": 1, "p": 0}
]
DRAWN = [
    {"arguments": {"F1": {"n": [-1, 1]}}},
    {"arguments": {"F1": {"n": "1-3"}, "X": {"key": "element"}}, "X": {"primitive": "vigenere"}},
    {"definitions": {"X": {}}, "X": {"primitive": "substitute"}},
    {"definitions": {"X": {"examples": 3}}, "X": {"primitive": "substitute"}},
    {"X": {"primitive": "multiply"}},
    {"X": {"primitive": "bubble_sort"}},
    {"X": {"primitive": "echo"}},
    {},
    {},
]
TASKS = [
    {"name": "expressions", "operators": "1-4"},
    {"name": "expressions", "operators": 3, "operations": ["+", "/", "*"], "modulus": 10},
    {"name": "expressions", "operators": 2, "modulus": 2000},
    {"name": "variables", "steps": "1-3", "distractors": 2},
    {"name": "variables", "steps": 3, "plan": True, "modulus": 5, "names": 60},
    {"name": "paths", "arms": "2-3", "length": 2},
    {"name": "paths", "walk": "search", "names": 80},
    {"name": "paths", "walk": ["backward", "search"]},
    {"name": "trees", "steps": "1-3"},
]


def any_spec(rng):
    """One of chains, of a task, or of a mix of both."""
    if rng.random() < 0.6:
        return random_spec(rng)

    def narration():
        if rng.random() < 0.25:
            return {"template": rng.choice(["no_cot", "filler"])}
        return {"edits": rng.choice(EDITS)} if rng.random() < 0.5 else {}

    parts = [{"task": rng.choice(TASKS)}]
    if rng.random() < 0.4:
        parts.append(rng.choice([{"task": rng.choice(TASKS)}, {"chains": {"depth": 3, "of": "F1 F2 F3"}}]))
    problems = {"mix": [{"weight": 1, **part} for part in parts]} if parts[1:] else parts[0]
    return {**problems, "size": 12, "seed": rng.randrange(100), "splits": {"train": narration(), "test": narration()}}


def random_spec(rng):
    def maybe(chance, key, values):
        return {key: rng.choice(values)} if rng.random() < chance else {}

    def narration():
        return maybe(0.3, "template", TEMPLATES) | maybe(0.4, "edits", EDITS)

    drawn = dict(rng.choice(DRAWN))
    own = {"X": drawn.pop("X")} if "X" in drawn else {}
    spec = {
        "elements": {"alphabet": rng.choice(ALPHABETS), "length": rng.choice([1, 3, 4, "2-4"])},
        "transformations": {"F1": {"n": 1}, **own},
        "chains": {"depth": rng.choice([2, 3, 4, "1-3", 11]), "of": ["F1", "F2", "F3", *own], "balance": "depth"},
        "template": rng.choice(TEMPLATES),
        "notation": rng.choice(NOTATIONS),
        "size": 12,
        "seed": rng.randrange(100),
        "splits": {"train": narration(), "test": narration()},
        **drawn,
    }
    if rng.random() < 0.25:
        spec["splits"]["train"]["mix"] = [
            {"weight": 1, "template": rng.choice(TEMPLATES)},
            {"weight": 1, **narration()},
        ]
    if spec["notation"] == "published":
        spec["splits"]["test"] |= maybe(0.4, "noise", [{"mode": mode, "p": 0.2} for mode in ("delete", "hybrid")])
    if "arguments" not in spec:
        spec["splits"]["test"] |= maybe(0.3, "transformations", [{"F1": {"n": 3}}])
    return spec
