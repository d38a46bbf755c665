"""Tasks: drawing their problems, solving their prompts, and following a trace by their rules."""
