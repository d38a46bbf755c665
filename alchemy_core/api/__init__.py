"""The plugin API: what a plugin defines, and how plugins are found."""
