"""The methods paragraph of a report, made from the stored settings. Start at `paragraph.py`."""
