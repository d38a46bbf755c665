"""Our transformer as a `Model`. It does not import `transformers`, though its checkpoints have that library's form.

The module has GPT-2's weights, and a checkpoint with rotary positions has GPT-NeoX's. Whatever leaves this file, such
as weights or an optimiser's moments, is as a checkpoint holds it.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from alchemy_core.lab import Model, Optimizer, Tokenizer, Trainer, Weights
from alchemy_core.spec import Decoding
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_models import gpt2
from alchemy_models.checkpoint_files import read_generation_config, stated_ends, write_checkpoint
from alchemy_models.pytorch.torch_model import Pick, TorchModel
from alchemy_models.pytorch.torch_trainer import TorchTrainer
from alchemy_models.pytorch.transformer import Linear, Transformer


class BuiltinModel(TorchModel):
    """The default model, computed by PyTorch. `config` holds the keys of its config.json."""

    def __init__(self, config: Mapping[str, Any], tokenizer: Tokenizer, weights: Weights, gpu: int) -> None:
        self.config = config
        self.sizes = gpt2.Sizes.from_config(config)
        self.architecture = config["model_type"]
        self.context = self.sizes.context
        self.ends = frozenset([tokenizer.end])

        abacus = self.sizes.abacus
        is_atom = torch.tensor(abacus.is_atom(tokenizer)) if abacus else None
        module = Transformer(self.sizes, gpt2.dropout_of(config), is_atom)
        super().__init__(module, tokenizer, self.sizes.width * self.sizes.loops.most, gpu)
        self.set_weights(weights)
        self._generation: Mapping[str, Any] = {}

    @classmethod
    def loaded(
        cls, folder: Path, config: Mapping[str, Any], tokenizer: Tokenizer, weights: Weights, gpu: int
    ) -> "BuiltinModel":
        """The model of a checkpoint. Of its settings for generation only the ends count, but all are saved again."""
        model = cls({**config, "dtype": "float32"}, tokenizer, weights, gpu)
        model._generation = read_generation_config(folder)
        model.ends |= stated_ends(model._generation)
        return model

    def untrained_twin(self, tokenizer: Tokenizer, seed: int) -> Model:
        config = {**self.config, "vocab_size": tokenizer.size}
        return BuiltinModel(config, tokenizer, gpt2.first_weights(config, seed), self.gpu)

    def for_decoding(self, decoding: Decoding) -> Model:
        loops = gpt2.loops_for(self.sizes, decoding)
        if loops == self.keywords.get("loops", self.sizes.loops.most):
            return self
        view = self.called_with({"loops": loops})
        view.width = self.sizes.width * loops  # each loop has its own keys and values
        return view

    def logits(self, module: Any, tokens: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = module(tokens, **self.keywords)
        return logits

    def streams(self, tokens: torch.Tensor) -> Sequence[Any]:
        return list(self.module.residuals(tokens, **self.keywords))

    def extend(self, tokens: torch.Tensor, count: int, stops: Numbers, pick: Pick) -> torch.Tensor:
        extended: torch.Tensor = self.module.generate(tokens, count, stops.tolist(), pick, **self.keywords)
        return extended

    def hidden_matrices(self) -> list[torch.Tensor]:
        return [layer.weight for layer in self.module.modules() if isinstance(layer, Linear)]

    def trainer(self, optimizer: Optimizer, seed: int = 0) -> Trainer:
        return _BuiltinTrainer(self, optimizer, seed)

    def arrays(self) -> Weights:
        return self.sizes.stored(super().arrays())

    def learned_arrays(self) -> Weights:
        return self.arrays()

    def set_weights(self, weights: Weights) -> None:
        super().set_weights(self.sizes.from_stored(weights))

    def write(self, folder: Path) -> None:
        write_checkpoint(folder, self.config, self.arrays(), self._generation)


class _BuiltinTrainer(TorchTrainer):
    """A trainer whose moments are those of the tuned path, so that each goes on from the other's."""

    def __init__(self, model: BuiltinModel, settings: Optimizer, seed: int) -> None:
        super().__init__(model, model.trainable(), settings, seed)
        self._builtin = model
        self._sizes = model.sizes
        self._gpt2_names = {model.sizes.stored_name(name): name for name in self.trained}
        self.trained = list(self._gpt2_names)

    def _losses(self, tokens: Rows, share: slice, temperature: float) -> torch.Tensor:
        if self.is_on_policy:
            return super()._losses(tokens, share, temperature)

        drawn: dict[str, Any] = {"loops": self._sizes.loops.drawn(self._seed, self.steps)}
        if self._sizes.abacus:
            offsets = self._sizes.abacus.drawn_offsets(self._seed, self.steps, len(tokens))
            drawn["offsets"] = torch.tensor(offsets[share], device=self._device)
        return self._builtin.called_with(drawn).token_losses(self._wrapped_module, tokens[share], temperature)

    def moments(self) -> dict[str, Weights]:
        moments = super().moments()
        counts_steps = bool(moments.pop("step", None))
        for name, mean in moments.get("exp_avg", {}).items():
            if name not in moments["exp_avg_sq"]:  # Muon has no second moment
                moments["exp_avg_sq"][name] = np.zeros_like(mean)

        stored = {moment: self._sizes.stored(arrays) for moment, arrays in moments.items()}
        if counts_steps:
            stored["step"] = dict.fromkeys(self.trained, np.array(self.steps, np.float32))
        return stored

    def set_moments(self, moments: Mapping[str, Weights]) -> None:
        converted = {}
        for moment, arrays in moments.items():
            if moment == "step":
                converted[moment] = {self._gpt2_names[name]: step for name, step in arrays.items()}
            else:
                converted[moment] = self._sizes.from_stored(arrays)
        super().set_moments(converted)
