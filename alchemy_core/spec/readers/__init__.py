"""Reading a split, after inheritance, into what it means."""
