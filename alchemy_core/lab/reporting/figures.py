"""Which cells of the stored results become rows of the long table."""

from collections.abc import Iterator
from dataclasses import replace

from alchemy_core.evaluate import Baseline, Filters, SampleSize
from alchemy_core.lab.reporting.measurements import Measurement
from alchemy_core.lab.reporting.stored.results import Result, StoredExperiment, file_of
from alchemy_core.lab.reporting.stored.sheets import Line
from alchemy_core.lab.results.columns import BASELINE, LOGGED, METRIC, OBJECTIVE_FIGURES, RESPONSES
from alchemy_core.spec import PERTURB

PROBES = {"probe": "accuracy", "untrained": "untrained_accuracy", "shuffled": "shuffled_accuracy"}
"""The figures of probes, with their columns."""
PERTURBED = ("changes_answer", "no_answer", "changes_anyway")
"""The figures of the intervention `perturb`."""
METRIC_CURVE = "curves."
"""Begins the name of a metric's figure during training."""


def measurements(experiment: StoredExperiment) -> list[Measurement]:
    """The long table of an experiment.

    A figure that does not exist or says nothing has no row. A variant that `select` dropped has only the figures
    that decided so.
    """
    rows: list[Measurement] = []
    for result in experiment.shown:
        counting = [*_answer_rows(result), *_output_rows(result), *_intervention_rows(result)]
        rows += _with_outputs(counting, experiment, result)
        rows += _baseline_rows(result)
        rows += _probe_rows(result)
        rows += _curve_rows(result)
        rows += _loss_rows(result)
        rows += _until_rows(result)
    for result in experiment.deciding:
        rows += _with_outputs(list(_selection_rows(result)), experiment, result)
    return rows


def sample_size(line: Line) -> SampleSize:
    """What the accuracy in a line rests on."""
    records = line.needed_count("records", 1)
    trials = line.number("trials") or records
    if not trials > 0:
        raise line.error("trials", "is not above 0")
    return SampleSize(records, line.count("problems") or records, trials)


def _with_outputs(rows: list[Measurement], experiment: StoredExperiment, result: Result) -> list[Measurement]:
    """The rows, each with the result's keys added to its filters, if the page holds the result's outputs."""
    if not (result.variant.is_chosen and file_of(experiment.folder, result.row)):
        return [replace(row, outputs=None) for row in rows]
    whose = {key: [value] for key, value in result.keys.items() if key != "seed"}
    return [replace(row, outputs={**whose, **(row.outputs or {})}) for row in rows]


def _highest_baseline(line: Line) -> Baseline | None:
    name = line.text("baseline")
    if name == "replay":
        return _replay(line, "baseline_accuracy")
    return Baseline(name, line.needed_share("baseline_accuracy")) if name else None


def _replay(row: Line, column: str) -> Baseline | None:
    share = row.share(column)
    if share is None:
        return None
    return Baseline("replay", share, is_lower_bound=bool(row.flag("replay_is_lower_bound")) and share < 1)


def _answer_rows(result: Result) -> Iterator[Measurement]:
    row = result.row
    yield Measurement(result, "accuracy", row.needed_share("accuracy"), sample_size(row), _highest_baseline(row))

    for grouping, groups in result.groups.items():
        for value, line in groups.items():
            accuracy = line.needed_share("accuracy")
            baseline = _highest_baseline(line)
            outputs = {_filter_of(grouping): [value]}
            yield Measurement(result, grouping, accuracy, sample_size(line), baseline, group=value, outputs=outputs)

    yield from _sample_rows(result)
    for column in row.columns(METRIC):
        yield Measurement(result, column, row.number(column) or 0.0)


def _filter_of(grouping: str) -> str:
    """The key by which outputs are filtered: `depth`, `length` or `tag.NAME`."""
    return grouping.removeprefix("by_")


def _sample_rows(result: Result) -> Iterator[Measurement]:
    """The figures of several samples for each record."""
    row = result.row
    written = [column.removeprefix("pass_at_") for column in row.columns("pass_at_")]
    all_k = sorted(int(k) for k in written if k.isdecimal())
    for k in all_k:
        baseline = _highest_baseline(row)
        guessing = row.share(f"guess_pass_at_{k}")
        if guessing is not None and (baseline is None or round(guessing, 9) >= round(baseline.share, 9)):
            baseline = Baseline("guessing", guessing)
        yield Measurement(result, "pass_at_k", row.needed_share(f"pass_at_{k}"), sample_size(row), baseline, at=k)
    if all_k:
        majority = row.needed_share("majority_accuracy")
        yield Measurement(result, "majority_accuracy", majority, sample_size(row), at=all_k[-1])


def _selection_rows(result: Result) -> Iterator[Measurement]:
    row = result.row
    yield Measurement(result, "selection", row.needed_share("accuracy"), sample_size(row))

    loss = row.number("validation_loss")
    if loss is not None:
        yield Measurement(result, "selection_loss", loss)


def _output_rows(result: Result) -> Iterator[Measurement]:
    """The figures that compare outputs with their labels. There are none where edits changed the labels."""
    row = result.row
    exact_match = row.share("exact_match")
    if exact_match is None:
        return

    size = sample_size(row)
    answer_baseline = _highest_baseline(row)
    has_reasoning = bool(row.text("reasoning_exact_match"))  # no guess writes a trace
    output_baseline = _replay(row, "replay_exact_match") if has_reasoning else answer_baseline
    yield Measurement(result, "exact_match", exact_match, size, output_baseline)

    if (share := row.share("answer_exact_match")) is not None:
        yield Measurement(result, "answer_exact_match", share, size, answer_baseline)
    if (share := row.share("with_reasoning_exact_match")) is not None:
        yield Measurement(result, "reasoning_exact_match", share, baseline=_replay(row, "replay_reasoning_exact_match"))

    if row.flag("one_word_answers"):
        return
    if (distance := row.share("edit_distance")) is not None:
        yield Measurement(result, "edit_distance", distance)
    if row.flag("bleu_applies"):
        yield Measurement(result, "corpus_bleu", row.needed_share("corpus_bleu"))


def _baseline_rows(result: Result) -> Iterator[Measurement]:
    """Every baseline that is known. The other figures carry only the highest."""
    row = result.row
    columns = {
        f"{BASELINE}guessing": "guess_accuracy",
        f"{BASELINE}commonest answer": "commonest_answer_share",
        f"{BASELINE}replay": "replay_accuracy",
    }
    columns |= {column: column for column in row.columns(BASELINE)}
    for figure, column in columns.items():
        if (share := row.share(column)) is not None:
            yield Measurement(result, figure, share)


def _intervention_rows(result: Result) -> Iterator[Measurement]:
    """The responses at each step, and at 0 those over all steps. Where no trace could be changed, there are none."""
    for line in result.interventions:
        kind = line.text("intervention")
        counted = line.needed_count("counted")
        step = 0 if line.text("step") == "all" else line.needed_count("step")
        is_perturbation = kind == PERTURB and "changes_answer" in line.cells
        if not step:
            left_out = 1 - counted / line.needed_count("records", 1)
            yield Measurement(result, "not_perturbed" if is_perturbation else "left_out", left_out, intervention=kind)

        size = sample_size(result.row).of_subset(counted)
        figures = PERTURBED if is_perturbation else RESPONSES
        for figure in figures:
            share = line.share(figure)
            if share is not None and counted:
                outputs = _intervened_outputs(kind, figure, step)
                baseline = _unperturbed(line) if figure == "changes_answer" else None
                yield Measurement(result, figure, share, size, baseline, at=step, intervention=kind, outputs=outputs)


def _intervened_outputs(kind: str, response: str, step: int) -> Filters:
    outputs = {"intervention": [kind], "outcome": [response]}
    if step:
        outputs["intervened_step"] = [str(step)]
    return outputs


def _unperturbed(line: Line) -> Baseline:
    return Baseline("no perturbation", line.needed_share("changes_anyway"))


def _probe_rows(result: Result) -> Iterator[Measurement]:
    for line in result.probes:
        records = line.needed_count("records", 1)
        layer = line.needed_count("layer")
        size = SampleSize(records, problems=records, trials=records)
        for figure, column in PROBES.items():
            yield Measurement(result, figure, line.needed_share(column), size, at=layer, step=line.text("step"))


def _until_rows(result: Result) -> Iterator[Measurement]:
    if (steps := result.row.count("steps_to_learn")) is not None:
        yield Measurement(result, "steps_to_learn", steps)
    elif (steps := result.row.count("not_learned_by")) is not None:
        yield Measurement(result, "steps_to_learn", steps, is_lower_bound=True)


def _curve_rows(result: Result) -> Iterator[Measurement]:
    """The figures that were followed during training. Steps count on through the stages."""
    for line in result.curve:
        figures = {"curve": "accuracy", "train_curve": "train_accuracy"}
        figures |= {METRIC_CURVE + column.removeprefix(METRIC): column for column in line.columns(METRIC)}
        yield from _at_step(result, line, figures)


def _loss_rows(result: Result) -> Iterator[Measurement]:
    """The losses and the objective's figures."""
    for line in result.stage.checks:
        columns = ["loss", "validation_loss", *OBJECTIVE_FIGURES, *line.columns(LOGGED)]
        if result.row.text("learns_from") == "rewards":  # there the loss is about 0, whatever the model can do
            columns.remove("loss")
        yield from _at_step(result, line, {column: column for column in columns})


def _at_step(result: Result, line: Line, columns: dict[str, str]) -> Iterator[Measurement]:
    """The figures of a line that has a training step. `columns` has the column of each."""
    step = line.needed_count("step")
    for figure, column in columns.items():
        if (value := line.number(column)) is not None:
            yield Measurement(result, figure, value, at=step)
