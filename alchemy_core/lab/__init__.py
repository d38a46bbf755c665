"""The lab: training tiny models, predicting with any, and whole experiments. All but `report` needs the `lab` extra.

It is a plugin of the rest, which does not know it: its commands and its keys of the spec come by hooks.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.evaluate import predict
    from alchemy_core.lab.api import experiment, report, train, tune
    from alchemy_core.lab.models.backends import PyTorchTools, TrainingBackend, load_checkpoint
    from alchemy_core.lab.models.builtin_tokenizers import END, read_our_tokenizer, symbol_tokenizer
    from alchemy_core.lab.models.checkpoints import CONFIG, WEIGHTS, cannot_load, read_json
    from alchemy_core.lab.models.decoding import decoding_precision
    from alchemy_core.lab.models.device_errors import exhausted_memory, release_gpu_memory
    from alchemy_core.lab.models.model import Compute, DivergedError, Draw, Floats, Model, Optimizer, Trainer, Weights
    from alchemy_core.lab.models.processes import is_launched, processes
    from alchemy_core.lab.models.threads import thread_count
    from alchemy_core.lab.models.tokenizer import Texts, Tokenizer
    from alchemy_core.lab.settings.model_settings import ModelSettings
    from alchemy_core.lab.training.examples import Attempts, Examples
    from alchemy_core.lab.training.learner import Learner

__all__ = ["Attempts", "Examples", "Learner", "experiment", "load_checkpoint", "predict", "report", "train", "tune"]

open_door(__name__)
