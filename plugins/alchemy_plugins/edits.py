"""The built-in edits."""

from alchemy_core import Change, Draft, edit

REVISION = "0.1.0", "f5cba3525b62d1f9"  # change it with any edit that changes a record


@edit
def slip(step: Draft) -> Change:
    """A wrong element; later steps and the answer are right."""
    return Change(step.hit, shown=step.wrong)


@edit
def carry(step: Draft) -> Change:
    """A wrong element, from which later steps and the answer follow."""
    return Change(step.hit, shown=step.wrong, carried=True)


@edit
def retry(step: Draft) -> Change:
    """A wrong element, <back>, and then the right one."""
    return Change(step.hit, retracted=step.wrong)


@edit
def skip(step: Draft, *, first: int = 0) -> Change:
    """The step is left out. With `first`, so many steps are left out at the start of every record."""
    return Change(step.hit | (step.number <= first), hidden=True)


@edit
def swap(step: Draft) -> Change:
    """Another record's reasoning, before this record's answer. Here `p` is the share of records."""
    return Change(step.record_hit, swapped=True)
