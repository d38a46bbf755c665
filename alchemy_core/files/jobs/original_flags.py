"""The flags of the original's generate_data.py, as a spec."""

from collections.abc import Sequence

from alchemy_core.plugin import load_plugins
from alchemy_core.records import Dataset
from alchemy_core.spec import Keys, Places, as_text, resolve

AMOUNT_FLAGS = {"F1": "--rot-n", "F2": "--pos-n"}
_FLAGS: dict[Keys, str] = {
    ("chain",): "--transformations",
    ("elements", "length"): "--element-length",
    **{("transformations", name): flag for name, flag in AMOUNT_FLAGS.items()},
    ("size",): "--downsample-to",
}


def original_dataset(
    chain: Sequence[str], length: int, rot_n: int, pos_n: int, no_cot: bool, downsample_to: int | None, seed: int
) -> Dataset:
    document = {
        "seed": seed,
        "chain": " ".join(chain),
        "elements": {"length": length},
        "transformations": {"F1": {"n": rot_n}, "F2": {"n": pos_n}},
        "template": "no_cot" if no_cot else "cot",
    }

    def resolved(size: int | None) -> Dataset:
        source = Places("generate", _FLAGS)
        return Dataset(resolve(as_text(document | {"size": size}), "generate", source, load_plugins()))

    everything = resolved(None)
    return resolved(downsample_to) if downsample_to and downsample_to < everything.size else everything
