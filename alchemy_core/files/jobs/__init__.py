"""The jobs that write record files: `run` and `generate` from a spec, and `noise` and `mix` from other files."""
