"""From text back to what it tells: prompts to problems, outputs to narrations, and records to their rules."""
