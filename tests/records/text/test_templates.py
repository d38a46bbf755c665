import pytest

import alchemy_core
from alchemy_core import SpecError
from helpers import diagnose, make, write_rows

ONE = {"chain": "F1 F2 F3", "elements": {"length": 2, "positions": ["A", "B"]}}


@pytest.fixture
def template(write):
    def call(expression, decorator="template"):
        source = f"import random\nfrom alchemy_core import *\n@{decorator}\ndef mine(steps):\n    step = steps[0]\n"
        return [
            write("t.py", f"{source}    return {expression}\n@hookimpl\ndef alchemy_templates():\n    return [mine]\n")
        ]

    return call


@pytest.mark.parametrize(
    ("patterns", "reasoning"),
    [
        ("named", "[F1] N O <think> [F2] O N <think> [F3]"),
        ("bare", "N O <think> O N"),
        ("filler", " ".join(["<filler>"] * 8)),
        (
            {"step": "{number}: {before} {applied} = {after}", "separator": '"', "last": "{before} {remaining} so"},
            '1: A B [F1] = N O " 2: N O [F2] = O N " O N so',
        ),
        ({"step": "{applied} gives {after}.", "separator": "\n"}, "[F1] gives N O.\n[F2] gives O N."),
        ({"step": "({before})\n= ({after})", "separator": ""}, "(A B)\n= (N O) (N O)\n= (O N)"),
    ],
)
def test_templates_are_written_validated_and_read(alchemy, patterns, reasoning):
    (row,) = make(**ONE, template=patterns)
    assert (row["reasoning"], row["output"], row["instruction"]) == (reasoning, f"{reasoning} <answer> N O", "<think>")
    write_rows("t.jsonl", [row])
    alchemy("validate t.jsonl --spec made.yaml")
    alchemy("validate t.jsonl", status=1)
    found = diagnose([row["output"].replace("O N", "O O", 1)], [row])
    assert [step["accuracy"] for step in found["steps"]] == ([1] if patterns == "filler" else [1, 0, 1])


@pytest.mark.parametrize("problems", [{"chain": "F1"}, {"chain": "F1 F2 F3"}, {"task": "expressions"}])
def test_the_number_of_fillers_can_be_set(alchemy, problems):
    assert make(**problems, size=9, template={"fillers": 0})[:] == make(**problems, size=9, template="no_cot")[:]
    rows = make(**problems, size=9, template={"fillers": 3})
    assert [row["output"] for row in rows] == [f"{'<filler> ' * 3}<answer> {row['answer']}" for row in rows]
    write_rows("t.jsonl", rows)
    alchemy("validate t.jsonl --spec made.yaml")
    alchemy("validate t.jsonl --spec made.yaml --set template.fillers=4", status=1)


def test_the_line_break_that_ends_a_block_scalar_is_no_part_of_a_pattern(write):
    spec = write("s.yaml", "chain: F1 F1 F1\nelements: {length: 1}\ntemplate:\n  step: >\n    so\n    {after}\n")
    assert alchemy_core.load(spec)[0]["reasoning"] == "so N <think> so A"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{aftr}", 'did you mean "after"'),
        ("\a {after}", "control character"),
        ("x{after}", "spaces around"),
        ("{before}{after}", "spaces around"),
        ("{after.__class__}", "unknown placeholder"),
    ],
)
def test_wrong_patterns(step, message):
    with pytest.raises(SpecError, match=message):
        make(chain="F1 F2", template={"step": step})


@pytest.mark.parametrize(
    ("expression", "reasoning"),
    [
        ("' , '.join(step.before for step in reversed(steps))", "O N , N O , A B"),
        ("step.after + ' ' + f'{step.applied:>40}' + ' %s' % step.before", "N O [F1] A B"),
        ("' '.join('more' if s.remaining else 'end' for s in steps)", "more more end"),
        ("' '.join(s.after.strip() for s in steps if s.remaining != '' and len(s.remaining) > 0)", "N O O N"),
        ("'\\t'.join(s.after for s in steps if s != steps[-1])", "N O O N"),
        ("str(random.Random(1).randrange(1))", "0"),
    ],
)
def test_what_placeholders_allow(template, expression, reasoning):
    assert make(plugins=template(expression), template="mine", **ONE)[0]["reasoning"] == reasoning


@pytest.mark.parametrize(
    ("expression", "line"),
    [
        ("'rot' if step.applied == '[F1]' else 'other'", 6),
        ("{'[F1]': 'rot'}.get(step.applied, 'other')", 6),
        ("'rot' if 'F1' in step.applied else 'other'", 6),
        ("step.after.split()[0]", 6),
        ("step.after.lower()", 6),
        ("step.after[::-1]", 6),
        ("step.applied.strip('[]')", 6),
        ("f'{step.after}'.lower()", 3),
        ("str(len(step.after))", 3),
        ("step.after if random.random() < 0.999 else ''", 3),
        ("str(random.SystemRandom().random())", 3),
    ],
)
def test_a_template_that_would_write_false_traces_is_refused_at_its_line(alchemy, template, expression, line):
    with pytest.raises(SpecError, match=rf"(?s)(placeholder as text|is random).*t\.py:{line}:"):
        make(plugins=template(expression), template="mine", **ONE)
    assert f"t.py:{line}:" in alchemy("plugins check mine --plugin t.py", status=1).out


def test_a_template_for_each_record_gets_real_text(alchemy, template):
    expression = "'\\n'.join(('rot ' if s.applied == '[F1]' else '') + s.after.lower().replace(' ', '') for s in steps)"
    plugins = template(expression, "template(per_record=True)")
    (row,) = make(plugins=plugins, template="mine", **ONE)
    assert row["output"] == "rot no\non\nno <answer> N O"
    found = diagnose([row["output"], row["output"].replace("on", "oo")], [row, row], plugins=plugins)
    assert (found["four_way"]["both_right"], found["four_way"]["only_answer_right"]) == (1, 1)
    alchemy("run made.yaml --plugin t.py")
    alchemy("validate data --plugin t.py")


@pytest.mark.parametrize("mode", ["slip", "carry", "retry", "skip", "swap"])
def test_both_forms_of_a_template_take_edits_alike(template, mode):
    plugins = template("' <think> '.join(f'{s.after} {s.remaining}' for s in steps[:-1])", "template(per_record=True)")
    keys = {"chains": {"depth": [1, 4], "balance": "depth"}, "size": 60, "edits": {"mode": mode, "p": 0.5}}
    assert list(make(plugins=plugins, template="mine", **keys)) == list(make(**keys))


def test_a_random_template_for_each_record_is_refused(template):
    with pytest.raises(SpecError, match="is random"):
        make(plugins=template("random.choice(step.after)", "template(per_record=True)"), template="mine", **ONE)
