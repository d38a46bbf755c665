"""Input elements of the user's own: from a file, or from a source. They may have any lengths."""
