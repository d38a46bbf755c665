"""Record files: reading, writing, manifests, and where jobs run."""
