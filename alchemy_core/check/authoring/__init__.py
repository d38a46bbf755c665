"""Tools for the author of a plugin: starters, checks, and the catalogue."""
