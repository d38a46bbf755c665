"""The engine: from a split and an index to a record, and from text back to a trace."""
