from collections.abc import Sequence

from alchemy_core import Batch, hookimpl, primitive, template


@primitive
def add(element: list[str], alphabet: Sequence[str], *, atom: str = "A", steps: int = 1) -> list[str]:
    """Append an atom."""
    return element + [atom] * steps


@primitive(vectorized=True, example={"a": 3})
def multiply(batch: Batch, alphabet: Sequence[str], *, a: int) -> Batch:
    """Multiply each index."""
    return batch * a % len(alphabet)


@template
def worked(steps):
    """Each step shows what goes into it."""
    return " <think> ".join(
        f"{step.number} {step.applied} {step.before}" + (f" then {step.remaining}" if step.remaining else "")
        for step in steps
    )


@hookimpl
def alchemy_primitives():
    return [add, multiply]


@hookimpl
def alchemy_templates():
    return [worked]
