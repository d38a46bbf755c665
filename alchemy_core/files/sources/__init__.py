"""Records together with their rules, whether a spec computes them or files hold them. Start at `source.py`."""
