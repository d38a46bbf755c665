"""Reading one final answer: finding it in an output, and comparing it with the truth by its kind."""
