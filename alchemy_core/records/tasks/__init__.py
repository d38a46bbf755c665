"""Tasks: drawing their problems, solving their prompts, and following an output's steps by their rules."""
