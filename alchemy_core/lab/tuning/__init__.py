"""Finding the settings under which a model learns, as `alchemy tune` does."""
