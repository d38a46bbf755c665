from pathlib import Path

from alchemy_core.lab.report.report_files import write_report
from helpers import files
from made_up import made_up

SPEC = {"chain": "F1 F2", "size": 20, "splits": {"train": {}, "test": {}}}
MARKUP = "<script>$x$"


def written(experiment):
    write_report(experiment, f"# {MARKUP}", MARKUP)
    return Path("out/report.html").read_text(encoding="utf-8")


def test_users_text_stays_text(report):
    experiment = made_up(SPEC | {"sweep": {"seed": [1]}, "labels": {"seed=1": MARKUP}}, seeds=[0])
    for page in (written(experiment), experiment._repr_html_()):
        assert "&lt;script&gt;$x$" in page
        assert MARKUP not in page


def test_the_page_shows_each_plot_and_says_what_is_not_causal():
    spec = SPEC | {"chains": ["F1 F2", "F1 F2 F3"]}
    del spec["chain"]
    page = written(made_up(spec, seeds=[0], stages=[{}, {"objective": "grpo"}], interventions=["slip"], curves=True))
    plots = [path for path in files("out/plots") if path.endswith(".pdf") and "answer_exact_match" not in path]
    assert page.count("data:image/png") == len(plots) == 11
    assert "and still not use them" in page


def test_a_plot_that_could_not_be_read_is_left_out_with_a_note(report):
    splits = {"train": {}, **{f"test_{number}": {} for number in range(37)}}
    page = written(made_up(SPEC | {"splits": splits, "sweep": {"seed": [0, 1]}}, seeds=[0], records=1))
    assert "plots/accuracy is left out" in page


def test_characters_that_no_font_has_get_a_note():
    unassigned = "\u0378"
    page = written(made_up(SPEC | {"labels": {"accuracy": f"é{unassigned}"}}, seeds=[0], records=1))
    assert "no installed font has" in page
