"""Which tokens abacus positions count, and the refusal of records in which they would count nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from alchemy_core.errors import SpecError
from alchemy_core.files import Source
from alchemy_core.lab.models.tokenizer import Tokenizer
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.utils.wording import listing

_TRIED_RECORDS = 500


def with_atoms(model: ModelSettings, sources: Iterable[Source], symbols: Sequence[str]) -> ModelSettings:
    """The settings with the very tokens that abacus positions count, for these records and this vocabulary."""
    if model.positions != "abacus":
        return model

    atoms = set(model.atoms) or _usual_atoms(sources, symbols)
    if model.tokenizer == "characters":
        atoms = set("".join(atoms))
    return replace(model, atoms=tuple(sorted(atoms)))


def _usual_atoms(sources: Iterable[Source], symbols: Sequence[str]) -> set[str]:
    """The alphabet of chains. Tasks and files state none, so there it is the words of letters and digits."""
    words = set(filter(str.isalnum, symbols))
    atoms: set[str] = set()
    for source in sources:
        split = source.split
        if split is None or source.files or split.tasks:
            atoms |= words
        if split and split.components:
            atoms.update(split.rules.alphabet)
    return atoms


def refuse_idle_abacus(model: ModelSettings, tokenizer: Tokenizer, trained: Iterable[Source]) -> None:
    """Refuse abacus positions where no run in training is longer than one token."""
    if model.positions != "abacus":
        return

    atoms = set(model.atoms)
    counted = [token for token, symbol in enumerate(tokenizer.symbols()) if symbol in atoms]
    for source in trained:
        table = source.sampled(_TRIED_RECORDS, "measured")
        tokens, _ = tokenizer.records(table["input"], table["output"])
        is_atom = np.isin(tokens, counted)
        if (is_atom[:, 1:] & is_atom[:, :-1]).any():
            return

    if model.tokenizer == "characters":
        mend = "A space ends a run, so write atoms without spaces (notation: compact), or use model.tokenizer: symbols"
    else:
        mend = "To count the digits of numbers, set model.tokenizer: characters; to count other symbols, model.atoms"
    raise SpecError(
        f"model.positions: abacus counts the atoms of a run, but no two atoms ({listing(model.atoms, 5) or 'none'}) "
        f"adjoin in the training records. {mend}"
    )
