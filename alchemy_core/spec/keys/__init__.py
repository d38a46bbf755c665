"""The machinery of keys: declaring them, giving their text a type, and checking it against a JSON Schema."""
