"""Reading rows from a file of any format, a few megabytes at a time. Start at `reader.py`."""
