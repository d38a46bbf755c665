"""Reading `training`, `finetune` and `stages` into one list of stages, with their own sweeps unrolled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from alchemy_core.lab.settings.objective_keys import KeyFault, objectives_by_key, with_objective
from alchemy_core.lab.settings.stages import MAX_STAGES, STAGE, TRAINING, Rehearsal, Stage, inherit_stage
from alchemy_core.spec import Fault, Keys, SectionContext, Sweep, check, coerce, defaults, read_keys
from alchemy_core.utils.wording import listing, quote, suggest

_FRESH_IN_FINETUNE = {"loss": "output", "until": None, "validation": None, "patience": None}


def filled_trainings(values: Mapping[str, Any]) -> dict[str, Any]:
    """The keys `training` and `finetune`, with all that they inherit."""
    training = inherit_stage(defaults(TRAINING), values.get("training", {}))
    finetune = values.get("finetune")
    if finetune is not None:
        finetune = inherit_stage(training | _FRESH_IN_FINETUNE, finetune)
    return {"training": training, "finetune": finetune}


class StageReader:
    """Reads the stages of one variant, and adds what is wrong with them to the spec's faults."""

    def __init__(self, values: Mapping[str, Any], context: SectionContext) -> None:
        self._values = values
        self._splits = context.splits
        self._registry = context.registry
        self._faults = context.faults
        self._objectives_by_key = objectives_by_key(context.registry)
        self._written = self._written_stages()
        """The keys of each stage as the spec has them, by the place of the stage."""

    def read(self) -> tuple[Stage, ...]:
        """The stages, in order. There are none if a sweep is at fault."""
        sweeps = {origin: Sweep.read(given.get("sweep", {})) for origin, given in self._written.items()}
        if refused := list(_sweep_faults(sweeps)):
            self._faults.extend(refused)
            return ()

        unrolled = list(self._unrolled(sweeps))
        objectives = {stage.objective for stage, _ in unrolled}
        stage_keys = STAGE.keys() | self._keys_of(objectives)

        stages: list[Stage] = []
        for stage, values in unrolled:
            of_split = {name: value for name, value in stage.swept.items() if name not in stage_keys}
            stages.append(self._completed(replace(stage, split_overrides=of_split), values, stages))
        if objectives <= self._registry.objectives.keys():
            self._faults.extend(self._idle_faults(stages))
        return tuple(stages)

    def _written_stages(self) -> dict[Keys, Mapping[str, Any]]:
        finetune = self._values.get("finetune")
        if self._values.get("stages"):
            if finetune is not None:
                self._faults.add(("finetune",), "give either finetune or stages; fine-tuning is a last stage")
            return {("stages", number): given for number, given in enumerate(self._values["stages"])}

        written: dict[Keys, Mapping[str, Any]] = {("training",): self._values.get("training", {})}
        if finetune is not None:
            written[("finetune",)] = finetune
            if "split" not in finetune:
                self._faults.add(("finetune",), "needs the split to fine-tune on")
        return written

    def _unrolled(self, sweeps: Mapping[Keys, Sweep]) -> Iterator[tuple[Stage, dict[str, Any]]]:
        """A stage for each combination of each sweep, with all its values. It lacks the keys of its objective."""
        filled = filled_trainings(self._values)
        for origin, given in self._written.items():
            parent = filled["finetune"] if origin == ("finetune",) else filled["training"]
            inherited = inherit_stage(parent, given)
            for swept, shown in sweeps[origin].combinations():
                common = {name: coerce(value, STAGE[name]) for name, value in swept.items() if name in STAGE}
                others = {name: value for name, value in swept.items() if name not in STAGE}
                values = inherit_stage(inherited, common) | others
                steps = values.get("steps")  # None beside `epochs`, and not the default
                yield read_keys(Stage, values, origin=origin, swept=swept, shown=shown, steps=steps), values

    def _keys_of(self, objectives: set[str]) -> set[str]:
        """The keys that any of these objectives has."""
        keys = set()
        for name, owners in self._objectives_by_key.items():
            if any(owner.name in objectives for owner in owners):
                keys.add(name)
        return keys

    def _completed(self, stage: Stage, values: Mapping[str, Any], before: Sequence[Stage]) -> Stage:
        """The stage with the keys of its objective, and with as much rehearsal as the stages before allow."""
        found: list[KeyFault] = []
        stage = with_objective(stage, values, self._registry, found)
        if stage.unrehearsed_share < 1e-9:
            message = "the shares must add up to less than 1, to leave room for the stage's own records"
            found.append(("rehearse", message))
        if stage.until and stage.patience:
            found.append(("patience", "until already says when to stop; remove one of the two"))

        for name, message in found:
            self._faults.add(self._written_at(stage, name), message)
        self._faults.extend(self._split_faults(stage))
        self._faults.extend(self._loss_faults(stage))
        return replace(stage, rehearse=_possible_rehearsal(stage, before))

    def _split_faults(self, stage: Stage) -> Iterator[Fault]:
        for name, split in (("split", stage.split), ("validation", stage.validation)):
            if split is None or split in self._splits:
                continue
            keys = self._written_at(stage, name)
            # A spec may give the lab's other keys and train on nothing, or on files.
            is_default = split == "train" and (self._splits == [None] or keys == ("training", "split"))
            if not is_default:
                yield keys, f"unknown split {quote(split)}; {suggest(split, filter(None, self._splits))}"

    def _loss_faults(self, stage: Stage) -> Iterator[Fault]:
        """An entry of `stages` may not set a loss or a padding that its objective replaces."""
        given = {**self._written[stage.origin], **stage.swept}
        replaced = [name for name in ("loss", "padding") if given.get(name) not in (None, getattr(stage, name))]
        if replaced and stage.origin[0] == "stages":
            reason = f"{stage.objective}'s loss is on what the model wrote, unpadded"
            yield stage.origin, f"{reason}; remove {listing(replaced)}"

    def _idle_faults(self, stages: Sequence[Stage]) -> Iterator[Fault]:
        """A key that only some stages can use must reach one of them."""
        for name, owners in self._objectives_by_key.items():
            if name in STAGE:
                continue
            using = {stage.origin for stage in stages if name in stage.keys}
            need = "the objective " + " or ".join(owner.name for owner in owners)
            yield from self._idle_faults_of(name, need, stages, using)

        using = {stage.origin for stage in stages if stage.rehearse}
        need = "a stage that imitates, after one that learned from what it names"
        yield from self._idle_faults_of("rehearse", need, stages, using)

        using = {stage.origin for stage in stages if stage.until or "until" in stage.keys}
        need = "a stage that learns from true records or from rewards"
        yield from self._idle_faults_of("until", need, stages, using)

    def _idle_faults_of(self, name: str, need: str, stages: Sequence[Stage], using: set[Keys]) -> Iterator[Fault]:
        """`using` are the places of the stages that use the key. `need` says what kind of stage that is."""
        message = f"has no effect; it goes with {need}"
        shared = self._values.get("training", {}).get(name)
        if shared is not None and not using:
            yield ("training", name), message

        for stage in stages:
            value = self._written[stage.origin].get(name)
            if name not in stage.split_overrides:
                value = stage.swept.get(name, value)
            if stage.origin not in using and value not in (None, shared):
                yield self._written_at(stage, name), message

    def _written_at(self, stage: Stage, name: str) -> Keys:
        """Where the value that a stage has for this key was written."""
        if name in stage.swept:
            return (*stage.origin, "sweep", name)
        if name in self._written[stage.origin]:
            return (*stage.origin, name)
        return ("training", name)


def _possible_rehearsal(stage: Stage, before: Sequence[Stage]) -> Rehearsal | None:
    """What a stage can rehearse. Where the stages before have only one of two kinds, it takes the share of both."""
    if not stage.rehearse:
        return None
    shares = asdict(stage.rehearse)
    available = {earlier.learns_from for earlier in before}
    kinds = [kind for kind, share in shares.items() if share and kind in available]
    if not kinds:
        return None
    if len(kinds) == 1:
        return Rehearsal(**{kinds[0]: sum(shares.values())})
    return stage.rehearse


def _sweep_faults(sweeps: Mapping[Keys, Sweep]) -> Iterator[Fault]:
    count = 0
    for origin, sweep in sweeps.items():
        faults = list(sweep.faults())
        if not faults:  # or a key without values would make the size 0, however long the range of another
            count += sweep.size
            if count > MAX_STAGES:
                yield origin, f"this makes {count:,} stages; {MAX_STAGES:,} may run"
                return
            faults = list(_swept_value_faults(sweep))

        for keys, message in faults:
            yield (*origin, "sweep", *keys), message


def _swept_value_faults(sweep: Sweep) -> Iterator[Fault]:
    for name, values in sweep.values.items():
        if name not in STAGE:
            continue
        for value in values:
            for _, message in check(coerce(value, STAGE[name]), STAGE[name]):
                yield (name,), message
