"""The control: how a model's outputs for its own training prompts are scored."""

from alchemy_core.evaluate import Scores
from alchemy_core.files import Source
from alchemy_core.lab.results.outcomes import Control
from alchemy_core.lab.testing.edited_labels import has_edited_labels


def control_from(scores: Scores, source: Source) -> Control:
    """The exact match on the training records, or the accuracy if that is low and right outputs may differ."""
    exact_match = Control(scores["full"]["exact_match_accuracy"])
    if exact_match.learned or not allows_other_outputs(source):
        return exact_match
    return Control(scores["accuracy"], "accuracy")


def allows_other_outputs(source: Source) -> bool:
    """Whether a right output need not equal its label.

    A task may allow its steps in several orders, and files may hold random traces without saying so.
    """
    has_tasks = bool(source.split and source.split.tasks)
    return has_tasks or bool(source.files) or has_edited_labels(source)
