"""How a test split differs from the training split."""
