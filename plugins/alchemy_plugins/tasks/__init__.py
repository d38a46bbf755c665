"""The built-in tasks. Each has a module with its function and its rules; the other modules are their helpers."""
