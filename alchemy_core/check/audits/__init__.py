"""The audit: how each test split differs from what is trained on, found without a model. Start at `audit.py`."""
