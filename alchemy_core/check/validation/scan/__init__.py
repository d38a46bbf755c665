"""The scan of a file that must be parsed. `scanner.py` reads it in blocks of rows, and puts the checks together.

A row's *place* is its position in its block, from 0. Its *line* is where it stands in the file.
"""
