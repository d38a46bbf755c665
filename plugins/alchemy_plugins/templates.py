"""The built-in templates. The last step's element is the answer, which the engine writes."""

from collections.abc import Sequence

from alchemy_core import Step, template

REVISION = "0.1.0", "4ce738b1d032f0d7"  # change it with any edit that changes a record


@template
def cot(steps: Sequence[Step]) -> str:
    """The published trace: each intermediate element, and the transformations still to come."""
    return " <think> ".join(f"{step.after} {step.remaining}" for step in steps[:-1])


@template
def no_cot(steps: Sequence[Step]) -> str:
    """No trace: the output is the bare answer."""
    return ""


@template
def named(steps: Sequence[Step]) -> str:
    """Each step names its transformation, and then gives its element."""
    earlier = [f"{step.applied} {step.after} <think>" for step in steps[:-1]]
    return " ".join([*earlier, steps[-1].applied])


@template
def bare(steps: Sequence[Step]) -> str:
    """Only the intermediate elements."""
    return " <think> ".join(step.after for step in steps[:-1])


@template
def filler(steps: Sequence[Step]) -> str:
    """The control: as many tokens as cot has, each of them <filler>."""
    parts = []
    for step in steps[:-1]:
        remaining = len(steps) - step.number
        parts.append(step.filler + " <filler>" * remaining)
    return " <filler> ".join(parts)
