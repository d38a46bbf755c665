"""The audit: how each test split differs from the training split."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.api.discovery import Plugins, StrPath
from alchemy_core.arrays.keysets import find
from alchemy_core.auditing.profile import Profile, profile_datasets, profile_files
from alchemy_core.auditing.replay import equivalents, replay_baseline
from alchemy_core.data.dataset import Dataset
from alchemy_core.data.loading import splits_of
from alchemy_core.errors import AlchemyError
from alchemy_core.files.names import split_name
from alchemy_core.files.sources import rulebook_for
from alchemy_core.spec.load import Loader, Overrides
from alchemy_core.spec.model import Chain
from alchemy_core.spec.symbols import chain_label
from alchemy_core.wording import listing, plural

Audit: TypeAlias = dict[str, Any]

MAX_CHAINS = 5000


def audit(spec: StrPath, *, train: str | None = None, overrides: Overrides = None, plugins: Plugins = ()) -> Audit:
    """What `alchemy audit --json` prints. With a sweep, splits are named `VARIANT/SPLIT`."""
    splits = {}
    for variant in Loader(overrides, plugins).variants(spec):
        name = train or variant.document.get("training", {}).get("split", "train")
        tests = [split for split in variant.splits if split and split != name]
        if not tests:
            raise AlchemyError(f"{variant.source.label}: an audit needs splits: one to train on, and one to test on")
        trained, datasets = variant.split(name).name, splits_of(variant)
        audits = audit_datasets([datasets[trained]], [datasets[split] for split in tests])
        for split, found in zip(tests, audits, strict=True):
            splits["/".join(filter(None, (variant.variant, split)))] = found
    return {"train": name, "splits": splits}


def audit_datasets(trained: Sequence[Dataset], tests: Sequence[Dataset]) -> list[Audit]:
    train = profile_datasets(trained)
    return [compare(train, profile_datasets([test])) for test in tests]


def audit_files(
    train: Sequence[StrPath],
    tests: Sequence[StrPath],
    *,
    spec: StrPath | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
) -> Audit:
    """The same for record files. Each test file is one split, named by its stem."""
    loader = Loader(overrides, plugins)

    def profile(paths: Sequence[StrPath]) -> Profile:
        files = [Path(path) for path in paths]
        return profile_files(files, rulebook_for(loader, spec, files))

    stems = [split_name(Path(path).name)[0] for path in tests]
    names = stems if len(set(stems)) == len(stems) else map(str, tests)
    trained = profile(train)
    splits = {name: compare(trained, profile([path])) for name, path in zip(names, tests, strict=True)}
    return {"train": listing(train), "splits": splits}


def compare(train: Profile, test: Profile) -> Audit:
    if (most := max(len(train.chains), len(test.chains))) > MAX_CHAINS:
        raise AlchemyError(f"a split has {most:,} chains, but an audit compares at most {MAX_CHAINS:,}")
    trained, tested = ({chain for _, chain in own.chains} for own in (train, test))
    steps = [{step for chain in own for step in enumerate(chain, 1)} for own in (trained, tested)]
    names = [{name for _, name in own} for own in steps]
    scenarios = {chain: _scenario(chain, trained, names[0]) for chain in sorted(tested)}
    counts: Counter[str] = Counter()
    for (_, chain), records in test.chains.items():
        counts[scenarios[chain]] += records
    elements = test.elements.sorted()
    as_input, in_trace = (find(own.sorted(), elements)[1] for own in (train.elements, train.shown))
    found = {
        "records": test.records,
        "scenario": "+".join(name for name in ("ID", "CMP", "POOD", "OOD") if counts[name]),
        "scenario_records": dict(counts),
        "chains": {chain_label(chain): scenario for chain, scenario in scenarios.items()},
        "train_chains": len(trained),
        "elements": len(elements),
        "shared_elements": int(as_input.sum()),
        "elements_only_in_traces": int((in_trace & ~as_input).sum()),
        "shared_prompts": int(find(train.prompts.sorted(), test.prompts.sorted())[1].sum()),
        "unseen_atoms": sorted({atom for _, atom in test.placed_atoms} - {atom for _, atom in train.placed_atoms}),
        "unseen_tokens": sorted(test.tokens - train.tokens),
        "unseen_lengths": sorted(test.lengths - train.lengths),
        "unseen_depths": sorted(set(map(len, tested)) - set(map(len, trained))),
        "unseen_at_step": [{"step": step, "transformation": name} for step, name in sorted(steps[1] - steps[0])],
        "tgc": {
            "atoms_unseen_at_position": len(test.placed_atoms - train.placed_atoms),
            "unseen_transformations": len(names[1] - names[0]),
            "unseen_chains": len(tested - trained),
        },
        "equivalent_chains": equivalents(train, test),
        "replay": replay_baseline(train, test),
    }
    return found | {"warnings": list(_warnings(found, train, test))}


def _scenario(chain: Chain, trained: set[Chain], names: set[str]) -> str:
    seen = [name in names for name in chain]
    return "ID" if chain in trained else "CMP" if all(seen) else "POOD" if any(seen) else "OOD"


def _warnings(found: Mapping[str, Any], train: Profile, test: Profile) -> Iterator[str]:
    if found["shared_prompts"]:
        yield f"training has {found['shared_prompts']:,} of its {plural(found['records'], 'prompt')}"
    if found["shared_elements"]:
        yield f"training has {found['shared_elements']:,} of its {plural(found['elements'], 'element')} as inputs"
    for own in found["equivalent_chains"]:
        caveat = " (on a sample of elements)" if own["method"] == "sampled" else ""
        if own["equals"] and found["chains"][own["chain"]] != "ID":
            yield f"{own['chain']} gives the same answers as the training chain {listing(own['equals'], 3)}{caveat}"
        if own["identity"]:
            yield f"{own['chain']} is the identity: its answer is its input{caveat}"
    meanings = [
        {(name, str(engine.rules.transformations[name])) for engine, chain in own.chains for name in chain}
        for own in (train, test)
    ]
    for name in sorted({name for name, _ in meanings[1] - meanings[0]} & {name for name, _ in meanings[0]}):
        yield f"{name} is defined otherwise in training, which the scenario does not show"
    for side, own in (("training", train), ("test", test)):
        if own.left_out:
            yield f"left out {plural(own.left_out, side + ' record')} that are noisy or wrong; audit the spec instead"
