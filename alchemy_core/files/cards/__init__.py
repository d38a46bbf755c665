"""The dataset card, a `README.md` by which the Hugging Face Hub and `datasets` load a folder of records."""
