"""The dataset card, with which the Hugging Face Hub and `datasets` load a folder."""
