import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import load_file, save_file

from alchemy_core import AlchemyError
from alchemy_core.lab.models.backends import load_model
from alchemy_core.lab.models.builtin_tokenizers import symbol_tokenizer
from alchemy_core.lab.models.checkpoints import fingerprint_pretrained, has_weights
from alchemy_core.lab.models.decoding import continue_tokens
from alchemy_core.lab.models.model import Optimizer

FOLDER, WEIGHTS = Path("m"), Path("m/model.safetensors")
BIAS = "transformer.ln_f.bias"


@pytest.fixture
def saved(make):
    model = make()
    model.save(FOLDER)
    return model


def edit_weights(change):
    save_file(change(load_file(WEIGHTS)), WEIGHTS, {"format": "pt"})


def edit_config(**keys):
    path = FOLDER / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def remove(*names):
    for name in names:
        (FOLDER / name).unlink()


def cut(name, kept):
    (FOLDER / name).write_bytes((FOLDER / name).read_bytes()[:kept])


def save_an_encoder():
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    torch.manual_seed(0)
    # With the default's small first weights, later tokens can matter too little to be noticed.
    config = transformers.BertConfig(vocab_size=10, initializer_range=0.5, **sizes)
    transformers.BertForMaskedLM(config).save_pretrained(FOLDER)


HARMS = {
    "a missing weight": (lambda: edit_weights(lambda w: {k: w[k] for k in w if k != BIAS}), "lacks weights.*ln_f.bias"),
    "a wrapper's names": (lambda: edit_weights(lambda w: {f"module.{k}": w[k] for k in w}), "such as module"),
    "a NaN": (lambda: edit_weights(lambda w: w | {BIAS: w[BIAS] * np.nan}), "ln_f.bias are not finite"),
    "too few layers in the config": (lambda: edit_config(n_layer=1), "more layers"),
    "too many layers in the config": (lambda: edit_config(n_layer=3), "lacks weights"),
    "another width": (lambda: edit_config(n_embd=32), "do not have the sizes"),
    "attention both ways": (lambda: edit_config(is_causal=False), "not a causal model"),
    "an encoder": (save_an_encoder, "not a causal model"),
    "no tokenizer": (lambda: remove("tokenizer.json", "tokenizer_config.json"), "no tokenizer"),
    "no tokenizer.json": (lambda: remove("tokenizer.json"), "no tokenizer"),
    "no tokenizer_config.json": (lambda: remove("tokenizer_config.json"), "no tokenizer"),
    "a cut tokenizer": (lambda: cut("tokenizer.json", 99), "no tokenizer"),
    "a larger tokenizer": (lambda: symbol_tokenizer("ABCDEFGHIJ").save(FOLDER), "it is another's"),
    "a smaller tokenizer": (lambda: symbol_tokenizer("CD").save(FOLDER), "it is another's"),
    "no weights": (lambda: remove("model.safetensors"), "model.safetensors"),
    "cut weights": (lambda: cut("model.safetensors", -9), "cut short"),
    "empty weights": (lambda: cut("model.safetensors", 0), "cut short"),
    "no config": (lambda: remove("config.json"), "has no config.json"),
    "a cut config": (lambda: cut("config.json", 50), "config.json is damaged"),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_broken_checkpoint_is_refused_with_its_cause(saved, harm):
    act, message = HARMS[harm]
    act()
    with pytest.raises(AlchemyError, match=message):
        load_model(FOLDER)


@pytest.mark.parametrize("harm", ["no tokenizer.json", "no tokenizer_config.json", "no weights", "cut weights"])
def test_a_folder_that_lacks_a_part_does_not_count_as_whole(saved, harm):
    assert has_weights(FOLDER)
    HARMS[harm][0]()
    assert not has_weights(FOLDER)


def test_the_weights_of_a_compiled_model_are_found(saved, batch):
    edit_weights(lambda weights: {f"_orig_mod.{name}": array for name, array in weights.items()})
    np.testing.assert_allclose(load_model(FOLDER).log_probs(batch[0]), saved.log_probs(batch[0]), atol=1e-5)


def test_a_weight_that_is_not_used_is_named(saved, caplog, monkeypatch):
    monkeypatch.setattr("alchemy_core.runtime.log.handlers", [caplog.handler])
    edit_weights(lambda weights: weights | {"v_head.weight": weights[BIAS].copy()})
    load_model(FOLDER)
    assert "does not use: v_head.weight" in caplog.text


def test_an_adapter_that_would_be_left_out_is_refused(saved):
    edit_weights(lambda weights: weights | {"transformer.h.0.attn.c_attn.lora_A.weight": weights[BIAS].copy()})
    with pytest.raises(AlchemyError, match="merge the adapter"):
        load_model(FOLDER)


def test_the_rotation_is_also_stored_as_transformers_4_reads_it(make):
    rope = {"rope_type": "linear", "factor": 2.0, "rope_theta": 500.0}
    make(architecture="llama", config={"rope_parameters": rope}).save(FOLDER)
    config = json.loads((FOLDER / "config.json").read_text())
    assert (config["rope_theta"], config["rope_scaling"]) == (500, {"rope_type": "linear", "factor": 2})
    assert transformers.AutoConfig.from_pretrained(FOLDER).rope_parameters == rope


def test_weights_in_half_precision_load(saved, batch):
    import torch

    transformers.AutoModelForCausalLM.from_pretrained(FOLDER, dtype=torch.bfloat16).save_pretrained(FOLDER)
    np.testing.assert_allclose(load_model(FOLDER).log_probs(batch[0]), saved.log_probs(batch[0]), atol=0.1)


@pytest.mark.parametrize(
    "keys", [{"n_head": 4}, {"layer_norm_epsilon": 0.1}, {"scale_attn_weights": False}, {"activation_function": "relu"}]
)
def test_an_edited_config_is_obeyed_and_changes_the_fingerprint(saved, batch, keys):
    before = fingerprint_pretrained(FOLDER)
    edit_config(**keys)
    chosen, stock = (load_model(FOLDER, backend=name).log_probs(batch[0]) for name in ("auto", "pytorch"))
    np.testing.assert_allclose(chosen, stock, atol=1e-5)
    assert np.abs(chosen - saved.log_probs(batch[0])).max() > 1e-3
    assert fingerprint_pretrained(FOLDER) != before


@pytest.mark.parametrize(
    ("name", "counts"),
    [(name, True) for name in ("model.safetensors", "tokenizer.json", "generation_config.json", "chat_template.jinja")]
    + [("README.md", False), ("run.json", False)],
)
def test_the_fingerprint_covers_what_decides_a_result(saved, name, counts):
    before = fingerprint_pretrained(FOLDER)
    (FOLDER / name).write_text("other")
    assert (fingerprint_pretrained(FOLDER) != before) == counts


@pytest.mark.parametrize("named", ["kernels-community/flash-attn2", "someone/attention"])
def test_no_kernel_is_fetched_from_the_hub(make, monkeypatch, named):
    from transformers.integrations import hub_kernels

    if not transformers.utils.is_kernels_available():
        pytest.skip("without the package `kernels`, nothing can be fetched")
    asked = []
    monkeypatch.setattr(hub_kernels, "get_kernel_hub", lambda name, **_: asked.append(name))
    monkeypatch.setattr(transformers.PreTrainedModel, "set_use_kernels", lambda _, on, *__: on and asked.append(on))
    make(architecture="mamba", heads=4).save(Path("mamba"))
    continue_tokens(load_model("mamba"), np.array([[3]]), 2)
    make(architecture="llama").save(FOLDER)
    edit_config(attn_implementation=named)
    with pytest.raises(AlchemyError, match="code from the Hub is never run"):
        load_model(FOLDER)
    assert asked == []

    with suppress(Exception):  # stock transformers does ask, and by way of the function that is watched
        transformers.AutoModelForCausalLM.from_pretrained(FOLDER)
    assert asked[:1] == [named]


@pytest.mark.parametrize("settings", [{}, {"architecture": "llama"}])
def test_new_symbols_leave_what_was_learned(make, batch, settings):
    model = make(**settings)
    model.trainer(Optimizer()).step(*batch, 0.1)
    larger = model.with_symbols(["A", "Z"], seed=0)
    assert larger.tokenizer.encode(["A Z"]).tolist() == [[2, 10]]
    assert all((larger.weights()[name][: len(array)] == array).all() for name, array in model.weights().items())
    assert model.with_symbols(["A"], seed=0) is model
