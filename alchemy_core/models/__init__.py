"""Models and their tokenizers: making, loading, training and continuing token prefixes."""
