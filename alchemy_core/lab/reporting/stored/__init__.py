"""Reading a results folder: its CSV files and its `experiment.json`. Start at `folder.py`."""
