"""Primitives as Python programmers write them."""

import enum
import functools
from typing import Annotated

import pytest

import alchemy_core
from alchemy_core import PluginError, SpecError, primitive
from helpers import plugin

pytestmark = pytest.mark.usefixtures("one_process")


class Side(enum.Enum):
    LEFT = "left"
    RIGHT = "right"


def answer(made, **parameters):
    spec = {"transformations": {"G": {"primitive": made.name, **parameters}}, "chain": "G"}
    return alchemy_core.load(spec | {"elements": {"length": 3, "positions": list("ABC")}}, plugins=[made])[0]["answer"]


def take(batch, *, n: int):
    return batch[:, :n]


class Taker:
    def __call__(self, batch, alphabet, *, n: int = 2):
        return batch[:, :n]


@pytest.mark.parametrize("function", [functools.partial(take, n=2), Taker(), lambda batch: batch[:, :2]])
def test_factories_and_callables_are_given_a_name(function):
    assert answer(primitive(name="front", vectorized=True)(function)) == "A B"


def test_a_callable_without_a_name_is_refused():
    with pytest.raises(PluginError, match="name="):
        primitive(Taker())


def test_enums_tuples_and_annotated_arrive_as_annotated():
    @primitive(vectorized=True)
    def mine(
        batch, *, side: Side = Side.LEFT, span: Annotated[tuple[int, int], "from, to"], more: tuple[int, ...] = ()
    ):
        assert (type(side), type(span), type(more)) == (Side, tuple, tuple)
        return batch[:, [*range(*span), *more]][:, :: 1 if side is Side.LEFT else -1]

    assert (answer(mine, span=[0, 2]), answer(mine, span=(1, 3), side=Side.RIGHT, more=[0])) == ("A B", "A C B")
    with pytest.raises(SpecError, match="needs 2 values"):
        answer(mine, span=[1])


@pytest.mark.parametrize("body", ["return reversed(e)", "yield from e[::-1]", "return np.array(e)[::-1]"])
def test_any_iterable_of_atoms_and_names_for_type_checking(write, body):
    header = "from __future__ import annotations\nfrom typing import TYPE_CHECKING\n"
    header += "if TYPE_CHECKING:\n    from collections.abc import Sequence\n    from nowhere import Atoms\n"
    write("p.py", header + plugin(f"@primitive\ndef mine(e: Atoms, *, at: Sequence[int] = ()) -> Atoms:\n    {body}"))
    spec = {"transformations": {"G": {"primitive": "mine"}}, "chain": "G"}
    assert alchemy_core.load(spec, plugins="p.py")[1]["answer"] == "B A A A"


def annotated(element, n: int):
    return element


@pytest.mark.parametrize(
    ("decorator", "function", "mended"),
    [
        (primitive, lambda element, n=1: element, "(element, *, n=1)"),
        (primitive, lambda element, side="left": element, "(element, *, side='left')"),
        (primitive, lambda element, n=None: element, "(element, *, n=None)"),
        (primitive, lambda element, alphabet, n: element, "(element, alphabet, *, n)"),
        (primitive, annotated, "(element, *, n: int)"),
        (alchemy_core.elements, lambda rng, pairs=2: [], "(rng, *, pairs=2)"),
        (alchemy_core.edit, lambda step, n=2: None, "(step, *, n=2)"),
        (alchemy_core.objective, lambda learner, beta=0.5: [], "(learner, *, beta=0.5)"),
    ],
)
def test_a_missing_star_is_named(decorator, function, mended):
    with pytest.raises(PluginError, match=r"a `\*` is missing") as caught:
        decorator(name="mine")(function)
    assert f"def mine{mended}" in str(caught.value)


def test_a_bare_parameter_that_got_the_alphabet_is_named():
    mine = primitive(lambda element, n: element[::n], name="mine")
    with pytest.raises(PluginError, match=r"n gets the alphabet.*`\*,`"):
        alchemy_core.check_primitive(mine)
    with pytest.raises(SpecError, match=r"alphabet as n.*`\*,`"):
        answer(mine, n=2)


def test_a_name_without_its_keyword_is_refused():
    with pytest.raises(PluginError, match=r"@primitive\(name='flip'\)"):
        primitive("flip")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def mine(alphabet, element): ...", "the element comes first"),
        ("def mine(element, *, alphabet): ...", "put `alphabet` before the `*`"),
        ("def mine(element, **others): ...", "write the primitive as"),
        ("def mine(element, *, n: int = 2.5): ...", "the default of 'n', 2.5, is not of its type"),
        ("def mine(element, *, up: bool = 1): ...", "is not of its type"),
        ("def mine(element, *, side: Literal['left'] = 'lift'): ...", "is not of its type"),
        ("def mine(element, *, n: int): ...", 'example={"n": ...}'),
    ],
)
def test_a_newcomers_slip_is_named(alchemy, write, source, message):
    write("p.py", plugin(f"@primitive\n{source}"))
    printed = alchemy("plugins check --plugin p.py", status=None)
    assert message in printed.out + printed.err


@pytest.mark.parametrize("source", ["from alchemy import primitive", "@primitive\ndef mine(element): ..."])
def test_the_import_of_the_decorator_is_shown(write, source):
    with pytest.raises(PluginError, match="from alchemy_core import primitive"):
        alchemy_core.load("F1", plugins=write("p.py", source))


def test_data_of_a_parameter_that_defaults_to_none_validates(alchemy, write):
    write("p.py", plugin("@primitive\ndef mine(element, *, n: int = None):\n    return element[:n]"))
    write("s.yaml", "transformations: {G: {primitive: mine}}\nchain: G\nsize: 5")
    alchemy("run s.yaml --plugin p.py")
    alchemy("validate data/s.jsonl --plugin p.py")
