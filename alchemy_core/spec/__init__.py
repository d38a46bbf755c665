"""Specs: from YAML to typed settings, and the JSON Schemas that check them.

A spec is data. A `Loader` applies its overrides and its sweep, and gives a `Spec` for each variant, or else reports all
faults at once. Plugins add top-level keys by a `Section`, and may declare them with `key`.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.spec.documents import one_of, rules_of
    from alchemy_core.spec.editor_schemas import editor_schema
    from alchemy_core.spec.faults import SpecFaults
    from alchemy_core.spec.inheritance import named_keys, rivals
    from alchemy_core.spec.keys.coercion import coerce
    from alchemy_core.spec.keys.declarations import (
        SEED_BOUNDS,
        Schema,
        Syntax,
        defaults,
        key,
        keys_of,
        mapping,
        read_keys,
        stored_keys,
    )
    from alchemy_core.spec.keys.full_check import check
    from alchemy_core.spec.levels import DEFAULTS, Level, leaves, levels_of
    from alchemy_core.spec.loader import Loader
    from alchemy_core.spec.overridden_keys import refuse_idle, why_idle
    from alchemy_core.spec.overrides import Overrides, SpecLike, overridden, parse_overrides
    from alchemy_core.spec.places import Fault, Keys, Places
    from alchemy_core.spec.readers.narration import pattern_template
    from alchemy_core.spec.readers.overlap import may_share
    from alchemy_core.spec.resolver import records_document, resolve, restore, stage_spec, stage_specs
    from alchemy_core.spec.schemas.record_schemas import FIELDS, MAX_LINE, RECORD, published_schema, record_schema
    from alchemy_core.spec.schemas.spec_schema import SPLIT
    from alchemy_core.spec.sections import Section, SectionContext, SectionResult, sections_of
    from alchemy_core.spec.settings.evaluation import (
        CUTS,
        FREE_KEYS,
        INTERVENTIONS,
        MAX_FILLERS,
        MAX_LOOPS,
        PERTURB,
        Decoding,
        names_an_edit,
    )
    from alchemy_core.spec.settings.rules import Argument, Call, Edits, Rules, Spelling
    from alchemy_core.spec.settings.splits import (
        MAX_CHAINS,
        NOISE_MODES,
        Chain,
        ChainPool,
        Component,
        Elements,
        Noise,
        Showing,
        Split,
        TaskSettings,
        apart,
    )
    from alchemy_core.spec.settings.variants import ConditionalValue, Spec, SplitRoles, TrainedSplit, VariantGroup
    from alchemy_core.spec.spec_files import (
        SHIPPED,
        SUFFIXES,
        describe_shipped,
        find_spec,
        read_spec,
        shipped_specs,
        suggest_spec,
    )
    from alchemy_core.spec.sweeps import Sweep
    from alchemy_core.spec.symbols import (
        ATOMS,
        MAX_DEPTH,
        MAX_LENGTH,
        MAX_SIZE,
        Part,
        chain_label,
        chain_words,
        counts,
        read_alphabet,
    )
    from alchemy_core.spec.yaml_text import parse

open_door(__name__)
