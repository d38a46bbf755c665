"""Training one stage: its batches, its objective, the loop, and the checkpoint that it leaves."""
