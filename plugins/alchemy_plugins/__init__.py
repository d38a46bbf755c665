"""The built-in primitives and templates, which are plugins like any other."""
