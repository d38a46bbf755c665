"""The back end for every architecture and device: PyTorch, with `transformers` and `accelerate`."""

import transformers

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
