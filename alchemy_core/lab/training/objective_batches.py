"""Calling a stage's objective, and checking each batch that it yields."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from alchemy_core.errors import AlchemyError, PluginError
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_core.lab.training.learner import Learner
from alchemy_core.plugin import WeightedTokens
from alchemy_core.utils.arrays.rows import PAD, Rows
from alchemy_core.utils.wording import plural

_RESERVED_FIGURES = ("step", "loss", "validation_loss")


def objective_batches(learner: Learner, model: Model, job: TrainingJob) -> Iterator[WeightedTokens]:
    """The objective's batch for each step that is left, or none at all where it kept no label."""
    objective = job.run.registry.objectives[job.stage.objective]
    keys = objective.parameters.convert(job.stage.keys)
    steps = learner.steps

    count = 0
    try:
        for _, batch in zip(steps, objective(learner, **keys), strict=False):
            if fault := _batch_fault(batch, model):
                raise PluginError(f"the objective {objective.name} yielded {fault}{objective.definition_line}")
            count += 1
            yield batch
    except (AlchemyError, OSError):
        raise
    except Exception as error:
        failure = objective.describe_failure(error)
        raise PluginError(f"the objective {objective.name} raised {failure}") from error

    kept_no_label = objective.learns_from == "labels" and count == 0 and steps.start == 0
    if count < len(steps) and not kept_no_label:
        fault = f"ended after {plural(count, 'step')} of {len(steps):,}; yield a batch for each of learner.batches()"
        raise PluginError(f"the objective {objective.name} {fault}{objective.definition_line}")


def _batch_fault(batch: object, model: Model) -> str | None:
    """What is wrong with a batch, in words that follow "yielded"."""
    if not isinstance(batch, WeightedTokens):
        return f"a {type(batch).__name__}, and not WeightedTokens"

    tokens = batch.tokens
    weights = batch.weights
    if not (isinstance(tokens, np.ndarray) and isinstance(weights, np.ndarray) and tokens.dtype == np.int64):
        return "tokens that are no NumPy array of int64, or weights that are no NumPy array"
    if tokens.ndim != 2 or not tokens.size or weights.shape != tokens.shape:
        return f"tokens of the shape {tokens.shape} and weights of {weights.shape}; both must be (rows, tokens)"
    if fault := _tokens_fault(tokens, model):
        return fault
    if not (np.isfinite(weights).all() and 0 < batch.temperature < math.inf):
        return "weights that are not finite, or a temperature that is not above 0"
    return _figures_fault(batch.figures)


def _tokens_fault(tokens: Rows, model: Model) -> str | None:
    if tokens.shape[1] > model.context:
        return f"rows of {tokens.shape[1]:,} tokens, but the model's context is {model.context:,}"

    is_padding = tokens == PAD
    has_token_after_padding = (is_padding[:, :-1] > is_padding[:, 1:]).any()
    if tokens.min() < PAD or tokens.max() >= model.tokenizer.size or has_token_after_padding:
        return f"tokens outside 0 to {model.tokenizer.size - 1:,}; -1 may only pad the end of a row"
    return None


def _figures_fault(figures: Mapping[str, object]) -> str | None:
    for name, value in figures.items():
        if name in _RESERVED_FIGURES or not name.isidentifier():
            return f"a figure named {name!r}; use letters, digits and _, and none of {', '.join(_RESERVED_FIGURES)}"
        if not (isinstance(value, int | float | np.number) and math.isfinite(value)):
            return f"the figure {name} as {value!r:.60}, and not as a finite number"
    return None
