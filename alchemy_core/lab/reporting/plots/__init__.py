"""The plots of a report: which rows of the long table each shows, and what goes on its axis."""
