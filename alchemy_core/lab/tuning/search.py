"""What one tuning searches: the settings that the spec leaves open, and the variants and seeds that must learn."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.lab.models.backends import check_model, model_identity
from alchemy_core.lab.planning.refusals import refuse_untrainable
from alchemy_core.lab.planning.runs import Run, run_of
from alchemy_core.lab.results.selection import unselected_values
from alchemy_core.lab.settings import SECTION_NAME
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.lab.settings.overridden_stages import refuse_overridden
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.lab.tuning.ladder import Settings, current_settings, ladder
from alchemy_core.lab.tuning.trials import Trial
from alchemy_core.spec import Loader, Spec, SpecLike
from alchemy_core.utils.plain_data import fingerprint, is_within
from alchemy_core.utils.wording import listing

_UNTIL = 0.95
"""It is above the control's 90%, since the two are measured on different samples."""
_SEEDS_CHECKED = 3
_STEPS_TO_SPARE = 10
"""The written `steps` is this many times what was needed, since other seeds may stay longer on a plateau."""
_LEAST_STEPS = 20_000
_ROUND_STEPS = 1000
_LENGTHS = ("training.steps", "training.epochs")


@dataclass(frozen=True)
class Case:
    """One variant with one seed."""

    variant: int
    """Its place among the spec's variants."""
    seed: int
    name: str


@dataclass(frozen=True, eq=False)
class Candidate:
    """One rung of the ladder: what it changes, and the variants with that change."""

    settings: Settings
    variants: Sequence[Spec]


class Search:
    """The candidates and the cases of a spec. Making it refuses all that can be refused before training."""

    def __init__(self, spec: SpecLike, loader: Loader, folder: Path) -> None:
        self._spec = spec
        self._loader = loader
        self._folder = folder
        self.variants = loader.variants(spec)
        for variant in self.variants:
            refuse_overridden(variant, loader.overrides)

        self._run = cache(self._checked_run)
        self.trial = cache(self._new_trial)
        """The trial of a candidate on a case."""
        self.cases = self._cases()
        self._first = self.variants[self.cases[0].variant]
        self._model = lab_settings(self._first).model
        self._stage = _first_stage(self._first)
        self._swept = {key for variant in self.variants for key in variant.varied}
        self._swept |= {f"training.{name}" for name in self._stage.swept}
        self.candidates = self._candidates()

    def length_settings(self, steps_needed: int) -> Settings:
        """`until` and a generous `steps`, as far as the spec leaves them open."""
        if self._keeps_its_length:
            return {}
        settings: Settings = {"training.until": self._until, "training.steps": _generous_steps(steps_needed)}
        if self._stage.patience:
            settings["training.patience"] = None
        if self._is_held("training.epochs"):
            del settings["training.steps"]
        return {self._spec_key(key): value for key, value in settings.items() if not self._is_held(key)}

    def notes(self) -> list[str]:
        """What tuning does with the things of this spec that a user may wonder about."""
        notes = []
        if not self._is_own_model:
            kind = "a pretrained model" if self._model.pretrained else "any model but our own gpt2"
            notes.append(f"for {kind}, only the learning rate is tuned")
        if len(lab_settings(self._first).stages) > 1:
            notes.append("only the first stage is tuned; the later ones keep their settings, and start from its model")
        if len(self.variants) > 1:
            notes.append(f"all variants get the same settings; the race begins on {self._first.variant}")

        held = [key for key in current_settings(self._model, self._stage) if self._is_held(key)]
        if self._limits_steps:
            held.append("the number of steps")
        if held:
            notes.append(f"left alone, since the sweep or --set decides: {listing(held)}")
        return notes

    def _cases(self) -> list[Case]:
        """Each variant with its first seed, and then some more seeds. Those with traces, which are easier, go first."""
        distinct: dict[str, int] = {}
        for place in _one_of_rivals(self.variants):
            variant = self.variants[place]
            settings = lab_settings(variant)
            (data,) = self._run(place).stages
            trains = fingerprint(settings.model.stored(), data.stage.stored(), data.source.fingerprint)
            distinct.setdefault(trains, place)
        places = sorted(distinct.values(), key=lambda place: not self._run(place).stages[0].source.shows_reasoning)

        cases = []
        for number in range(_SEEDS_CHECKED):
            for place in places:
                variant = self.variants[place]
                for seed in lab_settings(variant).seeds[number : number + 1]:
                    name = f"{variant.variant}, seed {seed}" if len(self.variants) > 1 else f"seed {seed}"
                    cases.append(Case(place, seed, name))
        return cases

    def _checked_run(self, place: int) -> Run:
        variant = self.variants[place]
        stage = _first_stage(variant)
        if stage.learns_from != "records":
            reason = f"its first stage is {stage.objective}, which sees no true records and so has no control to pass"
            raise AlchemyError(f"{variant.source.label}: {reason}; sweep {stage.name}.lr, and use `select`")

        run = run_of(_without_tests(variant))
        refuse_untrainable(run)
        return run

    def _candidates(self) -> list[Candidate]:
        """The ladder, without the keys that are held, the rungs that are then alike, and those that do not fit."""
        current = current_settings(self._model, self._stage)
        candidates: list[Candidate] = []
        for rung in ladder(self._model, self._stage, is_own_model=self._is_own_model):
            changes = {key: value for key, value in rung.items() if value != current[key] and not self._is_held(key)}
            settings = {self._spec_key(key): value for key, value in changes.items()}
            if any(settings == other.settings for other in candidates):
                continue
            try:
                candidates.append(Candidate(settings, self._variants_with(settings)))
            except SpecError:  # as rotary positions are with an odd head size
                continue
        return candidates

    def _variants_with(self, settings: Settings) -> list[Spec]:
        if not settings:
            return self.variants
        variants = self._loader.replacing(self._loader.overrides | settings).variants(self._spec)
        for variant in variants:
            check_model(lab_settings(variant).model, variant.registry)
        return variants

    def _new_trial(self, candidate: Candidate, case: Case) -> Trial:
        """The records and the vocabulary are the same for all candidates, so they are found only once."""
        run = self._run(case.variant)
        variant = candidate.variants[case.variant]
        model = lab_settings(variant).model
        model = replace(model, tokenizer=run.model.tokenizer, pretrained=run.model.pretrained, atoms=run.model.atoms)
        (data,) = run.stages
        most_steps = data.steps if self._limits_steps else None

        stage = replace(_first_stage(variant), until=self._until, patience=None, steps=None, epochs=None)
        run = replace(run, model=model, seed=case.seed, stages=(replace(data, stage=stage),))
        return Trial(run, model_identity(model, run.registry), most_steps, self._folder)

    @property
    def _until(self) -> float:
        return max(_UNTIL, self._stage.until or 0)

    @property
    def _is_own_model(self) -> bool:
        models = [lab_settings(variant).model for variant in self.variants]
        return all(map(_is_our_gpt2, models)) and "gpt2" not in self._loader.registry.architectures

    @property
    def _keeps_its_length(self) -> bool:
        """Whether `until` must stay out of the spec. With it, the values of a swept `steps` would all end alike."""
        if any(self._is_among(key, self._swept) for key in _LENGTHS):
            return True
        if self._stage.patience:
            return self._is_held("training.patience")
        return self._is_held("training.until") and not self._stage.until

    @property
    def _limits_steps(self) -> bool:
        """Whether a model must learn within the steps that the spec has."""
        return self._keeps_its_length or any(map(self._is_held, _LENGTHS))

    def _is_held(self, key: str) -> bool:
        return self._is_among(key, [*self._swept, *self._loader.overrides])

    def _is_among(self, key: str, keys: Iterable[str]) -> bool:
        return any(is_within(key, other) or is_within(self._spec_key(key), other) for other in keys)

    def _spec_key(self, key: str) -> str:
        """Where a key of the ladder goes in this spec: with `stages`, a key of training goes to the first."""
        section, _, name = key.partition(".")
        return f"{self._stage.name}.{name}" if section == "training" else key


def _generous_steps(needed: int) -> int:
    rounded = math.ceil(_STEPS_TO_SPARE * needed / _ROUND_STEPS) * _ROUND_STEPS
    return max(rounded, _LEAST_STEPS)


def _one_of_rivals(variants: Sequence[Spec]) -> list[int]:
    """The places of the variants that must learn. Of those among which `select` chooses, that is the middle one."""
    if not lab_settings(variants[0]).select:
        return list(range(len(variants)))
    rivals = defaultdict(list)
    for place, variant in enumerate(variants):
        rivals[unselected_values(variant)].append(place)
    return [places[len(places) // 2] for places in rivals.values()]


def _is_our_gpt2(model: ModelSettings) -> bool:
    return model.architecture == "gpt2" and not (model.config or model.pretrained)


def _first_stage(variant: Spec) -> Stage:
    """The first stage, without what only watches it. Its curves would be on test splits."""
    stage = lab_settings(variant).stages[0]
    return replace(stage, evaluate_every=None, checkpoint_every=None, trackers=())


def _without_tests(variant: Spec) -> Spec:
    """A variant with its first stage alone, and only the splits that this stage uses."""
    stage = _first_stage(variant)
    used = [variant.split(name).name for name in (stage.split, stage.validation) if name]
    splits = {name: split for name, split in variant.splits.items() if name in used}
    settings = replace(lab_settings(variant), stages=(stage,), select=())
    return replace(variant, splits=splits, sections={**variant.sections, SECTION_NAME: settings})
