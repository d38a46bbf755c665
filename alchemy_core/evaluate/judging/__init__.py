"""The one judge: what the truth behind a prompt is, what an output says, and whether they agree."""
