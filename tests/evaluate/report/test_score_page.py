"""The page of `score --report`, and the outputs that it holds."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

import alchemy_core
from alchemy_core.evaluate.report.html import render_page
from alchemy_core.evaluate.report.output_sets import OutputSet
from alchemy_core.evaluate.report.page import Page
from alchemy_core.evaluate.report.score_page import ScoredFile, score_page
from helpers import write_rows
from report_pages import links_in, marked, outputs_in

CHAIN = "A B C D [F1] [F2] [F1] <think>"
VARIABLES = "a = 1 ; b = 2 ; c = a + b ; c ? [variables] <think>"


def shown(prompt, output, spec=None, label="", **columns):
    """One output as a page has it."""
    write_rows("p.jsonl", [{"prompt": prompt, "predict": output, "label": label, **columns}])
    results = alchemy_core.score_file("p.jsonl", spec=spec, _judged=Path("judged"))
    page = Page("p", outputs=[OutputSet(Path("p.jsonl"), {"model": "p"}, judged=Path("judged"))])
    Path("r.html").write_text(render_page(page), encoding="utf-8")
    (found,) = outputs_in("r.html")
    assert results["answers"][found["verdict"]] == 1
    return found


def rows_of(output):
    """The steps as the page cuts them: state, true text and written text."""
    rows, true_start, start = [], 0, 0
    for _, state, true_end, end in output["steps"]:
        rows.append((state, output["true_output"][true_start:true_end].strip(), output["output"][start:end].strip()))
        true_start, start = true_end, end
    return rows


def test_a_carried_mistake_is_marked_once_and_the_later_steps_follow_from_it():
    output = shown(CHAIN, "N O X Q [F2] [F1] <think> O X Q N [F1] <answer> B K D A")
    assert rows_of(output) == [
        ("wrong", "N O P Q [F2] [F1] <think>", "N O X Q [F2] [F1] <think>"),
        ("carried", "O P Q N [F1]", "O X Q N [F1]"),
        ("carried", "<answer> B C D A", "<answer> B K D A"),
    ]
    assert marked(output).startswith("N O «X» Q")
    assert marked(output, "true_output", "true_mark").startswith("N O «P» Q")
    assert (output["first_wrong_step"], output["errors"], output["depth"]) == (1, ["one_step_off"], "3")


@pytest.mark.parametrize(
    "expected",
    [
        "N O P Q [F2] [F1] <think> O P Q N [F1] <answer> B C «A» A",
        "N O P Q [F2] [F1] <think> O P Q«» [F1] <answer> B C D A",
        "N O P Q [F2] [F1] <think> O P Q N «N» [F1] <answer> B C D A",
        "N O P Q «[F1]» [F1] <think> O P Q N [F1] <answer> B C D A",
        "A A A A <back> N O P Q [F2] [F1] <think> O P Q A <back> O P «A» N [F1] <answer> B C D A",
        "O P «A» N [F1] <answer> B C D A",
        "N O P Q [F2] [F1] «[F1]» <think> <think> <answer> B C D A",
    ],
    ids=["answer", "too short", "too long", "wording", "after a retry", "after a gap", "not in form"],
)
def test_the_first_wrong_token_of_a_chain(expected):
    assert marked(shown(CHAIN, expected.replace("«", "").replace("»", ""))) == expected


def test_a_step_that_is_left_out_keeps_its_row():
    output = shown(CHAIN, "O P Q N [F1] <answer> B C D A")
    assert rows_of(output)[:2] == [("left_out", "N O P Q [F2] [F1] <think>", ""), ("right", *["O P Q N [F1]"] * 2)]
    assert "mark" not in output


def test_steps_are_cut_and_atoms_marked_in_any_notation():
    template = {"step": "{number}. {applied} gives {after}.", "separator": "\n", "last": "{number}. {applied} gives"}
    spec = {"chain": "F1 F2 F1", "template": template, "notation": {"join": ""}}
    record = alchemy_core.load(spec)[28]
    output = shown(record["input"], record["output"].replace("NOPN", "NOXN"), spec)
    assert marked(output).splitlines()[1] == "2. [F2] gives NO«X»N."
    assert [row[1] for row in rows_of(output)][:2] == ["1. [F1] gives NNOP.", "2. [F2] gives NOPN."]


@pytest.mark.parametrize(
    ("expected", "states"),
    [
        ("b = «3» <think> a = 1 <think> c = 4 <answer> 4", ["wrong", "right", "carried", "carried"]),
        ("b = 2 <think> a = 1 <think> c = «4» <answer> 4", ["right", "right", "wrong", "carried"]),
        ("a = 1 <think> «c» = 3 <think> b = 2 <answer> 3", ["right", "not_ready", "right", "right"]),
        ("a = 1 <think> b = 2 <think> c = 3 <answer> «4»", ["right", "right", "right", "wrong"]),
    ],
)
def test_a_tasks_step_is_held_against_every_step_that_its_rules_allow(expected, states):
    spec = {"task": {"name": "variables", "operations": ["+"], "modulus": 5}, "size": 10}
    output = shown(VARIABLES, expected.replace("«", "").replace("»", ""), spec)
    assert (marked(output), [row[0] for row in rows_of(output)]) == (expected, states)
    assert [row[1] for row in rows_of(output)] == ["a = 1 <think>", "b = 2 <think>", "c = 3", "<answer> 3"]


def test_a_chat_reply_is_shown_whole_under_its_problem():
    output = shown(f"Some rules.\n\n{CHAIN}", "Let me see. The answer is **BCDD**.")
    assert (output["problem"], output["prompt"]) == ("A B C D [F1] [F2] [F1]", f"Some rules.\n\n{CHAIN}")
    assert (output["read"], output["read_by"], output["errors"]) == ("B C D D", "declared", ["in_own_words"])
    assert not {"steps", "mark"} & output.keys()


def test_without_rules_the_label_is_the_true_output():
    output = shown("2 + 2 ?", "2 2 <answer> 5", label="2 2 <answer> 4")
    assert (marked(output), output["judged_by_label"]) == ("2 2 <answer> «5»", "unknown_prompt")


def test_an_intervention_has_its_planted_token():
    first = "N O P Q [F2] [F1] <think> O P Q N [F1] <answer> B C D A"
    columns = {"intervention": "slip", "step": 1, "outcome": "keeps_original", "intervened": first.replace("P", "Z", 1)}
    output = shown(CHAIN, first, **columns, planted_start=0, planted_end=7)
    assert marked(output, "intervened", "planted_mark").startswith("N O «Z» Q [F2]")
    assert marked(output, "intervened", "planted").startswith("«N O Z Q» [F2]")
    assert marked(output, "output", "replaced_mark").startswith("N O «P» Q [F2]")
    assert "planted" not in shown(CHAIN, first, **columns)


def predictions(name, count, is_wrong):
    rows = []
    for number, record in enumerate(alchemy_core.load({"chains": {"depth": "1-2", "of": ["F1"]}, "size": count})):
        output = record["output"] + " A" * is_wrong(number)
        rows.append({"prompt": record["input"], "predict": output, "label": record["output"]})
    return write_rows(name, rows)


def test_each_point_opens_the_outputs_that_it_counts(alchemy, write):
    write("s.yaml", "description: Does <b>depth</b> matter?\nchains: {depth: 1-2, of: [F1]}")
    predictions("a.jsonl", 60, lambda number: number % 3 == 0)
    predictions("b.jsonl", 60, lambda number: number % 5 == 0)
    alchemy("score a.jsonl b.jsonl --spec s.yaml --report r.html")

    outputs, links = outputs_in("r.html"), links_in("r.html")
    assert len(links) == 4
    for title, filters in links:
        verdicts = [one["verdict"] for one in outputs if all([one[key]] == filters[key] for key in filters)]
        assert f"{verdicts.count('right') / len(verdicts):.1%}" in title
    page = Path("r.html").read_text(encoding="utf-8")
    assert (
        page.index("Does &lt;b&gt;depth")
        < page.index("<svg")
        < page.index("60 distinct problems")
        < page.index("<table")
    )


def test_a_failed_request_is_shown_and_warned_of(alchemy):
    rows = [
        {"prompt": CHAIN, "predict": "", "label": "", "error": "503"},
        {"prompt": CHAIN, "predict": "A", "label": ""},
    ]
    alchemy(f"score {write_rows('p.jsonl', rows)} --report r.html", 1)
    assert [(one["verdict"], one.get("failure")) for one in outputs_in("r.html")] == [
        ("failed", "503"),
        ("wrong", None),
    ]
    assert "leave out 1 failed or missing request" in Path("r.html").read_text(encoding="utf-8")


def test_past_the_limit_each_model_has_a_sample_with_its_failures_first(alchemy, monkeypatch):
    monkeypatch.setattr("alchemy_core.evaluate.report.packing.MOST_OUTPUTS", 100)
    monkeypatch.setattr("alchemy_core.evaluate.scores.outputs.keeper.MOST_OUTPUTS", 100)
    monkeypatch.setattr("alchemy_core.evaluate.scores.blocks._BLOCK_BYTES", 1000)
    predictions("good.jsonl", 600, lambda number: number % 100 == 99)
    predictions("bad.jsonl", 600, lambda number: number % 2)
    predictions("few.jsonl", 20, lambda number: False)
    alchemy("score good.jsonl bad.jsonl few.jsonl --report r.html")

    verdicts = {name: [] for name in ("good.jsonl", "bad.jsonl", "few.jsonl")}
    for output in outputs_in("r.html"):
        verdicts[output["model"]].append(output["verdict"])
    assert [(len(found), found.count("wrong")) for found in verdicts.values()] == [(40, 6), (40, 36), (20, 0)]
    assert "room for 100 of the 1,220 outputs" in " ".join(Path("r.html").read_text(encoding="utf-8").split())


def test_long_replies_are_sampled_until_the_page_is_small_enough(monkeypatch):
    monkeypatch.setattr("alchemy_core.evaluate.report.packing.MOST_PACKED_BYTES", 20_000)
    rng = random.Random(0)
    write_rows("p.jsonl", [{"prompt": CHAIN, "predict": rng.randbytes(1000).hex(), "label": ""} for _ in range(100)])
    scored = ScoredFile(Path("p.jsonl"), alchemy_core.score_file("p.jsonl", _judged=Path("judged")), Path("judged"))
    Path("r.html").write_text(render_page(score_page([scored])), encoding="utf-8")
    assert 10 < len(outputs_in("r.html")) < 20


def test_predictions_that_cannot_be_judged_are_named_and_a_damaged_file_is_refused(write):
    page = Page("p", outputs=[OutputSet(Path("gone.jsonl"), {"model": "p"})])
    assert "The outputs of 1 test cannot be shown" in render_page(page)
    write("gone.judged.gz", "cut")
    with pytest.raises(alchemy_core.DataError, match=r"gone\.judged\.gz is damaged"):
        render_page(page)


def test_the_page_needs_no_extra():
    predictions("p.jsonl", 4, lambda number: False)
    hide = "import sys; sys.modules.update(torch=None, transformers=None, numba=None, filelock=None)"
    script = f"{hide}; from alchemy_core.cli import main; main()"
    subprocess.run([sys.executable, "-c", script, "score", "p.jsonl", "--report", "r.html"], check=True)
    assert len(outputs_in("r.html")) == 4


def test_the_terminal_shows_wrong_answers_first_and_their_problems(alchemy):
    right = "N O P X [F2] [F1] <think> O P Q N [F1] <answer> B C D A"
    outputs = [right] * 4 + [right[:-1] + "Z"]
    prompt = "Follow these instructions with care. " * 10 + f"\n{CHAIN}"
    write_rows("p.jsonl", [{"prompt": prompt, "predict": output, "label": "B C D A"} for output in outputs])
    examples = [line for line in alchemy("score p.jsonl").out.splitlines() if line.startswith("record ")]
    assert examples == [
        f"record {number}, answer {verdict}: A B C D [F1] [F2] [F1]"
        for number, verdict in ((5, "wrong"), (1, "right"), (2, "right"))
    ]
