"""One file for each kind of plugin: its decorator, its class, and the types that its function takes and returns."""
