"""Calling a primitive on rows of one length, and holding it to its contract."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.api.registry import describe_failure
from alchemy_core.arrays import rows
from alchemy_core.arrays.rows import Rows
from alchemy_core.errors import PluginError
from alchemy_core.spec.model import Call
from alchemy_core.wording import quote

MAX_RESULT = 65_536
_EMPTY = "returned an empty element, but an element has at least one atom"


@dataclass(frozen=True)
class Caller:
    """Calls primitives over one alphabet."""

    alphabet: tuple[str, ...]

    @cached_property
    def _atoms(self) -> NDArray[Any]:
        return np.array(self.alphabet, object)

    @cached_property
    def _indices(self) -> Mapping[str, int]:
        return {atom: index for index, atom in enumerate(self.alphabet)}

    def __call__(self, call: Call, batch: Rows) -> Rows:
        """Apply the primitive. Its own exceptions pass through; a result that is nonsense is a PluginError."""
        result = self._vectorized(call, batch) if call.primitive.vectorized else self._plain(call, batch)
        if result.shape[1] > MAX_RESULT:
            raise PluginError(f"returned {result.shape[1]:,} atoms, but an element has at most {MAX_RESULT:,}")
        return result

    def explain(self, call: Call, batch: Rows, error: BaseException) -> str:
        """Say on which element, and on which of its author's lines, a primitive failed."""
        while len(batch) > 1:
            for half in np.array_split(batch, 2):
                try:
                    self(call, half)
                except (Exception, SystemExit) as narrower:
                    batch, error = half, narrower
                    break
            else:
                break
        code = getattr(call.primitive.function, "__code__", None)
        failure = describe_failure(error, code and code.co_filename)
        if code and "\n  " not in failure:
            failure += f"\n  {code.co_filename}:{code.co_firstlineno}: def {call.primitive.name}"
        where = "the element" if len(batch) == 1 else f"a batch of {len(batch)} that starts with"
        return f"failed on {where} {quote(self.spell(batch[0]))}: {failure}"

    def spell(self, element: Rows) -> str:
        return " ".join(self._atoms[element[element != rows.PAD]])

    def _vectorized(self, call: Call, batch: Rows) -> Rows:
        batch = batch.view()
        batch.flags.writeable = False
        result = call.primitive.function(batch, self.alphabet, **call.parameters)
        if not isinstance(result, np.ndarray) or result.dtype.kind not in "iu":
            found = f"an array of {result.dtype}" if isinstance(result, np.ndarray) else quote(result)
            raise PluginError(f"returned {found}, not an array of integers")
        if result.ndim != 2 or len(result) != len(batch):
            raise PluginError(f"returned the shape {result.shape} for {batch.shape}, not a row for each record")
        counts = None
        if type(result) is not np.ndarray:  # a masked array drops its masked atoms
            keep = ~np.ma.getmaskarray(result)
            result, counts = np.asarray(result)[keep], keep.sum(axis=1)
        values: Rows = result.astype(np.int64, copy=False)
        if not values.size or (counts is not None and not counts.all()):
            raise PluginError(_EMPTY)
        if values.view(np.uint64).max() >= len(self.alphabet):
            found = values[(values < 0) | (values >= len(self.alphabet))][0]
            raise PluginError(f"returned the index {found}, outside the alphabet's 0 to {len(self.alphabet) - 1}")
        return values if counts is None else rows.from_flat(values, counts)

    def _plain(self, call: Call, batch: Rows) -> Rows:
        function, alphabet, parameters = call.primitive.function, self.alphabet, call.parameters
        # Lists that are made and dropped one by one keep the garbage collector idle.
        elements = map(list, zip(*self._atoms.take(batch.T).tolist(), strict=True))
        atoms: list[Any] = []
        counts = []
        for element in elements:
            result = function(element, alphabet, **parameters) if parameters else function(element, alphabet)
            if type(result) is not list and not isinstance(result, list | tuple):
                raise PluginError(f"returned {quote(result)}, not a list of atoms")
            atoms += result
            counts.append(len(result))
        if not all(counts):
            raise PluginError(_EMPTY)
        try:
            values = np.fromiter(map(self._indices.__getitem__, atoms), np.int64, len(atoms))
        except (KeyError, TypeError):
            foreign = next(atom for atom in atoms if atom not in alphabet)
            mend = "" if isinstance(foreign, str) else "; atoms are strings"
            raise PluginError(f"returned {quote(foreign)}, which is not an atom of the alphabet{mend}") from None
        return rows.from_flat(values, np.array(counts))
