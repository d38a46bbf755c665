"""Models and their tokenizers: making, loading, training and continuing token prefixes.

Two backends stand behind `Model`: `tuned` for GPT-2 on a CPU, and `pytorch` for all else. Each is imported when used.
"""

from alchemy_core.evaluate.models.checkpoints import fingerprint_pretrained, has_weights
from alchemy_core.evaluate.models.decoding import Continuations, Sampling, continue_tokens
from alchemy_core.evaluate.models.devices import Compute, Processes, gpu_count, lend_threads, processes, use_threads
from alchemy_core.evaluate.models.making import as_pytorch, check_model, load_model, model_identity, new_model, warm_up
from alchemy_core.evaluate.models.model import DivergedError, Model, Trainer, Weights, too_long
from alchemy_core.evaluate.models.optimizer import Optimizer
from alchemy_core.evaluate.models.resuming import has_state, remove_state, restore_state, save_state
from alchemy_core.evaluate.models.tokenizer import Tokenizer, new_tokenizer

__all__ = [
    "Compute",
    "Continuations",
    "DivergedError",
    "Model",
    "Optimizer",
    "Processes",
    "Sampling",
    "Tokenizer",
    "Trainer",
    "Weights",
    "as_pytorch",
    "check_model",
    "continue_tokens",
    "fingerprint_pretrained",
    "gpu_count",
    "has_state",
    "has_weights",
    "lend_threads",
    "load_model",
    "model_identity",
    "new_model",
    "new_tokenizer",
    "processes",
    "remove_state",
    "restore_state",
    "save_state",
    "too_long",
    "use_threads",
    "warm_up",
]
