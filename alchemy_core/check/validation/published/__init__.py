"""The eight published datasets: which files stand for them, and how those differ from them."""
