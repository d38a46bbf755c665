"""The audit: how each test split differs from what is trained on."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from alchemy_core.check.audits.comparison import Audited, compare
from alchemy_core.check.audits.description import describe
from alchemy_core.check.audits.profiles import TestedProfile, TrainedProfile
from alchemy_core.check.audits.results import Audit, Audits, Description
from alchemy_core.check.audits.shortcut import fit_shortcut, score_shortcut
from alchemy_core.files import DatasetSource, FileSource, Source, split_sources, stem_and_suffix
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
    trained: list[str] = []
    for variant in Loader(overrides, plugins).variants(spec):
        trained, results = _audit_variant(variant, train)
        for name, result in results.items():
            key = f"{variant.variant}/{name}" if variant.variant else name
            splits[key] = result
    return Audits(train=trained[0] if trained else None, trained=trained, splits=splits)


def _audit_variant(spec: Spec, train: str | None) -> tuple[list[str], Mapping[str, Audit | Description]]:
    """The names of the splits that are trained on, and the result for each other split."""
    trained = _trained_sources(spec, train)
    trained_names = list(dict.fromkeys(source.name for source in trained))
    test_names = [name for name in spec.splits if name and name not in trained_names]
    if not (trained and test_names):
        sources = split_sources(spec, list(spec.splits))
        return [], {source.name: describe(TestedProfile(source)) for source in sources}

    tests = split_sources(spec, test_names)
    return trained_names, dict(zip(test_names, _audit_tests(trained, tests), strict=True))


def _trained_sources(spec: Spec, train: str | None) -> list[Source]:
    """The split `train`, or else that of each stage. A spec's only split counts as a test."""
    if train:
        return split_sources(spec, [train])
    if len(spec.splits) == 1:
        return []

    sources = []
    for stage in spec.roles.trained:
        sources += split_sources(stage_spec(spec, stage), [stage.split])
    return sources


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

    names = [stem_and_suffix(path.name)[0] for path in test_files]
    if len(set(names)) < len(names):
        names = [str(path) for path in test_files]

    audits = _audit_tests([source(*train_files)], [source(path) for path in test_files])
    return Audits(
        train=listing(train_files),
        trained=[str(path) for path in train_files],
        splits=dict(zip(names, audits, strict=True)),
    )


def _paths(paths: Sequence[StrPath] | StrPath) -> list[Path]:
    if isinstance(paths, str | Path):
        return [Path(paths)]
    return [Path(path) for path in paths]


def _audit_tests(trained: Sequence[Source], tests: Sequence[Source]) -> list[Audit]:
    """The audit of each test against all that is trained on, with its shortcut baseline."""
    (comparisons,) = compare_stages(trained, tests, every_stage=False)
    distinct = {_identity(source): source for source in trained}
    model = fit_shortcut(list(distinct.values()))

    for test, comparison in zip(tests, comparisons, strict=True):
        comparison.audit["shortcut"] = score_shortcut(model, test) if model else None
    return [comparison.audit for comparison in comparisons]


def compare_stages(trained: Sequence[Source], tests: Sequence[Source], every_stage: bool = True) -> list[list[Audited]]:
    """Compare each test with all that is trained on so far: after each source of `trained`, or only after the last.

    No record is refused.
    """
    as_text = not all(_has_only_computed_chains(source) for source in (*trained, *tests))
    profiles = [TestedProfile(source, as_text=as_text) for source in tests]
    descriptions = [describe(profile) for profile in profiles]

    training = TrainedProfile(as_text=as_text)
    added = set()
    stages: list[list[Audited]] = []
    for number, source in enumerate(trained, 1):
        is_new = _identity(source) not in added
        if is_new:
            added.add(_identity(source))
            training.add_source(source, profiles)

        if every_stage and not is_new:
            stages.append(stages[-1])
        elif every_stage or number == len(trained):
            described = zip(profiles, descriptions, strict=True)
            stages.append([compare(training, profile, description) for profile, description in described])
    return stages


def _has_only_computed_chains(source: Source) -> bool:
    return isinstance(source, DatasetSource) and source.dataset.only_chains is not None


def _identity(source: Source) -> Hashable:
    """What is equal for two sources of the same records. A fingerprint would read files into memory."""
    if isinstance(source, FileSource):
        return source.files, source.sample
    return source.fingerprint
