"""Stock `transformers` models and tokenizers: new ones, and those of a checkpoint or the Hub."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch
import transformers

from alchemy_core.api.templates import UNKNOWN
from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Rows
from alchemy_core.arrays.tokens import tokenize
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.records import Records, sample, texts
from alchemy_core.wording import quote

END = "<|end of text|>"  # its spaces keep it apart from every atom
_BPE_RECORDS = 20_000
_BPE_VOCABULARY = 1024

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def new_tokenizer(kind: str, symbols: Sequence[str], records: Records) -> Any:
    if kind == "symbols":
        vocabulary = {token: number for number, token in enumerate(dict.fromkeys([END, UNKNOWN, *symbols]))}
        backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token=UNKNOWN))
        backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    else:
        backend = tokenizers.Tokenizer(tokenizers.models.BPE())
        backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=True)
        backend.decoder = tokenizers.decoders.ByteLevel()
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=_BPE_VOCABULARY,
            special_tokens=[END, tokenizers.AddedToken(UNKNOWN, lstrip=True)],
            initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        lines = map(" ".join, zip(*texts(records, sample(records, _BPE_RECORDS, "bpe")), strict=True))
        backend.train_from_iterator(lines, trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        eos_token=END,
        pad_token=END,
        unk_token=UNKNOWN,
        clean_up_tokenization_spaces=False,
        model_input_names=["input_ids", "attention_mask"],
    )


def new_model(settings: Mapping[str, Any], tokenizer: Any) -> Any:
    width, dropout = settings["width"], settings["dropout"]
    shared = {
        "vocab_size": len(tokenizer),
        "hidden_size": width,
        "num_hidden_layers": settings["layers"],
        "num_attention_heads": settings["heads"],
        "max_position_embeddings": settings["context"],
        "initializer_range": settings["init"],
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
    }
    if settings["architecture"] == "llama":
        llama = transformers.LlamaConfig(**shared, intermediate_size=4 * width, attention_dropout=dropout)
        return transformers.LlamaForCausalLM(llama)
    # GPT-2's own activation, in one kernel in place of eight.
    drops = dict.fromkeys(("attn_pdrop", "embd_pdrop", "resid_pdrop"), dropout)
    model = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(**shared, **drops, activation_function="gelu_pytorch_tanh")
    )
    if settings["positions"] == "none":
        torch.nn.init.zeros_(model.transformer.wpe.weight)
    return model


def freeze_absent_positions(model: Any) -> None:
    """A zeroed position table means no positions, in a new model and in one that is fine-tuned."""
    table = getattr(model.base_model, "wpe", None)
    if table is not None and not table.weight.any():
        table.weight.requires_grad_(False)


def load_model(name: str | Path) -> tuple[Any, Any]:
    """A checkpoint folder or Hub model, in full precision, with its tokenizer. Remote code is never run."""
    if (Path(name) / "run.json").exists() and not (Path(name) / "config.json").exists():
        raise AlchemyError(f"{name}: this training has not finished; run its command again to resume it")
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
        return model, transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise AlchemyError(f"{name} is no checkpoint folder or Hub causal model that can be loaded: {reason}") from None


def context_of(model: Any) -> int:
    return getattr(model.config.get_text_config(), "max_position_embeddings", None) or 2**31


def encode(tokenizer: Any, lines: list[str], *, special: bool = True) -> Rows:
    """A row of token ids for each line. A symbol that our tokenizer would turn into <unk> is refused."""
    if tokenizer.eos_token != END:
        encoded = tokenizer(lines, add_special_tokens=special)["input_ids"]
        return rows.from_flat(np.array([*chain.from_iterable(encoded)]), np.array([len(ids) for ids in encoded]))
    # No token of ours spans a space, so each distinct word need be encoded only once.
    tokens = tokenize(columns.strings(lines))
    spellings = tokenizer(tokens.words)["input_ids"]
    for word, ids in zip(tokens.words, spellings, strict=True):
        if tokenizer.unk_token_id in ids and word != UNKNOWN:
            raise DataError(f"the model has no token for {quote(word)}; train it from a spec that has this symbol")
    ids, offsets = tokens.respelled(spellings)
    return rows.from_flat(ids, np.diff(offsets))


def too_long(prompt: str, needed: int, context: int) -> DataError:
    return DataError(
        f"the record {quote(prompt, 80)} needs {needed:,} tokens, but the model's context is {context:,}; "
        "raise model.context, or use shorter records"
    )
