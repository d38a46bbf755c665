"""The JSON Schemas of specs and of records."""
