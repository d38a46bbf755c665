"""The audit: how each test split differs from what is trained on."""

from collections.abc import Hashable, Sequence
from pathlib import Path

from alchemy_core.check.audits.comparison import Audited, compare
from alchemy_core.check.audits.description import describe
from alchemy_core.check.audits.profiles import Tested, Trained
from alchemy_core.check.audits.results import Audit, Audits, Description
from alchemy_core.check.audits.shortcut import fit_lookup, shortcut_on
from alchemy_core.files import DatasetSource, FileSource, Source, split_name, split_sources
from alchemy_core.plugin import Plugins, StrPath
from alchemy_core.spec import Loader, Overrides, Spec, SpecLike, stage_spec
from alchemy_core.utils.wording import listing


def audit(spec: SpecLike, *, train: str | None = None, overrides: Overrides = None, plugins: Plugins = ()) -> Audits:
    """Compare each split of a spec with those that its stages train on, or with the split `train`.

    Returns what `alchemy audit --json` prints. With a sweep, splits are named `VARIANT/SPLIT`. Where there is nothing
    to compare, each split gets only its baselines.

    >>> audit("shifts/transformations")["splits"]["test_ood"]["scenario"]
    'OOD'
    """
    splits: dict[str, Audit | Description] = {}
    names: list[str] = []
    for variant in Loader(overrides, plugins).variants(spec):
        trained = _trained_sources(variant, train)
        names = list(dict.fromkeys(source.name for source in trained))
        tested = [name for name in variant.splits if name and name not in names]
        found: Sequence[Audit | Description]
        if trained and tested:
            tests = split_sources(variant, tested)
            found = _audits(trained, tests)
        else:
            names = []
            tests = split_sources(variant, list(variant.splits))
            found = [describe(Tested(source)) for source in tests]
        for source, result in zip(tests, found, strict=True):
            splits["/".join(filter(None, (variant.variant, source.name)))] = result
    return Audits(train=names[0] if names else None, trained=names, splits=splits)


def audit_files(
    train: Sequence[StrPath],
    tests: Sequence[StrPath],
    *,
    spec: SpecLike | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
) -> Audits:
    """The same as `audit` for record files. Each test file is one split, named by its stem.

    The records follow the rules of `spec`, or else of their manifests, or else the published ones.
    """
    loader = Loader(overrides, plugins)
    rules = loader.variants(spec, need_chains=False)[0]
    train_files = _paths(train)
    test_files = _paths(tests)

    def source(*files: Path) -> Source:
        return FileSource(spec=rules, files=files, given=spec, loader=loader)

    stems = [split_name(path.name)[0] for path in test_files]
    names = stems if len(set(stems)) == len(stems) else list(map(str, test_files))
    found = _audits([source(*train_files)], [source(path) for path in test_files])
    return Audits(
        train=listing(train_files), trained=list(map(str, train_files)), splits=dict(zip(names, found, strict=True))
    )


def _audits(trained: Sequence[Source], tests: Sequence[Source]) -> list[Audit]:
    """Of each test against all that is trained on."""
    found = [audit for audit, _ in compare_stages(trained, tests, every_stage=False)[-1]]
    lookup = fit_lookup(list({_identity(source): source for source in trained}.values()))
    for test, audited in zip(tests, found, strict=True):
        audited["shortcut"] = shortcut_on(test, lookup)
    return found


def compare_stages(trained: Sequence[Source], tests: Sequence[Source], every_stage: bool = True) -> list[list[Audited]]:
    """After each source of `trained`, or only the last, each test against all so far. Nothing is refused."""
    as_text = not all(isinstance(source, DatasetSource) and source.dataset.only_chains for source in (*trained, *tests))
    profiles = [Tested(source, as_text=as_text) for source in tests]
    descriptions = [describe(profile) for profile in profiles]
    so_far = Trained(as_text=as_text)
    known = set()
    audits: list[list[Audited]] = []
    for number, source in enumerate(trained, 1):
        if is_new := _identity(source) not in known:
            known.add(_identity(source))
            so_far.read(source, profiles)
        if every_stage and not is_new:
            audits.append(audits[-1])
        elif every_stage or number == len(trained):
            audits.append([compare(so_far, *test) for test in zip(profiles, descriptions, strict=True)])
    return audits


def _trained_sources(spec: Spec, train: str | None) -> list[Source]:
    if len(spec.splits) == 1 and not train:
        return []
    if train:
        return split_sources(spec, [train])
    return [split_sources(stage_spec(spec, stage), [stage.split])[0] for stage in spec.roles.trained]


def _identity(source: Source) -> Hashable:
    return (source.files, source.sample) if isinstance(source, FileSource) else source.fingerprint


def _paths(paths: Sequence[StrPath] | StrPath) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
