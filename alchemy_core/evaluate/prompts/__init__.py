"""What a model is shown for a record, by `predict` and by every export."""
