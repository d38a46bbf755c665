"""The models and tokenizers of `transformers`, behind our interfaces."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
import transformers
from safetensors import SafetensorError
from transformers.integrations import hub_kernels
from transformers.pytorch_utils import Conv1D

from alchemy_core.errors import AlchemyError
from alchemy_core.lab import END, Model, Texts, Tokenizer
from alchemy_core.plugin import UNKNOWN
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_models import neox
from alchemy_models.pytorch import transformers_4
from alchemy_models.pytorch.torch_model import Pick, TorchModel

CONTEXT_KEYS = ("max_position_embeddings", "max_seq_len", "context_length", "max_target_positions")
"""Where the configurations of different model types state their context."""

_USUAL_WIDTH = 1024

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@contextmanager
def without_hub_code() -> Iterator[None]:
    """Stop `transformers` from fetching kernels, as it does for attention, quantised weights and some layers on a GPU.

    No option stops all of these, but all pass through one function. Most go on without a kernel that is not found.
    """

    def refuse(name: str, **_: Any) -> None:
        raise FileNotFoundError(f"it asks for the kernel {name}, and code from the Hub is never run")

    fetch = vars(hub_kernels).get("get_kernel_hub")
    vars(hub_kernels)["get_kernel_hub"] = refuse
    try:
        yield
    finally:
        vars(hub_kernels)["get_kernel_hub"] = fetch


class TransformersModel(TorchModel):
    """A causal language model of `transformers`."""

    def __init__(self, module: Any, tokenizer: Tokenizer, gpu: int) -> None:
        config = module.config.get_text_config()
        super().__init__(module, tokenizer, getattr(config, "hidden_size", _USUAL_WIDTH), gpu)
        self.architecture = module.config.model_type
        self.context = _stated_context(config) or self.UNLIMITED

        stated_ends = module.generation_config.eos_token_id
        if not isinstance(stated_ends, list):
            stated_ends = [stated_ends]
        self.ends = frozenset({*stated_ends, tokenizer.end} - {None})

    @classmethod
    @without_hub_code()
    def untrained(cls, config: Any, tokenizer: Tokenizer, seed: int, gpu: int) -> "TransformersModel":
        torch.manual_seed(seed)
        module = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32, trust_remote_code=False)
        return cls(module, tokenizer, gpu)

    def untrained_twin(self, tokenizer: Tokenizer, seed: int) -> Model:
        config = copy.deepcopy(self.module.config)
        config.vocab_size = max(config.vocab_size, tokenizer.size)
        return self.untrained(config, tokenizer, seed, self.gpu)

    @without_hub_code()
    def logits(self, module: Any, tokens: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = module(input_ids=tokens, use_cache=False).logits
        return logits

    def streams(self, tokens: torch.Tensor) -> Sequence[Any]:
        """Catch the residual stream with hooks on the layers.

        `output_hidden_states` would give the last after the final norm, and in some model types it lacks the first.
        """
        streams: list[Any] = []

        def before(_: Any, arguments: Any, keywords: Any) -> None:
            if not streams:
                stream = arguments[0] if arguments else keywords["hidden_states"]
                streams.append(stream.clone())

        def after(_: Any, __: Any, output: Any) -> None:
            stream = output if isinstance(output, torch.Tensor) else output[0]
            streams.append(stream.clone())

        with ExitStack() as hooks:
            for layer in self._layers():
                hooks.enter_context(layer.register_forward_pre_hook(before, with_kwargs=True))
                hooks.enter_context(layer.register_forward_hook(after))
            self.logits(self.module, tokens)
        return streams

    def hidden_matrices(self) -> list[torch.Tensor]:
        parts = torch.nn.ModuleList(self._layers()).modules()
        return [part.weight for part in parts if isinstance(part, torch.nn.Linear | Conv1D)]

    def _layers(self) -> list[Any]:
        """The decoder's first list of modules that is as long as the model has layers, if there is one."""
        count = getattr(self.module.config.get_text_config(), "num_hidden_layers", None)
        for part in self.module.get_decoder().modules():
            if isinstance(part, torch.nn.ModuleList) and len(part) == count:
                return list(part)
        return []

    @without_hub_code()
    def extend(self, tokens: torch.Tensor, count: int, stops: Numbers, pick: Pick) -> torch.Tensor:
        """Add tokens with the model's own `generate`, which has a cache."""

        def leave_one_choice(ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            picked = pick(logits, ids.shape[1])
            impossible = torch.full_like(logits, -torch.inf)
            return impossible.scatter(1, picked[:, None], 0.0)

        # A model's own penalties and sampling defaults would change the results unseen.
        defaults = self.module.generation_config
        self.module.generation_config = transformers.GenerationConfig()
        try:
            extended: torch.Tensor = self.module.generate(
                input_ids=tokens,
                attention_mask=torch.ones_like(tokens),
                max_new_tokens=count,
                eos_token_id=stops.tolist(),
                pad_token_id=int(stops[0]),
                logits_processor=transformers.LogitsProcessorList([leave_one_choice]),
            )
        except ValueError:  # the caches of a few types, such as Jamba's and xLSTM's, fail at small sizes
            return super().extend(tokens, count, stops, pick)
        finally:
            self.module.generation_config = defaults
        return extended

    def write(self, folder: Path) -> None:
        is_neox = self.architecture == neox.MODEL_TYPE
        if is_neox:
            self.module.config.update(neox.keys_for_transformers_4(self.module.config.rope_parameters))
        try:
            self.module.save_pretrained(folder)
        except SafetensorError as error:
            raise AlchemyError(f"{folder.parent}: {error}") from None
        if not is_neox:
            transformers_4.amend_rotation(folder)


def _stated_context(config: Any) -> int | None:
    for key in CONTEXT_KEYS:
        limit: int = getattr(config, key, None) or 0
        if limit > 0:
            return limit
    return None


class TransformersTokenizer(Tokenizer):
    """A tokenizer of `transformers`: a pretrained model's, or one of ours to which a chat template was added."""

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped
        self.size = len(wrapped)
        self.end = wrapped.eos_token_id

    @cached_property
    def line_breaks(self) -> list[int]:  # type: ignore[override]
        spellings = self._wrapped.batch_decode([[token] for token in range(self.size)])
        return [token for token, text in enumerate(spellings) if "\n" in text]

    def encode(self, texts: Texts, special: bool = True) -> Rows:
        lines = texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else list(texts)
        if not lines:
            return rows.from_lists([])
        if self._wrapped.eos_token == END:  # one of ours, which knows only the symbols of its spec
            self._refuse_unknown_words(lines)
        return rows.from_lists(self._wrapped(lines, add_special_tokens=special)["input_ids"])

    def _refuse_unknown_words(self, lines: list[str]) -> None:
        for word in sorted(set(" ".join(lines).split())):
            unknown_tokens = self._wrapped.encode(word).count(self._wrapped.unk_token_id)
            if unknown_tokens > word.count(UNKNOWN):
                raise self.no_token(word)

    def decode(self, tokens: Rows) -> list[str]:
        options = {"skip_special_tokens": False, "clean_up_tokenization_spaces": False}
        return [self._wrapped.decode(row, **options) for row in rows.to_lists(tokens)]

    def chat(self, messages: Sequence[Mapping[str, str]]) -> str:
        if not self._wrapped.chat_template:
            return super().chat(messages)
        return str(self._wrapped.apply_chat_template(list(messages), tokenize=False, add_generation_prompt=True))

    def save(self, folder: Path) -> None:
        self._wrapped.save_pretrained(folder)
        transformers_4.amend_tokenizer(folder)
