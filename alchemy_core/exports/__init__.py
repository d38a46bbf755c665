"""Exports into other tools."""
