"""The built-in tasks, one in each module."""
