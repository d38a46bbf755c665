"""Running an experiment: the jobs of all variants and seeds are planned, scheduled, and collected as results."""
