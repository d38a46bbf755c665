"""Notes on the labels of a spec that name nothing."""

from collections.abc import Iterator, Sequence

from alchemy_core.lab.planning.swept_values import as_written
from alchemy_core.lab.reporting.default_labels import FIGURES
from alchemy_core.lab.reporting.labels import words_of
from alchemy_core.lab.results.columns import LOGGED, METRIC, grouped_by, groups_in, metric_columns
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.spec import Spec
from alchemy_core.utils.wording import quote, suggest


def notes_on_unused_labels(outcomes: Sequence[SplitOutcome], variants: Sequence[Spec] = ()) -> list[str]:
    """A note for each label that names nothing, either in the outcomes or in these variants, which need have none."""
    names = list(FIGURES)
    for spec in variants:
        names += _names_in_spec(spec)
    for outcome in outcomes:
        names += _names_in_outcome(outcome)
    known = dict.fromkeys(names)
    known_settings = {words_of(name) for name in known if "=" in name}

    given = lab_settings(outcomes[0].spec).labels
    unused = [name for name in given if name not in known and words_of(name) not in known_settings]
    return [f"labels: {quote(name)} names nothing in this report; {suggest(name, known)}" for name in unused]


def _names_in_spec(spec: Spec) -> Iterator[str]:
    """The names in a spec that a label may have."""
    yield from (name for name in spec.splits if name)
    yield from (METRIC + name for name in spec.evaluation.metrics)

    settings = list(spec.swept.items())
    for number, stage in enumerate(lab_settings(spec).stages, 1):
        settings += [("stage", number), *stage.shown.items()]
    for key, value in settings:
        yield key
        yield f"{key}={as_written(value)}"


def _names_in_outcome(outcome: SplitOutcome) -> Iterator[str]:
    """The names in an outcome that a label may have."""
    stage = outcome.stage
    yield outcome.split
    yield stage.split
    yield f"stage={stage.number}"
    yield from metric_columns(outcome.scores)
    yield from (LOGGED + name for name in stage.history[-1].figures)
    yield from (grouping for grouping, groups in groups_in(outcome.scores).items() if groups)
    yield from map(grouped_by, groups_in(outcome.scores))
    for key, value in (*outcome.swept.items(), *stage.swept.items()):
        yield key
        yield f"{key}={value}"
