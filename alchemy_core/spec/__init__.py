"""Specs: from YAML text to checked, resolved splits."""
