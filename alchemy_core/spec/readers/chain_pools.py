"""Reading `chain` and `chains`: one chain, a list of them, or a pool."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.keys.declarations import read_keys
from alchemy_core.spec.places import Keys
from alchemy_core.spec.settings.splits import Chain, ChainPool
from alchemy_core.spec.symbols import chain_label, chain_words, read_chain, read_names
from alchemy_core.utils.wording import quote, suggest


class ChainReader:
    """Reads the chains of one component, after inheritance. Where they are at fault, it gives none."""

    def __init__(
        self, level: Mapping[str, Any], faults: SpecFaults, split_names: Sequence[str | None], is_complete: bool
    ) -> None:
        self._level = level
        self._known = level["transformations"]
        self._faults = faults
        self._split_names = split_names
        self._is_complete = is_complete

    def read(self, keys: Keys) -> tuple[Chain, ...] | ChainPool:
        """`keys` lead to the component, if that names the chains."""
        if "chain" in self._level:
            return self._one(self._level["chain"], (*keys, "chain"))

        given = self._level.get("chains")
        if isinstance(given, list):
            return self._listed(given, (*keys, "chains"))
        if given is not None:
            return self._pool(given, (*keys, "chains")) or ()
        if self._is_complete:
            self._faults.add(keys, "no chain is given; add one, such as `chain: [F1, F2]`")
        return ()

    def _one(self, given: str | list[str], keys: Keys) -> tuple[Chain, ...]:
        with self._faults.at(*keys):
            items = given if isinstance(given, list) else []
            if len(items) > 1 and any(len(chain_words(item)) > 1 for item in items):
                raise ValueError("is one chain, so each item is one transformation; did you mean chains?")
            return (read_chain(given, self._known),)
        return ()

    def _listed(self, given: Sequence[Any], keys: Keys) -> tuple[Chain, ...]:
        chains: dict[Chain, None] = {}
        for number, text in enumerate(given):
            with self._faults.at(*keys, number):
                chain = read_chain(text, self._known)
                if chain in chains:
                    raise ValueError(f"the chain {chain_label(chain)} is given twice")
                chains[chain] = None
        return tuple(chains)

    def _pool(self, given: Mapping[str, Any], keys: Keys) -> ChainPool | None:
        """The pool with both `depths` and `steps` filled in."""
        pool = read_keys(ChainPool, given, partial(self._faults.at, *keys))
        if pool.unlike is not None and pool.unlike not in self._split_names:
            mend = suggest(pool.unlike, filter(None, self._split_names))
            self._faults.add((*keys, "unlike"), f"unknown split {quote(pool.unlike)}; {mend}")

        if pool.steps:
            steps = [self._choices(names, (*keys, "steps", number)) for number, names in enumerate(pool.steps)]
            return replace(pool, depths=(len(steps),), steps=tuple(steps))

        names = tuple(self._known) if pool.of is None else pool.of
        choices = self._choices(names, (*keys, "of"))
        if "depth" not in given and self._is_complete:
            self._faults.add(keys, "needs a depth, such as `depth: 2`, or a pool for each of its steps")
        if not pool.depths:
            return None
        return replace(pool, steps=(choices,) * max(pool.depths))

    def _choices(self, given: tuple[str, ...], keys: Keys) -> tuple[str, ...]:
        """The transformations that a step may have, sorted."""
        with self._faults.at(*keys):
            names = read_names(given, self._known)
            if len(set(names)) < len(names):
                raise ValueError("a transformation is given twice")
            return tuple(sorted(names))
        return ()
