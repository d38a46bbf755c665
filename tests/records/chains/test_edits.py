import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alchemy_core
import oracle
from alchemy_core import Change, SpecError, edit
from helpers import diagnose, joined, make
from oracle import chain_of

POOL = {"chains": {"depth": "1-5", "balance": "depth"}, "size": 150}
DEEP = {"chain": "F1 F2 F3 F2 F1", "size": 500}
TEMPLATES = [
    "cot",
    "bare",
    "named",
    "worked",
    {"step": "{number}. {before} {applied} gives {after}.", "separator": "\n"},
]


def steps_of(row):
    """The elements of a `bare` record, with its answer."""
    return [text.split() for text in (*filter(None, row["reasoning"].split(" <think> ")), row["answer"])]


def truth_of(row):
    chain = chain_of(row)
    return [oracle.apply(row["element"].split(), chain[:done]) for done in range(1, len(chain) + 1)]


def differences(first, second):
    return sum(ours != theirs for ours, theirs in zip(first, second, strict=True))


def test_a_slip_is_one_wrong_atom_and_stays_local():
    rows = make(**DEEP, template="bare", edits={"mode": "slip", "p": 0.3})
    wrong = [list(map(differences, steps_of(row), truth_of(row))) for row in rows]
    assert {count for counts in wrong for count in counts} == {0, 1}
    assert [sum(step) for step in zip(*wrong, strict=True)] == pytest.approx([150] * 4 + [0], abs=35)


def test_a_carried_error_is_followed_to_the_answer():
    for row in make(**DEEP, template="bare", edits={"mode": "carry", "p": 1}):
        shown = [row["element"].split(), *steps_of(row)]
        following = [oracle.apply(element, [name]) for element, name in zip(shown, chain_of(row), strict=False)]
        assert list(map(differences, shown[1:], following)) == [1, 1, 1, 1, 0]


def test_a_second_carried_error_never_restores_the_truth():
    keys = {"elements": {"alphabet": "A-B", "length": 2}, "chains": {"depth": 6, "of": "F2 F3"}, "size": 200}
    for row in make(**keys, template="bare", edits={"mode": "carry", "p": 1}):
        assert all(map(differences, steps_of(row), truth_of(row)))


def test_a_retry_takes_back_a_wrong_element():
    for clean, row in zip(make(**DEEP), make(**DEEP, edits={"mode": "retry", "p": 1}), strict=True):
        retries = re.findall(r"(\w \w \w \w) <back> (\w \w \w \w)", row["output"])
        assert [differences(*retry) for retry in retries] == [1] * 4
        assert row | {name: re.sub(r"\w \w \w \w <back> ", "", row[name]) for name in ("output", "reasoning")} == clean


@pytest.mark.parametrize("template", ["cot", {"step": "{number} {applied} {after}"}])
def test_skipping_leaves_the_other_steps_as_they_were(template):
    kept = Counter()
    for clean, row in zip(
        *(make(**DEEP, template=template, edits=e) for e in (None, {"mode": "skip", "p": 0.5})), strict=True
    ):
        steps = [step for step in clean["reasoning"].split(" <think> ") if step in row["reasoning"].split(" <think> ")]
        assert row["output"] == (f"{' <think> '.join(steps)} <answer> " if steps else "") + clean["answer"]
        assert row["input"].endswith("<think>" if steps else "<answer>")
        kept[len(steps)] += 1
    assert [kept[count] for count in range(5)] == pytest.approx([31, 125, 187, 125, 31], abs=35)


@pytest.mark.parametrize("first", [0, 3, 9])
def test_skipping_the_first_steps(first):
    assert all(
        steps_of(row) == truth_of(row)[min(first, 4) :]
        for row in make(**DEEP, template="bare", edits={"mode": "skip", "first": first})
    )


def test_a_swap_shows_another_records_reasoning_and_its_own_answer():
    keys = {"chains": {"depth": [2, 3], "balance": "depth"}, "size": 300, "elements": {"length": 8}}
    clean, rows = list(make(**keys)), list(make(**keys, edits={"mode": "swap", "p": 0.5}))
    assert [(row["input"], row["answer"]) for row in rows] == [(row["input"], row["answer"]) for row in clean]
    assert {row["reasoning"] for row in rows} <= {row["reasoning"] for row in clean}
    assert 120 < sum(ours != theirs for ours, theirs in zip(rows, clean, strict=True)) < 180


@settings(max_examples=25)
@given(
    st.sampled_from(["slip", "carry", "retry", "skip", "swap"]),
    st.sampled_from(TEMPLATES),
    st.sampled_from(["published", "compact", "prose"]),
    st.integers(0, 149),
)
def test_an_edited_record_is_a_pure_function_of_its_index(mode, template, notation, index):
    dataset = make(**POOL, template=template, notation=notation, edits={"mode": mode, "p": 0.4})
    assert dataset[index] == dataset[:][index] == dataset.table([index, 0]).to_pylist()[0]


def test_edited_shards_join_and_validate(alchemy):
    make(**POOL, edits={"mode": "retry", "p": 0.3})
    alchemy("run made.yaml -o whole.jsonl")
    alchemy("run made.yaml --shards 3")
    assert joined("data/*.jsonl") == joined("whole.jsonl")
    alchemy("validate data")


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("notation", ["published", "compact", "prose"])
def test_the_diagnosis_resolves_retries(template, notation):
    keys = {**DEEP, "size": 40, "template": template, "notation": notation}
    outputs = [row["output"] for row in make(**keys, edits={"mode": "retry", "p": 0.5})]
    found = diagnose(outputs, list(make(**keys)))
    assert (found["four_way"]["both_right"], sum(found["errors"].values()), sum(found["malformed"].values())) == (
        40,
        0,
        0,
    )
    assert (found["retries"]["steps"], found["retries"]["rightly"]) == ("".join(outputs).count("<back>"), 1)


def test_a_needless_retry_is_counted_as_such():
    (row,) = make(chain="F1 F2", size=1)
    retries = diagnose([f"{row['reasoning'][:7]} <back> {row['output']}"], [row])["retries"]
    assert (retries["rate"], retries["rightly"], retries["mended"]) == (1, 0, 1)


@pytest.mark.parametrize("template", ["cot", "bare", "named"])
@pytest.mark.parametrize("tested_with_edits", [False, True])
def test_a_trace_with_gaps_is_scored_on_the_steps_that_it_shows(template, tested_with_edits):
    keys = {"chain": "F1 F2 F3 F1 F2", "size": 30, "template": template, "elements": {"length": 9}}
    skipped = list(make(**keys, edits={"mode": "skip", "first": 2}))
    found = diagnose([row["output"] for row in skipped], skipped if tested_with_edits else list(make(**keys)))
    assert [(step["step"], step["accuracy"], step["follows_previous"]) for step in found["steps"]] == [
        (step, 1, 1) for step in (3, 4, 5)
    ]
    assert (found["gaps"], found["four_way"]["both_right"]) == ({"records": 30, "steps": 60}, 30)


def test_a_wrong_step_after_a_gap_is_found():
    (row,) = make(chain="F1 F2 F3", size=1)
    steps = diagnose([f"A A A A [F3] <answer> {row['answer']}"], [row])["steps"]
    assert [(step["step"], step["first_wrong"]) for step in steps] == [(2, 1), (3, 0)]


def test_the_diagnosis_goes_by_the_truth_and_not_by_an_edited_label():
    rows = list(make(**DEEP | {"size": 20}, edits={"mode": "carry", "p": 1}))
    found = diagnose([row["output"] for row in rows], rows)
    assert (found["steps"][0]["first_wrong"], found["four_way"]["both_wrong"]) == (20, 20)


def test_an_edit_is_a_plugin():
    @edit
    def backwards(step, *, at: int):
        return Change(step.hit & (step.number == at), shown=step.element[:, ::-1])

    spec = {"chain": "F1 F1 F1", "template": "bare", "edits": {"mode": "backwards", "p": 1, "at": 2}}
    assert alchemy_core.load(spec, plugins=[backwards])[1]["reasoning"] == "N N N O <think> B A A A"


def test_an_edit_that_returns_nonsense_is_named():
    @edit
    def wild(step):
        return Change(step.hit, shown=step.element + 26)

    with pytest.raises(alchemy_core.PluginError, match=r"the edit wild.*from 0 to 25"):
        alchemy_core.load({"chain": "F1 F1", "edits": {"mode": "wild", "p": 1}}, plugins=[wild])


def test_components_narrate_in_their_own_ways_and_may_share_problems(alchemy):
    mix = [{"weight": 1, "template": "no_cot"}, {"weight": 1}, {"weight": 1, "edits": {"mode": "retry", "p": 1}}]
    rows = list(make(chain="F1 F2", elements={"length": 1}, mix=mix, size=78))
    assert set(Counter((row["element"], len(row["output"].split())) for row in rows).values()) == {1}
    assert Counter(len(row["output"].split()) for row in rows) == {1: 26, 4: 26, 6: 26}
    found = diagnose([row["output"] for row in rows], rows)
    assert (found["diagnosed"], found["four_way"]["both_right"], sum(found["errors"].values())) == (78, 52, 0)
    alchemy("run made.yaml")
    alchemy("validate data")


@pytest.mark.parametrize(("test", "told"), [("{}", True), ("{edits: null}", False), ("{edits: {p: 0.2}}", False)])
def test_a_test_split_that_inherits_edits_is_mentioned(alchemy, write, test, told):
    write("s.yaml", f"chain: F1 F2\nedits: {{mode: slip, p: 0.1}}\nsplits: {{train: {{}}, test: {test}}}")
    assert ("s.yaml:2: the test split test inherits edits" in alchemy("preview s.yaml").err) == told


def test_edits_that_no_step_can_show_are_refused(alchemy):
    assert "no effect" in alchemy("preview F1 --set 'edits={mode: slip, p: 1}'", status=2).err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"edits": {"mode": "slp", "p": 0.1}}, 'did you mean "slip"'),
        ({"edits": {"p": 0.1}}, "needs a mode"),
        ({"edits": {"mode": "slip"}}, "needs p"),
        ({"edits": {"mode": "slip", "first": 1}}, "edits.first: unknown key"),
        ({"edits": {"mode": "retry", "p": 1}, "elements": {"alphabet": ["A", "<back>"]}}, 'written with "<back>"'),
        ({"edits": {"mode": "swap", "p": 1}, "size": 1}, "no other record"),
    ],
)
def test_bad_edits_are_refused(keys, message):
    with pytest.raises(SpecError, match=message):
        make(chain="F1 F2", **keys)


@pytest.mark.parametrize(
    "template", [{"step": "{applied} {after}", "last": "{applied} {after}"}, {"step": "{before}", "last": "{before}"}]
)
def test_gold_with_gaps_is_right_where_steps_repeat_an_element(template):
    keys = {"chain": "F3 F3 F3 F3", "size": 20, "template": template}
    rows = list(make(**keys, edits={"mode": "skip", "p": 0.5}))
    found = diagnose([row["output"] for row in rows], rows)
    assert (found["four_way"]["both_right"], sum(found["malformed"].values())) == (20, 0)
