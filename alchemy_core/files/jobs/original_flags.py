"""The flags of DataAlchemy's generate_data.py, turned into a spec."""

from collections.abc import Sequence
from typing import Any

from alchemy_core.plugin import load_plugins
from alchemy_core.records import Dataset
from alchemy_core.spec import Keys, Places, resolve
from alchemy_core.utils.plain_data import as_text

_FLAG_OF_KEY: dict[Keys, str] = {
    ("chain",): "--transformations",
    ("elements", "length"): "--element-length",
    ("transformations", "F1"): "--rot-n",
    ("transformations", "F2"): "--pos-n",
    ("size",): "--downsample-to",
}
"""An error in one of these keys names its flag."""


def original_dataset(
    chain: Sequence[str], length: int, rot_n: int, pos_n: int, no_cot: bool, downsample_to: int | None, seed: int
) -> Dataset:
    """The dataset of `alchemy generate`. A sample that is no smaller than the whole gives the whole."""
    document = {
        "seed": seed,
        "chain": " ".join(chain),
        "elements": {"length": length},
        "transformations": {"F1": {"n": rot_n}, "F2": {"n": pos_n}},
        "template": "no_cot" if no_cot else "cot",
    }
    whole = _dataset_of(document | {"size": None})
    if downsample_to and downsample_to < whole.size:
        return _dataset_of(document | {"size": downsample_to})
    return whole


def _dataset_of(document: dict[str, Any]) -> Dataset:
    places = Places("generate", _FLAG_OF_KEY)
    return Dataset(resolve(as_text(document), "generate", places, load_plugins()))
