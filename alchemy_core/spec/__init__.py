"""Specs: from YAML to typed settings, and the JSON Schemas that check them.

A spec is data. Reading one resolves its overrides, sweep and splits, and reports all of its faults at once.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.spec.checking import SpecFaults, check, coerce, defaults
    from alchemy_core.spec.documents import flattened, rules_document, without_line_breaks
    from alchemy_core.spec.editor import editor_schema, record_schema
    from alchemy_core.spec.idle import refuse_idle, why_idle
    from alchemy_core.spec.inherit import Sweep
    from alchemy_core.spec.lab import CUTS, INTERVENTIONS, LAB, Decoding
    from alchemy_core.spec.levels import DEFAULTS, Level, leaves, levels_of
    from alchemy_core.spec.load import (
        Loader,
        Overrides,
        SpecLike,
        as_text,
        fingerprint,
        is_within,
        overridden,
        parse_overrides,
        restore,
        stage_spec,
        stage_specs,
    )
    from alchemy_core.spec.model import (
        MAX_CHAINS,
        MAX_SIZE,
        NOISE_MODES,
        Argument,
        Call,
        Chain,
        ChainPool,
        Component,
        Edits,
        Elements,
        Family,
        Noise,
        Part,
        Rules,
        Showing,
        Spec,
        Spelling,
        Split,
        TaskSettings,
    )
    from alchemy_core.spec.model_settings import ModelSettings
    from alchemy_core.spec.published_records import published_schema
    from alchemy_core.spec.resolving import resolve
    from alchemy_core.spec.schema import FIELDS, MAX_LINE, RECORD, SPEC, SPLIT
    from alchemy_core.spec.source import SUFFIXES, Keys, Places, find_spec, read_spec, shipped_specs
    from alchemy_core.spec.splits.narration import pattern_template
    from alchemy_core.spec.splits.overlap import apart, may_share
    from alchemy_core.spec.stages import TRAINING, Stage
    from alchemy_core.spec.symbols import MAX_DEPTH, MAX_LENGTH, chain_label, read_alphabet

open_door(__name__)
