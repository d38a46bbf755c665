"""Specs that combine alphabets, arguments, definitions, working, templates, edits, notations, mixes and noise."""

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
