"""The commands to try next, when a model did not learn its training records."""

import math
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from alchemy_core.lab.results.loss_trend import LossTrend
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.provenance import set_argument
from alchemy_core.lab.results.warnings import first_with_failed_control
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.settings.schedule import Schedule
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.spec import Loader, Spec, SpecLike
from alchemy_core.utils.plain_data import as_text

_UNTIL = 0.95
"""It is above the control's share, so that a model which meets it passes."""
_TIMES_THE_STEPS = 10
_FEWEST_STEPS = 5000
_LIMITS = {"steps", "epochs"}


class Advice(TypedDict):
    """Something to try next."""

    text: str
    command: str | None
    """None where no command can do it, as for a spec that is a dict. Then the text says what to do."""


@dataclass(frozen=True)
class Invocation:
    """How the user ran `alchemy train` or `alchemy experiment`."""

    command: str
    sources: Sequence[SpecLike]
    loader: Loader
    options: Sequence[tuple[str, object]]
    """Its other options, such as `--output`. One whose value is None was not given."""
    can_be_tuned: bool = True

    def line(self, changes: Mapping[str, Any]) -> str | None:
        """The command line, with these keys set too. There is none if it would have to name a Python object."""
        plugins = [getattr(given, "path", None) for given in self.loader.registry.given]  # an object has no path
        values = [value for _, value in self.options if value is not None]
        if not all(isinstance(word, str | int | os.PathLike) for word in [*self.sources, *plugins, *values]):
            return None

        words = ["alchemy", self.command, *map(_not_an_option, self.sources)]
        for option, value in [*self.options, *(("--plugin", path) for path in plugins)]:
            if value is not None:
                words += [option, _not_an_option(value)]

        kept = {key: value for key, value in self.loader.overrides.items() if key not in changes}
        for key, value in as_text(kept | dict(changes)).items():
            words += ["--set", set_argument(key, value)]
        return shlex.join(words)


@dataclass(frozen=True)
class Shortfall:
    """A stage whose model did not learn."""

    spec: Spec
    stage: Stage
    steps: int
    """How many it took."""
    trend: LossTrend
    met_until: bool = False

    @property
    def can_go_on(self) -> bool:
        """Whether more steps would go on from it. That takes a check before its cooling."""
        if not self.stage.until or self.met_until:
            return False
        return Schedule(self.stage, self.steps).last_shared_check > 0


def shortfalls_in(outcomes: Sequence[SplitOutcome]) -> list[Shortfall]:
    """The stages that were shown true outputs, and failed their control."""
    shortfalls = []
    for outcome in first_with_failed_control(outcomes):
        trained = outcome.stage
        if trained.learns_from != "records":
            continue
        stage = lab_settings(outcome.spec).stages[trained.number - 1]
        met_until = trained.steps_to_learn is not None
        shortfalls.append(Shortfall(outcome.spec, stage, trained.steps, trained.loss_trend, met_until))
    return shortfalls


def advice_on(shortfalls: Sequence[Shortfall], invocation: Invocation) -> list[Advice]:
    """More steps where the loss was falling, and other settings where it was flat.

    A short run with a flat loss gets both, since many losses rest for some hundred steps before they drop.
    """
    stuck = []
    too_short = []
    for shortfall in shortfalls:
        is_stuck = shortfall.trend is LossTrend.FLAT and not shortfall.met_until and invocation.can_be_tuned
        if is_stuck:
            stuck.append(shortfall)
        if not is_stuck or shortfall.steps < _FEWEST_STEPS:
            too_short.append(shortfall)

    advice = []
    if stuck:
        advice.append(_advice_to_tune(invocation))
    if changes := _longer_training(too_short):
        advice.append(_advice_to_train_longer(too_short, changes, invocation))
    return advice


def _advice_to_train_longer(
    shortfalls: Sequence[Shortfall], changes: Mapping[str, Any], invocation: Invocation
) -> Advice:
    spec = shortfalls[0].spec
    changes = _steps_of_finetune(spec) | dict(changes)
    goes_on = all(shortfall.can_go_on for shortfall in shortfalls)
    text = "To go on from where it stopped" if goes_on else "To train until it has learned"
    settings = " and ".join(set_argument(key, value) for key, value in as_text(changes).items())

    names = {key.rpartition(".")[2] for key in changes} | _LIMITS | {"training", "stages"}
    if any(names & _swept_names(shortfall) for shortfall in shortfalls):
        return Advice(text=f"{text}, give it {settings} in the sweep; --set would change all variants.", command=None)
    if command := _without_idle_overrides(invocation, changes, spec).line(changes):
        return Advice(text=f"{text}, run:", command=command)
    return Advice(text=f"{text}, set {settings}.", command=None)


def _advice_to_tune(invocation: Invocation) -> Advice:
    text = "To find settings under which it learns,"
    was_tuned = any(str(source).endswith("tuned.yaml") for source in invocation.sources)
    options = [("--minutes", 3), ("--output", "tuned-again.yaml" if was_tuned else "tuned.yaml")]
    tune = Invocation("tune", invocation.sources, invocation.loader, options)
    if command := tune.line({}):
        return Advice(text=f"{text} run:", command=command)
    return Advice(text=f"{text} call lab.tune.", command=None)


def _longer_training(shortfalls: Sequence[Shortfall]) -> dict[str, Any]:
    """The keys that let these stages train until they have learned."""
    changes: dict[str, Any] = {}
    for shortfall in shortfalls:
        for name, value in _longer_stage(shortfall).items():
            key = f"{shortfall.stage.name}.{name}"
            changes[key] = max(value, changes.get(key, 0)) if value else None
    return changes


def _longer_stage(shortfall: Shortfall) -> dict[str, Any]:
    stage = shortfall.stage
    changes: dict[str, Any] = {}
    if shortfall.met_until or not stage.until:
        if (stage.until or 0) >= _UNTIL:
            return {}
        changes["until"] = _UNTIL
    if stage.patience:
        changes["patience"] = None
    if stage.steps:
        changes["steps"] = max(_FEWEST_STEPS, _TIMES_THE_STEPS * stage.steps)
    else:
        times = max(_TIMES_THE_STEPS, _FEWEST_STEPS / shortfall.steps)
        changes["epochs"] = math.ceil(times * (stage.epochs or 1))
    return changes


def _steps_of_finetune(spec: Spec) -> dict[str, Any]:
    """The key that keeps fine-tuning as long as it is. It might inherit the higher `steps`, and has no `until`."""
    last = lab_settings(spec).stages[-1]
    if not last.is_finetune or {"finetune", "finetune.steps", "finetune.epochs"} & _varied_keys(spec):
        return {}
    return {"finetune.steps": last.steps} if last.steps else {"finetune.epochs": last.epochs}


def _varied_keys(spec: Spec) -> set[str]:
    """The keys that the sweep sets in any variant."""
    variants = spec.variant_group.variants if spec.variant_group else [spec]
    keys: set[str] = set()
    for variant in variants:
        keys.update(variant.varied)
    return keys


def _swept_names(shortfall: Shortfall) -> set[str]:
    """The last parts of the swept keys that may reach this stage."""
    keys = _varied_keys(shortfall.spec)
    if not shortfall.stage.is_finetune:
        keys = {key for key in keys if not key.startswith("finetune.")}
    return {key.rpartition(".")[2] for key in (*keys, *shortfall.stage.swept)}


def _without_idle_overrides(invocation: Invocation, changes: Mapping[str, Any], spec: Spec) -> Invocation:
    """Drop the user's `--set training.KEY` where every stage will have its own, since that would be refused."""
    stages = spec.document.get("stages") or ()
    own_keys = [set(stage) for stage in stages]
    for key in changes:
        place, *inner = key.split(".")
        if place == "stages":
            number, name = inner
            own_keys[int(number)].add(name)

    overrides = dict(invocation.loader.overrides)
    for name in ("until", "patience", *_LIMITS):
        rivals = _LIMITS if name in _LIMITS else {name}
        if own_keys and all(rivals & keys for keys in own_keys):
            overrides.pop(f"training.{name}", None)
    return replace(invocation, loader=invocation.loader.replacing(overrides))


def _not_an_option(value: object) -> str:
    text = str(value)
    return f"./{text}" if text.startswith("-") else text
