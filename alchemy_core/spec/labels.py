"""The key `labels`: the words that an experiment's plots and tables use in place of the spec's names."""

from alchemy_core.spec.schema_parts import schema_key

LABELS = schema_key(
    "object",
    "What the report calls a test split, a swept key, a swept value (as KEY=VALUE), a stage or a figure.",
    additionalProperties={"type": ["string"]},
)
