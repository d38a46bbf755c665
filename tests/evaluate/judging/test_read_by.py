"""The judge reads exactly first, and says when it guessed."""

import pytest

import oracle
from alchemy_core import Reward, score
from helpers import read_rows, write_rows

ROW = oracle.record("ABCD", ["F1", "F2"])
DECODED = "1. A -> N\n2. B -> O\n3. C -> P\n4. D -> Q\n\nDecoded text: OPQN"
THOUGHT = "The answer is O P Q N. Let me check"


def judged(output, label=ROW["output"], **options):
    results = score([output], [label], **options)
    return tuple(next((name for name, count in results[key].items() if count), None) for key in ("answers", "read_by"))


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (ROW["output"], ("right", "notation")),
        ("O P Q N", ("right", "notation")),
        ("A B C D or <answer> O P Q N", ("right", "notation")),
        ("<answer>O P Q N</answer>\nThe result is good.", ("right", "declared")),
        ("\\boxed{OPQN}\n\nAnswer: ABCD", ("right", "declared")),
        ("### Final Answer\n\n**Answer:** OPQN", ("right", "declared")),
        (DECODED, ("right", "guess")),
        ("- A → O\n- B → P\n- C → Q\n- D → N\n\n**O P Q N**", ("right", "guess")),
        ("After F1 the result is N O P Q. Then F2 gives O P Q N.", ("right", "guess")),
        ("**OPQN**\n\nCheers!", ("right", "guess")),
        ("<answer>X O P Q N</answer>", ("wrong", "declared")),
        ("<answer>about 7x O P Q N</answer>", ("unreadable", None)),
        (f"<|channel|>analysis<|message|>{THOUGHT}", ("unreadable", None)),
        (f"analysis{THOUGHT}", ("unreadable", None)),
        (f"<seed:think>{THOUGHT}", ("unreadable", None)),
        (f"Sure. <thinking>{THOUGHT}", ("unreadable", None)),
        (f"◁think▷{THOUGHT}◁/think▷Answer: ABCD", ("wrong", "declared")),
        (f"<|begin_of_thought|>{THOUGHT}<|end_of_thought|>I give up.", ("unreadable", None)),
        ("<|channel|>analysis<|message|>\\boxed{A}<|end|><|channel|>final<|message|>**OPQN**", ("right", "guess")),
        ("analysisThe answer is ABCD.assistantfinalThe answer is OPQN.", ("right", "declared")),
        ("<answer>OPQN</answer>\n<think>Or is it ABCD?</think>", ("right", "declared")),
    ],
)
def test_how_an_answer_was_read(output, expected):
    assert judged(output) == judged(output, prompts=[ROW["input"]]) == expected


@pytest.mark.parametrize(
    ("label", "output", "verdict"),
    [
        ("x <answer> yes", "x <answer> yes", "right"),
        ("x <answer> yes", "**Answer:** Yes.", "right"),
        ("x <answer> yes", "x <answer> no", "wrong"),
        ("C", "The result is H. The last step was `c`.", "wrong"),
        ("red blue green", "The answer is pink red blue green", "wrong"),
        ("3", "<answer> -3", "wrong"),
        ("3", "We get 3. So the answer is -3.", "wrong"),
        ("1 3 2", "132.5", "unreadable"),
        ("1 2", "\\boxed{\\frac{1}{2}}", "unreadable"),
        ("1 2", "Answer: 1/2", "unreadable"),
        ("3 4", "Answer: 3*4", "unreadable"),
        ("1 6 7 5", "<answer>1,675</answer>", "right"),
        ("-3", "The answer is -3.", "right"),
        ("> }", 'So we need ">", "}". So the answer is > }', "right"),
    ],
)
def test_the_whole_of_what_is_declared_is_the_answer(label, output, verdict):
    assert judged(output, label)[0] == verdict


def test_no_english_overrides_the_notation():
    spec = {"elements": {"length": 3}, "chain": "F1 F2", "notation": "compact"}
    text = "GTA [F2] <answer> TAG"
    assert judged(text, text, prompts=["TGN [F1] [F2] <think>"], spec=spec) == ("right", "notation")


def test_strict_accuracy_counts_no_guess(alchemy):
    outputs = [ROW["output"], "Answer: OPQN", DECODED, "Hmm."]
    write_rows("p.jsonl", ({"prompt": ROW["input"], "predict": text, "label": ROW["output"]} for text in outputs))
    results = alchemy("score p.jsonl --json --details each.jsonl").json
    assert (results["accuracy"], results["strict_accuracy"]) == (0.75, 0.5)
    assert results["read_by"] == {"notation": 1, "declared": 1, "guess": 1, "extract": 0}
    assert [row["read_by"] for row in read_rows("each.jsonl")] == ["notation", "declared", "guess", None]
    assert alchemy("score p.jsonl --json --extract 'text: (.*)'").json["read_by"]["extract"] == 1
    assert Reward()([ROW["input"]] * 4, outputs) == [1, 0, 0, 0]
    assert Reward(free_form=True)([ROW["input"]] * 4, outputs) == [1, 1, 1, 0]


@pytest.mark.parametrize(("odd", "warning"), [(DECODED, "were guessed"), ("Answer: O P", "have the wrong length")])
@pytest.mark.parametrize("count", [1, 2])
def test_over_a_tenth_of_doubtful_readings_get_a_warning(alchemy, odd, warning, count):
    outputs = [odd] * count + [ROW["output"]] * (10 - count)
    write_rows("p.jsonl", ({"prompt": ROW["input"], "predict": text, "label": ROW["output"]} for text in outputs))
    said = alchemy("score p.jsonl").out
    assert [warning in said, "--extract" in said] == [count > 1] * 2


def test_a_perfect_model_does_not_look_broken(alchemy):
    row = oracle.record("AB", ["F1", "F2"])
    write_rows("p.jsonl", [{"prompt": row["input"], "predict": row["output"], "label": row["output"]}])
    (line,) = (line for line in alchemy("score p.jsonl").out.splitlines() if line.startswith("answer"))
    assert line.split()[-2:] == ["-", "-"]
    assert alchemy("score p.jsonl --json").json["answer"]["corpus_bleu"] == 0
