"""Writing problems and narrations as text, and reading them back."""
