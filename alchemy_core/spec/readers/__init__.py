"""Reading the keys of one split, after inheritance, into its settings."""
