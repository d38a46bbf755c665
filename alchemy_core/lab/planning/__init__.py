"""Planning a run: the records and the vocabulary of each stage, and all that is refused before any training."""
