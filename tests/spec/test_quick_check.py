"""The quick check accepts nothing that jsonschema refuses."""

from itertools import combinations

from jsonschema import Draft202012Validator

from alchemy_core.spec.keys.quick_check import surely_fits

SCALARS = [None, True, False, 0, 1, 2, 1.0, 1.5, float("nan"), "", "1", "a"]
LISTS = [[], [1], [1, 1], [1, 1.0], [1, True], [1, 2, 3], ["a", 1], [[1], [1]], (1,)]
MAPPINGS = [{}, {"a": 1}, {"a": "1"}, {"b": 1}, {"a": 1, "b": "1"}]
RULES = [
    *({"type": [name]} for name in ("null", "boolean", "integer", "number", "string", "array")),
    *({bound: 1} for bound in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")),
    {"type": "object"},
    {"enum": [1, "a", None, [True]]},
    {"pattern": "^[0-9]$"},
    {"items": {"type": ["integer"]}},
    {"minItems": 2},
    {"maxItems": 2},
    {"uniqueItems": True},
    {"properties": {"a": {"type": ["integer"]}}},
    {"additionalProperties": False},
    {"additionalProperties": {"type": ["string"]}},
    {"required": ["a"]},
    {"minProperties": 2},
]
UNKNOWN_RULES = [{"prefixItems": [{"type": "string"}]}, {"multipleOf": 2}]


def test_what_surely_fits_is_valid():
    for first, second in combinations(RULES + UNKNOWN_RULES, 2):
        schema = first | second
        validator = Draft202012Validator(schema)
        for value in SCALARS + LISTS + MAPPINGS:
            if surely_fits(value, schema):
                assert validator.is_valid(value), (value, schema)


def test_ordinary_values_need_no_second_look():
    for schema in RULES:
        validator = Draft202012Validator(schema)
        for value in [None, True, 0, 1, 1.5, "a", [], [1, 2, 3], *MAPPINGS]:
            assert surely_fits(value, schema) == validator.is_valid(value), (value, schema)
