"""Writing problems and narrations as the text of records. `reading` goes the other way."""
