"""What goes on the axes, into the colours and into the panels."""

from pathlib import Path

import pytest

from alchemy_core.evaluate.scores.baselines import Baseline
from alchemy_core.lab.reporting.plots.choice import main_chart, needless_charts
from lab_helpers import charts_of
from made_up import made_up

SPEC = {"chain": "F1 F2", "size": 20, "splits": {"train": {}, "near": {}, "far": {"chain": "F3 F3"}}}


def plotted(keys=None, seeds=(0, 1), records=4, **options):
    experiment = made_up(SPEC | (keys or {}), seeds=seeds, records=records, **options)
    return experiment, charts_of()


def by_seed(outcomes, figure_of):
    return {outcome.seed: figure_of(outcome) for outcome in outcomes}


def steps_of(chart):
    return sorted({point.x for point in chart.points})


def test_a_plain_experiment_has_no_plot_with_nothing_to_show():
    assert set(plotted()[1]) == {"accuracy", "exact_match", "answer_exact_match", "edit_distance", "loss"}


def test_a_numeric_key_is_the_axis_and_another_takes_the_colours():
    chart = plotted({"sweep": {"template": ["cot", "no_cot"], "model.layers": [1, 2, 4]}}, seeds=[0])[1]["accuracy"]
    assert (chart.axis_label, chart.ticks) == ("Layers", ["1", "2", "4"])
    assert (chart.series_label, chart.series, chart.panels) == ("Template", ["CoT", "no CoT"], ["Near", "Far"])


def test_each_point_holds_the_seeds_of_its_variant_and_split():
    experiment, charts = plotted({"sweep": {"template": ["named", "bare"]}})
    shown = {
        (point.tick, point.panel.lower(), seed): value
        for point in charts["exact_match"].points
        for seed, value in point.estimate.values.items()
    }
    assert shown == {(row["sweep.template"], row["split"], row["seed"]): row["exact_match"] for row in experiment.rows}


def test_splits_of_one_length_each_lie_along_one_line():
    splits = {"train": {}, **{f"at_{length}": {"elements": {"length": length}} for length in (2, 3, 5)}}
    chart = plotted({"splits": splits})[1]["by_length"]
    assert (chart.panels, chart.series, chart.ticks) == ([""], [""], ["2", "3", "5"])


def test_splits_that_share_a_depth_stay_apart():
    chart = plotted({"splits": {"train": {}, "near": {"chains": ["F1", "F1 F2"]}, "far": {}}})[1]["by_depth"]
    assert [(point.series, point.x) for point in chart.points] == [("Near", 1), ("Near", 2), ("Far", 2)]


def test_each_split_continues_the_curve_that_it_is_most_alike():
    splits = {
        "train": {},
        "far": {"chain": "F3 F3", "elements": {"length": "2-3"}},
        "long": {"elements": {"length": "4-5"}},
        "short": {"elements": {"length": "2-3"}},
    }
    chart = plotted({"splits": splits}, records=20)[1]["by_length"]
    curves = {name: sorted(point.x for point in chart.points if point.series == name) for name in chart.series}
    assert curves == {"Far": [2, 3], "Long, Short": [2, 3, 4, 5]}


def test_splits_that_differ_only_in_their_range_are_pooled_where_they_meet():
    splits = {"train": {}, "short": {"elements": {"length": "2-3"}}, "long": {"elements": {"length": "3-6"}}}
    experiment, charts = plotted({"splits": splits}, seeds=[0], records=20)
    (point,) = [point for point in charts["by_length"].points if point.x == 3]
    groups = [outcome.scores["by_length"]["3"] for outcome in experiment.outcomes]
    assert groups[0]["accuracy"] != groups[1]["accuracy"]
    assert point.estimate.size.records == 10 + 5
    assert point.estimate.mean == pytest.approx(sum(group["answers"]["right"] for group in groups) / 15)
    assert point.outputs == {"stage": ["1"], "split": ["short", "long"], "length": ["3"]}


def test_a_validation_split_is_on_no_curve():
    splits = {"train": {}, "dev": {}, "test": {"elements": {"length": "4-5"}}}
    chart = plotted({"splits": splits, "training": {"validation": "dev"}}, records=20)[1]["by_length"]
    assert (chart.title, chart.series, len(chart.points)) == ("Test", [""], 2)


def test_a_curriculum_has_its_key_on_the_axis():
    chart = plotted(stages=[{}, *({"swept": {"elements.length": length}} for length in "56")])[1]["stages"]
    assert (chart.axis_label, chart.ticks) == ("Length, stage by stage", ["Train", "5", "6"])


def test_curves_run_on_through_the_stages():
    chart = plotted(stages=[{}, {}], curves=True)[1]["curves"]
    assert (steps_of(chart), chart.stage_ends) == (list(range(10, 201, 10)), [100])
    assert {point.outputs for point in chart.points} == {None}


def test_grpo_shows_its_reward_and_not_its_loss():
    charts = plotted(stages=[{}, {"objective": "grpo"}])[1]
    assert (steps_of(charts["loss"])[-1], steps_of(charts["reward"])[0]) == (100, 110)


def test_interventions_show_each_response_by_kind_and_step():
    experiment, charts = plotted({"splits": {"train": {}, "test": {}}}, interventions=["slip", "filler"])
    chart = charts["interventions_by_step"]
    place = ("Filler for the trace", "Keeps the original", 2)
    (point,) = [point for point in chart.points if (point.panel, point.series, point.x) == place]
    steps = by_seed(experiment.outcomes, lambda outcome: outcome.interventions["filler"]["by_step"]["2"])
    assert point.estimate.values == {seed: step["keeps_original"] for seed, step in steps.items()}
    assert len(charts["interventions"].points) == 2 * 3
    intervened = {"intervention": ["filler"], "outcome": ["keeps_original"], "intervened_step": ["2"]}
    assert point.outputs == {"stage": ["1"], "split": ["test"], **intervened}


def test_pass_at_k_stands_beside_guessing_and_counts_records_not_samples():
    keys = {"elements": {"alphabet": "A-D", "length": 2}, "size": 16, "splits": {"train": {}, "test": {}}}
    experiment, charts = plotted(keys, samples=4)
    last = charts["pass_at_k"].points[-1]
    assert last.estimate.values == by_seed(experiment.outcomes, lambda outcome: outcome.scores["pass_at_k"]["4"])
    assert (last.x, last.estimate.baseline) == (4, Baseline("guessing", pytest.approx(1 - (15 / 16) ** 4)))
    assert charts["accuracy"].points[0].estimate.size.records == 4


LENGTHS = {"train": {}, "test": {"elements": {"length": "3-5"}}}
TWO = {"sweep": {"template": ["named", "bare"]}}


@pytest.mark.parametrize(
    ("keys", "options", "main"),
    [
        (TWO, {}, "accuracy"),
        (TWO | {"splits": LENGTHS}, {}, "accuracy"),
        (TWO | {"splits": LENGTHS}, {"stages": [{"trained_on": {"by_length": {"4": True}}}]}, "by_length"),
        ({"splits": LENGTHS}, {}, "by_length"),
        ({"splits": LENGTHS}, {"interventions": ["slip"]}, "interventions"),
    ],
)
def test_the_main_plot_is_the_accuracy_unless_another_says_more(keys, options, main):
    assert main_chart(plotted(keys, seeds=[0], records=9, **options)[1]) == main


def test_a_plot_with_the_figures_of_another_is_needless():
    splits = {"train": {}, **{f"at_{length}": {"elements": {"length": length}} for length in (2, 3, 5)}}
    charts = plotted({"splits": splits})[1]
    assert needless_charts(charts, "by_length") == {"accuracy", "exact_match", "answer_exact_match"}


def test_a_plot_that_only_one_variant_has_is_named_after_it():
    plotted(TWO | {"splits": {"train": {}, "test": {}}}, seeds=[0], interventions=["slip"])
    path = Path("out/interventions.csv")
    path.write_text("".join(line for line in path.read_text().splitlines(keepends=True) if "named" not in line))
    titles = {name: chart.title for name, chart in charts_of().items()}
    assert titles["interventions"] == "Template: bare, Planted mistake"
    assert titles["interventions_by_step"].startswith("Template: bare")
    assert titles["accuracy"] == "Test"


def test_perturbations_are_drawn_where_every_seed_has_enough_and_curves_have_the_training_prompts():
    plotted({"splits": {"train": {}, "test": {}}})
    counted = {"all": (40, 40), "1": (10, 12), "2": (20, 9), "4": (10, 19)}
    lines = ["variant,split,seed,stage,intervention,step,records,counted,changes_answer,no_answer,changes_anyway"]
    for step, of_seeds in counted.items():
        lines += [f",test,{seed},1,perturb,{step},50,{count},0.5,0,{seed / 5}" for seed, count in enumerate(of_seeds)]
    Path("out/interventions.csv").write_text("\n".join(lines))
    header = "variant,split,seed,stage,step,accuracy,train_accuracy,metrics.words"
    Path("out/curves.csv").write_text(f"{header}\n,test,0,1,0,0,,3\n,test,0,1,50,0.5,0.9,7")

    charts = charts_of()
    assert ("interventions" in charts, steps_of(charts["perturbations_by_position"])) == (False, [1, 4])
    assert charts["perturbations"].points[0].estimate.baseline == Baseline("no perturbation", 0.1)
    curves = [(point.series, point.x, point.estimate.mean) for point in charts["curves"].points]
    assert curves == [("Test", 0, 0), ("Test", 50, 0.5), ("Training prompts", 50, 0.9)]
    assert charts["curves.words"].values == [3, 7]
