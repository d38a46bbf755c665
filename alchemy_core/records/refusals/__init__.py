"""The checks by which a spec is refused before any record is made: leaks, keys without effect, and the like."""
