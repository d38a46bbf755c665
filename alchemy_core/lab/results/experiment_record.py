"""The file `experiment.json`, which has all that a report says and that is no table."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from alchemy_core.files import EXPERIMENT_VERSION
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.provenance import Provenance
from alchemy_core.lab.results.warnings import library_versions
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.spec import Schema
from alchemy_core.version import __version__

EXPERIMENT_RECORD = "experiment.json"

ExperimentRecord: TypeAlias = dict[str, Any]
"""What the file holds. A folder that lacks the file, or is of an earlier release, has only some of the keys."""

_TEXT = {"type": ["string"]}
_TEXTS = {"type": ["array"], "items": _TEXT}
_MAPPING = {"type": ["object"]}


def _mapping_of(values: Schema) -> Schema:
    return {"type": ["object"], "additionalProperties": values}


_STAGE = {
    "type": ["object"],
    "properties": {"settings": _MAPPING, "trained_on": _mapping_of(_mapping_of({"type": ["boolean"]}))},
}
_VARIANT = {
    "type": ["object"],
    "properties": {
        "swept": _MAPPING,
        "splits": _mapping_of(_MAPPING),
        "model": _MAPPING,
        "decoding": _MAPPING,
        "stages": {"type": ["array"], "items": _STAGE},
        "audit_warnings": _mapping_of(_TEXTS),
    },
}
RECORD_SCHEMA: Schema = {
    "type": ["object"],
    "required": ["version"],
    "properties": {
        "version": {"type": ["integer"]},
        "alchemy": _TEXT,
        "name": _TEXT,
        "description": _TEXT,
        "labels": _mapping_of(_TEXT),
        "warnings": _TEXTS,
        "notes": _TEXTS,
        "select": _TEXTS,
        "selects_on": {"type": ["string", "null"]},
        "hardware": _TEXTS,
        "libraries": _mapping_of(_TEXTS),
        "spec": _TEXT,
        "command": _TEXT,
        "variants": _mapping_of(_VARIANT),
    },
}


def experiment_record(outcomes: Sequence[SplitOutcome], provenance: Provenance) -> ExperimentRecord:
    """The record of an experiment, as yet without warnings and notes."""
    spec = outcomes[0].spec
    settings = lab_settings(spec)

    by_variant: dict[str, list[SplitOutcome]] = {}
    for outcome in outcomes:
        by_variant.setdefault(outcome.variant, []).append(outcome)
    documents = provenance.record["variants"]

    return {
        "version": EXPERIMENT_VERSION,
        "alchemy": __version__,
        "name": spec.name,
        "description": spec.description,
        "labels": dict(settings.labels),
        "warnings": [],
        "notes": [],
        "select": list(settings.select),
        "selects_on": settings.selects_on,
        "hardware": list(dict.fromkeys(f"{outcome.stage.device}, {outcome.stage.precision}" for outcome in outcomes)),
        "libraries": library_versions(outcomes),
        "spec": provenance.spec_text,
        "command": provenance.command,
        "variants": {name: _variant(of_variant, documents[name]) for name, of_variant in by_variant.items()},
    }


def _variant(outcomes: Sequence[SplitOutcome], document: Mapping[str, Any]) -> dict[str, Any]:
    """The entry of one variant. What it takes from its outcomes is the same for every seed."""
    spec = outcomes[0].spec
    settings = lab_settings(spec)
    trained_on = {outcome.stage.number: outcome.stage.trained_on for outcome in outcomes}

    stages = []
    for stage, ranges in zip(settings.stages, trained_on.values(), strict=False):
        stages.append({"settings": stage.stored(), "trained_on": ranges})
    return {
        "swept": dict(spec.swept),
        "splits": document["splits"],
        "model": document.get("model") or settings.model.stored(),
        "decoding": spec.evaluation.decoding.stored(),
        "stages": stages,
        "audit_warnings": {outcome.split: outcome.audit["warnings"] for outcome in outcomes if outcome.stage.is_last},
    }
