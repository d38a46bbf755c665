"""Reading text back: prompts to their problems, outputs to their steps and answers, and records to their rules."""
