"""Tools for the author of a plugin."""
