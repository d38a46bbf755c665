"""The judge: it works out the right answer to a prompt, reads an output, and says whether the two agree."""
