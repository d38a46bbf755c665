"""The replay baseline: what a model scores that only repeats its training chains. Start at `baseline.py`."""
