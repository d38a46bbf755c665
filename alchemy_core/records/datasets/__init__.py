"""A split as a sequence of records. This joins the steps: index -> problem -> trace -> narration -> text."""
