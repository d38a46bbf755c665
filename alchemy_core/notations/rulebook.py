"""All the rules that some records may follow."""

from collections.abc import Iterable

import pyarrow as pa

from alchemy_core.engine.core import Engine
from alchemy_core.notations.explain import instructions
from alchemy_core.notations.prompts import engines_of
from alchemy_core.spec.model import Spec


class Rulebook:
    """Several sets of rules, in the order in which they are tried."""

    def __init__(self, engines: Iterable[Engine]) -> None:
        self.engines = list(engines)

    @classmethod
    def of(cls, *specs: Spec, or_no_trace: bool = False) -> "Rulebook":
        """The rules of all splits. With `or_no_trace`, each also comes with bare answers."""
        return cls(engines_of(specs, or_no_cot=or_no_trace))

    def __add__(self, other: "Rulebook") -> "Rulebook":
        return Rulebook([*self.engines, *other.engines])

    @property
    def alphabets(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(engine.rules.alphabet for engine in self.engines))

    def explain(self, records: pa.Table) -> list[str]:
        """For each record, its rules in plain language."""
        return instructions(self.engines, records)
