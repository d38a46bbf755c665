"""The models and tokenizers of `transformers`."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
import transformers
from safetensors import SafetensorError
from transformers.integrations import hub_kernels

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import END, UNLIMITED, Messages, Model, Texts, Tokenizer, no_token
from alchemy_core.plugin import UNKNOWN
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_models import neox, portable
from alchemy_models.pytorch.model import Pick, TorchModel

CONTEXT_KEYS = ("max_position_embeddings", "max_seq_len", "context_length", "max_target_positions")
"""Where the configurations of different model types state their context."""


@contextmanager
def without_hub_code() -> Iterator[None]:
    """`transformers` fetches kernels for attention, for quantised weights and for some layers on a GPU.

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


class StockModel(TorchModel):
    def __init__(self, module: Any, tokenizer: Tokenizer, gpu: int) -> None:
        config = module.config.get_text_config()
        super().__init__(module, tokenizer, getattr(config, "hidden_size", 1024), gpu)
        self.architecture = module.config.model_type
        limits = (getattr(config, key, None) or 0 for key in CONTEXT_KEYS)
        self.context = next((limit for limit in limits if limit > 0), UNLIMITED)
        ends = module.generation_config.eos_token_id
        self.ends = frozenset({*(ends if isinstance(ends, list) else [ends]), tokenizer.end} - {None})

    @classmethod
    @without_hub_code()
    def untrained(cls, config: Any, tokenizer: Tokenizer, seed: int, gpu: int) -> "StockModel":
        torch.manual_seed(seed)
        module = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32, trust_remote_code=False)
        return cls(module, tokenizer, gpu)

    def sibling(self, tokenizer: Tokenizer, seed: int) -> Model:
        config = copy.deepcopy(self.module.config)
        config.vocab_size = max(config.vocab_size, tokenizer.size)
        return self.untrained(config, tokenizer, seed, self.gpu)

    @without_hub_code()
    def logits(self, module: Any, tokens: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = module(input_ids=tokens, use_cache=False).logits
        return logits

    def streams(self, tokens: torch.Tensor) -> Sequence[Any]:
        """Not `output_hidden_states`, which gives the last after the final norm, and in some types lacks the first."""
        count = getattr(self.module.config.get_text_config(), "num_hidden_layers", None)
        lists = (part for part in self.module.get_decoder().modules() if isinstance(part, torch.nn.ModuleList))
        streams: list[Any] = []

        def before(_: Any, arguments: Any, keywords: Any) -> None:
            if not streams:
                streams.append((arguments[0] if arguments else keywords["hidden_states"]).clone())

        def after(_: Any, __: Any, output: Any) -> None:
            streams.append((output if isinstance(output, torch.Tensor) else output[0]).clone())

        with ExitStack() as hooks:
            for layer in next((layers for layers in lists if len(layers) == count), ()):
                hooks.enter_context(layer.register_forward_pre_hook(before, with_kwargs=True))
                hooks.enter_context(layer.register_forward_hook(after))
            self.logits(self.module, tokens)
        return streams

    @without_hub_code()
    def extend(self, tokens: torch.Tensor, count: int, stops: Numbers, pick: Pick) -> torch.Tensor:
        def leave_one_choice(ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            return torch.full_like(logits, -torch.inf).scatter(1, pick(logits, ids.shape[1])[:, None], 0.0)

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
        if self.architecture == neox.TYPE:
            self.module.config.update(neox.older_keys(self.module.config.rope_parameters))
        try:
            self.module.save_pretrained(folder)
        except SafetensorError as error:
            raise AlchemyError(f"{folder.parent}: {error}") from None
        if self.architecture != neox.TYPE:
            portable.amend_rotation(folder)


class StockTokenizer(Tokenizer):
    def __init__(self, stock: Any) -> None:
        self._stock = stock
        self.size = len(stock)
        self.end = stock.eos_token_id

    @cached_property
    def line_breaks(self) -> list[int]:  # type: ignore[override]
        spelled = self._stock.batch_decode([[number] for number in range(self.size)])
        return [number for number, text in enumerate(spelled) if "\n" in text]

    def encode(self, texts: Texts, special: bool = True) -> Rows:
        lines = texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else list(texts)
        if self._stock.eos_token == END:  # one of ours, which knows only the symbols of its spec
            for word in sorted({word for line in lines for word in line.split()}):
                if self._stock.encode(word).count(self._stock.unk_token_id) > word.count(UNKNOWN):
                    raise no_token(word)
        return rows.from_lists(self._stock(lines, add_special_tokens=special)["input_ids"] if lines else [])

    def decode(self, tokens: Rows) -> list[str]:
        options = {"skip_special_tokens": False, "clean_up_tokenization_spaces": False}
        return [self._stock.decode(row, **options) for row in rows.to_lists(tokens)]

    def chat(self, messages: Messages) -> str:
        if not self._stock.chat_template:
            return super().chat(messages)
        return str(self._stock.apply_chat_template(list(messages), tokenize=False, add_generation_prompt=True))

    def save(self, folder: Path) -> None:
        self._stock.save_pretrained(folder)
        portable.amend_tokenizer(folder)
