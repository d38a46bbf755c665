"""Exports into other tools. `commands.py` adds a command of `alchemy export` for each of the other files."""
