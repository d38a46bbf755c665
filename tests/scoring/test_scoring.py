import json
import pickle
import warnings

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

import alchemy_core
import helpers
import oracle
from alchemy_core import AlchemyError, Reward, score
from helpers import REFERENCE, make, read_rows, write_rows

CASES = REFERENCE / "score-cases.jsonl"
ROW = oracle.record("ABC", ["F1", "F2", "F3"])  # N O P [F2] [F3] <think> O P N [F3] <answer> N P O


def diagnose(prediction, row=ROW, **options):
    return score([prediction], [row["output"]], [row["input"]], **options)["diagnosis"]


def only(counts):
    return [name for name, count in counts.items() if count]


def test_the_originals_figures(alchemy):
    results = alchemy(["score", str(CASES), "--json", "--details", "each.jsonl"]).json
    expected = json.loads((REFERENCE / "score-cases.results.json").read_text())
    assert results["num_samples"] == expected.pop("num_samples")
    for part, figures in expected.items():
        assert {name: results[part][name] for name in figures} == pytest.approx(figures, abs=1e-9)
        for case, ours in zip(read_rows(CASES), read_rows("each.jsonl"), strict=True):
            assert ours[part] == pytest.approx(case["expected"][part], abs=1e-9)
    assert results["full"]["exact_match_interval"] == pytest.approx([0.0880, 0.2053], abs=1e-4)
    assert sum(own["num_samples"] for own in results["by_depth"].values()) == results["diagnosis"]["diagnosed"] > 100
    assert "corpus BLEU" in alchemy(["score", str(CASES)]).out


@pytest.mark.parametrize(
    ("trained", "respelled", "right", "edit", "bleu", "ties"),
    [
        ("F1F2", True, 26, 0.1326, 0.6867, ["F1F2", "F2F1"]),
        ("F1F2", False, 0, 0.1671, 0.4538, ["F1F2", "F2F1"]),
        ("F2F2", False, 0, 0.2997, 0.2947, ["F2F2"]),
    ],
)
def test_table_1_needs_no_model(trained, respelled, right, edit, bleu, ties):
    gold, replay = (alchemy_core.load(name).table(range(26**4), ("input", "output")) for name in ("F1F1", trained))
    predictions = [text.replace("[F2]", "[F1]") if respelled else text for text in replay["output"].to_pylist()]
    results = score(predictions, gold["output"].to_pylist(), gold["input"].to_pylist())
    full = results["full"]
    assert (round(full["exact_match_accuracy"] * 26**4), round(full["avg_edit_distance"], 4)) == (right, edit)
    assert full["corpus_bleu"] == pytest.approx(bleu, abs=0.001)
    best = results["diagnosis"]["computed_instead"][0]
    assert (best["chains"], best["share"]) == (ties, 1)


words = st.sampled_from(
    ["A", "B", "C", "[F1]", "<think>", "1.5", "a,b", "3-", "x-\n", ".", "&amp;", "é", "\t", "<skipped>"]
)
texts = st.lists(words, max_size=12).map(lambda own: " ".join(own).strip())


@given(st.lists(st.tuples(texts, texts, st.integers(0, 3)), min_size=1, max_size=6))
def test_bleu_equals_nltk_and_sacrebleu(pairs):
    predictions = [(a, b, f"{b} {a}".strip(), f"{a} {b} {b}".strip())[how] for a, b, how in pairs]
    labels = [b for _, b, _ in pairs]
    ours = score(predictions, labels)["full"]
    with warnings.catch_warnings(action="ignore"):
        each = [
            sentence_bleu([b.split()], a.split(), smoothing_function=SmoothingFunction().method1) if a and b else 0
            for a, b in zip(predictions, labels, strict=True)
        ]
    assert ours["avg_bleu_score"] == pytest.approx(sum(each) / len(each), abs=1e-9)
    theirs = sacrebleu.corpus_bleu(predictions, [labels], smooth_method="none")
    assert ours["corpus_bleu"] == pytest.approx(theirs.score / 100, abs=1e-9)


@given(st.data(), st.lists(st.sampled_from([7, 8, 9, 16, 17, 32, 33, 63, 64, 65, 130]), min_size=2, max_size=2))
def test_bleu_of_texts_that_just_fill_an_integer_or_do_not(data, lengths):
    prediction, label = (data.draw(st.lists(st.sampled_from("ABC"), min_size=n, max_size=n)) for n in lengths)
    ours = score([" ".join(prediction), "A"], [" ".join(label), "B"])["full"]["avg_bleu_score"]
    theirs = sentence_bleu([label], prediction, smoothing_function=SmoothingFunction().method1)
    assert 2 * ours == pytest.approx(theirs, abs=1e-9)


def test_bleu_with_more_words_than_a_key_has_bits():
    label = " ".join(f"w{i}" for i in range(70_000))
    prediction = label.replace("7 ", "7x ")
    ours = score([prediction], [label])["full"]["avg_bleu_score"]
    assert ours == pytest.approx(sentence_bleu([label.split()], prediction.split()), abs=1e-9)


def test_only_the_ends_are_stripped():
    assert score([f" {ROW['output']}\n"], [ROW["output"]])["full"]["exact_match_accuracy"] == 1
    glued = ROW["output"].replace("<answer> ", "<answer>")
    assert score([glued], [ROW["output"]])["answer"]["exact_match_accuracy"] == 0
    assert only(diagnose(glued)["four_way"]) == ["both_right"]


@pytest.mark.parametrize(
    ("prediction", "right", "follows", "four_way", "error"),
    [
        ("N O Q [F2] [F3] <think> O Q N [F3] <answer> N Q O", [0, 0, 0], [0, 1, 1], "both_wrong", "one_step_off"),
        (
            "N O P [F2] [F3] <think> O P N [F3] <answer> O P N",
            [1, 1, 0],
            [1, 1, 0],
            "only_reasoning_right",
            "one_step_off",
        ),
        (
            "N O P [F2] [F3] <think> A A B [F3] <answer> N P O",
            [1, 0, 1],
            [1, 0, 0],
            "only_answer_right",
            "several_steps_off",
        ),
        (
            "N O P [F1] <think> O P N <answer> N P O",
            [1, 1, 1],
            [1, 1, 1],
            "only_answer_right",
            "steps_right_wording_wrong",
        ),
        ("N O P [F2] <answer> N P O", [1, 0, 1], [1, None, None], "only_answer_right", "step_unreadable"),
    ],
)
def test_steps(prediction, right, follows, four_way, error):
    found = diagnose(prediction)
    assert [step["accuracy"] for step in found["steps"]] == right
    assert [step["follows_previous"] for step in found["steps"]] == follows
    assert [step["step"] for step in found["steps"] if step["first_wrong"]] == (
        [right.index(0) + 1] if 0 in right else []
    )
    assert (only(found["four_way"]), only(found["errors"])) == ([four_way], [error])


@pytest.mark.parametrize(
    ("prediction", "kind"),
    [
        (None, "empty"),
        (" \n", "empty"),
        ("N O P [F2]", "no_answer_marker"),
        (ROW["output"] + " <answer> N P O", "several_answer_markers"),
        (ROW["output"] + " \ud800 indeed", "foreign_tokens"),
        (ROW["output"] + " A", "wrong_length"),
        pytest.param("<answer>" + " A" * 500_000, "wrong_length", id="long"),
    ],
)
def test_malformed_outputs(prediction, kind):
    assert only(diagnose(prediction)["malformed"]) == [kind]


@pytest.mark.parametrize(
    "template", ["named", "bare", "filler", "no_cot", {"step": "{number} {before} {after}", "separator": ""}]
)
def test_any_plugin_and_template(write, template):
    plugins = [write("mine.py", helpers.DESIGN_PLUGIN)]
    keys = {"transformations": {"D": {"primitive": "drop_repeats"}}, "elements": {"alphabet": "0-9", "length": 3}}
    gold, other = (list(make(plugins=plugins, chain=c, template=template, **keys)) for c in ("D F1 F2", "D F1 F3"))
    prompts, labels = [row["input"] for row in gold], [row["output"] for row in gold]
    found = score([row["output"] for row in other], labels, prompts, spec="made.yaml", plugins=plugins)["diagnosis"]
    assert [step["accuracy"] for step in found["steps"]][-3:] in ([1, 1, 0.28], [0.28])
    assert "D F1 F3" in found["computed_instead"][0]["chains"]
    assert score(labels, labels, prompts)["diagnosis"]["left_out"] == 1000


def test_noisy_prompts_get_metrics_and_are_left_out(alchemy):
    rows = list(make(chain="F1 F2", size=200, noise={"p": 0.1}))
    clean = sum(a == b for a, b in zip(rows, make(chain="F1 F2", size=200), strict=True))
    write_rows("p.jsonl", ({"prompt": r["input"], "predict": r["output"], "label": r["output"]} for r in rows))
    assert alchemy("score p.jsonl --json").json["full"]["exact_match_accuracy"] == 1
    assert f"leaves out {200 - clean} records" in alchemy("score p.jsonl").out


def test_predictions_beside_gold(alchemy, monkeypatch):
    monkeypatch.setattr("alchemy_core.files.jsonl.CHUNK_BYTES", 5000)
    gold = list(make(chain="F1 F1", elements={"length": 2}))
    alchemy("run made.yaml -o gold.parquet")
    rows = [{"text": oracle.record(row["element"].split(), ["F1", "F2"])["output"]} for row in gold]
    write_rows("p.jsonl", [*rows[:-1], {"text": None}])
    for source in ("gold.parquet", "made.yaml"):
        out = alchemy(f"score p.jsonl --gold {source} --predict-field text").out
        assert "99.8% of the wrong answers equal chain F1F2 (or F1F3, F2F1, F3F1)" in out  # 649 of 650
    line = "score p.jsonl --gold gold.parquet --predict-field text"
    for count, changed in ((675, rows[1:]), (677, [*rows, rows[0]])):
        write_rows("p.jsonl", changed)
        assert f"{count} predictions, but the gold data has 676" in alchemy(line, status=1).err
    write_rows("p.jsonl", [*rows[:-1], {"text": "", "prompt": gold[0]["input"]}])
    assert "prediction 676 is for the prompt" in alchemy(line, status=1).err
    assert "missing field" in alchemy("score p.jsonl --gold gold.parquet", status=1).err


def test_rewards():
    slip = ROW["output"].replace("O P N", "O P A")
    completions = [ROW["output"], slip, ROW["output"] + " A", "<answer> A <answer> N P O", "", "N O P <answer> A"]
    prompts, answers = [ROW["input"]] * 6, [ROW["answer"]] * 6
    assert Reward()(prompts, completions) == Reward()(prompts, completions, answer=answers) == [1, 1, 0, 0, 0, 0]
    steps = pickle.loads(pickle.dumps(Reward(steps=True)))
    assert steps(prompts=prompts, completions=completions, trainer_state=None) == pytest.approx(
        [1, 2 / 3, 2 / 3, 0, 0, 1 / 3]
    )
    chat = [[{"role": "user", "content": f"Rules.\n\n{ROW['input']}"}]]
    assert Reward()(chat, [[{"role": "assistant", "content": ROW["output"]}]]) == [1]
    with pytest.raises(alchemy_core.DataError, match="cannot compute"):
        Reward()(["1 2 [G] <answer>"], ["2 1"])


@pytest.mark.parametrize("first", ["N ? P", "? O P", "n o p", ""])
def test_a_garbled_step_does_not_shift_the_later_ones(first):
    prediction = ROW["output"].replace("N O P [F2]", f"{first} [F2]")
    assert [step["accuracy"] for step in diagnose(prediction)["steps"]] == [0, 1, 1]
    assert only(diagnose(prediction)["errors"]) == ["several_steps_off" if first == "? O P" else "step_unreadable"]


def test_the_step_reward_does_not_go_against_the_answer_column():
    assert Reward(steps=True)([ROW["input"]], [ROW["output"]], answer=[ROW["answer"]]) == [1]
    with pytest.raises(AlchemyError, match="give Reward the spec"):
        Reward(steps=True)([ROW["input"]], [ROW["output"]], answer=["A B C"])


def test_options_that_would_give_a_false_score_are_refused(alchemy):
    write_rows("gold.jsonl", [ROW])
    write_rows("p.jsonl", [{"question": ROW["input"], "predict": ROW["output"]}])
    alchemy("score p.jsonl --gold gold.jsonl --prompt-field question")
    assert "questoin" in alchemy("score p.jsonl --gold gold.jsonl --prompt-field questoin", 1).err
    assert "take whole outputs" in alchemy("score p.jsonl --gold gold.jsonl --label-field answer", 1).err


def test_an_order_that_no_prompt_confirms_gets_a_warning(alchemy, write):
    alchemy("run F1 --set elements.length=1 -o gold.jsonl")
    rows = [{"input": own["input"], "predict": own["output"]} for own in helpers.read_rows("gold.jsonl")]
    write("p.jsonl", "\n".join(map(json.dumps, rows)))
    assert "26 predictions is unchecked" in alchemy("score p.jsonl --gold gold.jsonl").err
    assert alchemy("score p.jsonl --gold gold.jsonl --prompt-field input").err == ""
