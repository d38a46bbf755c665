"""`Spec`, which is one variant of a spec file after it has been read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from alchemy_core.errors import SpecError
from alchemy_core.plugin import ElementSource, Plugin, Primitive, Registry
from alchemy_core.spec.places import Keys, Places
from alchemy_core.spec.settings.evaluation import Evaluation
from alchemy_core.spec.settings.splits import Split
from alchemy_core.utils.wording import listing, suggest

DESCRIPTION_SECTION = "alchemy.description"
"""Where `Spec.sections` has the description. No plugin's key has a dot."""


class TrainedSplit(NamedTuple):
    """A split as one stage of training takes it."""

    split: str
    origin: Keys = ()
    """Where the spec gives the stage."""
    split_overrides: Mapping[str, Any] = {}
    """The dotted keys of the split that the stage's own sweep changes, with their values."""
    shown: Mapping[str, Any] = {}
    """All values that the stage takes from its sweep, with its name in place of a value that has one."""
    stage_keys: tuple[str, ...] = ()
    """The other keys that its sweep may change. They are suggested for a misspelt one."""

    @property
    def name(self) -> str:
        """The stage's place in the spec, such as `stages.2`."""
        return ".".join(map(str, self.origin))


class SplitRoles(NamedTuple):
    """What the splits are for. Unless a section says otherwise, `train` is trained on and the others are tests."""

    trained: tuple[TrainedSplit, ...] = (TrainedSplit("train"),)
    """One for each stage of training, in order."""
    validated: tuple[str, ...] = ()
    """The splits on which stages choose their weights."""
    selects_on: str | None = None
    """The split on which the best values of a sweep are chosen."""


class ConditionalValue(NamedTuple):
    """A value in a section that has an effect in some variants only. One that has none in any is refused."""

    keys: Keys
    value: Any
    why_unused: str | None
    """Why it has no effect in this variant, and the mend. None if it has one."""


@dataclass(frozen=True, eq=False)
class Spec:
    """One variant of a spec file, checked and read."""

    name: str
    document: Mapping[str, Any]
    """The keys as manifests hold them, with all that each split inherits. They resolve to this spec again."""
    written: Mapping[str, Any]
    """The keys as they were given, after overrides and before inheritance."""
    splits: Mapping[str | None, Split]
    evaluation: Evaluation
    registry: Registry
    source: Places
    """Where each key was written."""
    sections: Mapping[str, Any] = field(default_factory=dict)
    """What each plugin's section has read, for the sections whose keys the spec has."""
    roles: SplitRoles = field(default_factory=SplitRoles)
    conditional_values: tuple[ConditionalValue, ...] = ()
    variant: str | None = None
    """A name such as `length=3`. None in a spec without a sweep."""
    swept: Mapping[str, Any] = field(default_factory=dict)
    """The value of each swept key, or else its name."""
    varied: tuple[str, ...] = ()
    """The dotted keys that the sweep has set, with those of its recipe."""
    variant_group: "VariantGroup | None" = field(default=None, repr=False)
    """None where the spec only serves to read records that exist, as a manifest's does."""

    @property
    def description(self) -> str:
        """What its author says that it is for. Empty if the spec does not say."""
        text: str = self.sections.get(DESCRIPTION_SECTION, "")
        return text

    @property
    def spaced(self) -> bool:
        """Whether single spaces stand between all symbols of all records."""
        return all(split.spaced for split in self.splits.values())

    @property
    def training_split(self) -> str:
        """The name of the split that is trained on first, which also gives a prompt's examples."""
        return self.roles.trained[0].split

    @property
    def trained_splits(self) -> list[str | None]:
        """The splits that some stage trains on. In a spec without `splits`, that is the only one."""
        trained = {stage.split for stage in self.roles.trained}
        return [name for name in self.splits if name is None or name in trained]

    @property
    def validation_splits(self) -> list[str]:
        """The splits that pick weights or swept values, and that no stage trains on."""
        picking = {self.roles.selects_on, *self.roles.validated} - set(self.trained_splits)
        return [name for name in self.splits if name is not None and name in picking]

    @property
    def test_splits(self) -> list[str]:
        """The splits that no stage trains or validates on."""
        used = {*self.validation_splits, *self.trained_splits}
        return [name for name in self.splits if name is not None and name not in used]

    def split(self, name: str | None) -> Split:
        """The split of this name; None is enough where there is only one."""
        if name in self.splits:
            return self.splits[name]
        # `train` is what the Hub calls the only split of a dataset.
        if name == "train" and None in self.splits:
            return self.splits[None]
        if name is None and len(self.splits) == 1:
            return next(iter(self.splits.values()))

        names = [split for split in self.splits if split is not None]
        if name is None:
            raise SpecError(f"{self.source.label} has several splits; name one of {listing(names)}")
        raise SpecError(f'{self.source.label} has no split "{name}"; {suggest(name, names)}')

    def error(self, split: Split, keys: Keys, message: str) -> SpecError:
        """An error placed at the line that gives `split` these keys."""
        if split.name is None:
            return SpecError(f"{self.source.locate(keys)}: {message}")
        scope = ("splits", split.name)
        place = self.source.locate((*scope, *keys), keys, scope)
        return SpecError(f"{place}: split {split.name}: {message}")

    def plugins(self, *splits: Split) -> dict[str, dict[str, Any]]:
        """The manifest's entry for each thing that these splits take from plugins. Without splits, for all."""
        used: list[Plugin] = []
        described: set[Plugin] = set()  # the primitives that prompts describe by their docstrings
        for split in splits or self.splits.values():
            for rules in (split.rules, *split.all_rules):
                used += rules.plugins
            used += [settings.task for settings in split.tasks]
            used += [origin for origin in split.origins if isinstance(origin, ElementSource)]
            if "{rules}" in split.rules.spelling.input:
                described.update(plugin for plugin in split.rules.plugins if isinstance(plugin, Primitive))

        registry = self.registry
        named = registry.by_title(plugin for plugin in used if plugin in registry.origins)
        return {title: registry.stored(named[title], named[title] in described) for title in sorted(named)}


class VariantGroup:
    """All variants of a spec that was loaded to make records. A key has an effect if it has one in any of them."""

    def __init__(self, without_overrides: Callable[[], list[Spec]]) -> None:
        self.variants: list[Spec] = []
        self.without_overrides = without_overrides
        """Loads the variants as they are written. An override is one more variant, so it leaves no key idle."""
