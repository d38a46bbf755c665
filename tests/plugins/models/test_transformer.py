"""Our PyTorch model is held to stock `transformers`, and its convolution and Muon to their formulas."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from alchemy_core import AlchemyError, SpecError, architecture, lab
from alchemy_core.lab.models.backends import load_model
from alchemy_core.lab.models.decoding import continue_tokens
from alchemy_core.lab.models.model import Optimizer
from alchemy_core.lab.models.training_state import restore_state, save_state
from alchemy_core.lab.settings.model_settings import ModelSettings, model_faults
from alchemy_core.plugin import load_plugins
from alchemy_models.pytorch.transformer import DecodingCache

POSITIONS = ["learned", "rotary", "none"]
FOLDER = Path("m")


@pytest.fixture
def noisy(make):
    """A PyTorch model whose biases and gains are not 0 and 1, which would hide mistakes."""

    def call(**settings):
        model = make(backend="pytorch", **settings)
        random = np.random.default_rng(1)
        model.set_weights({name: array + random.normal(0, 0.1, array.shape) for name, array in model.weights().items()})
        model.save(FOLDER)
        return model

    return call


def edit_config(**keys):
    path = FOLDER / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


@pytest.mark.parametrize("positions", POSITIONS)
def test_stock_transformers_computes_the_same_with_and_without_dropout(noisy, batch, positions):
    ours = noisy(positions=positions, dropout=0.2).module
    stock = transformers.AutoModelForCausalLM.from_pretrained(FOLDER)
    tokens = torch.tensor(batch[0].clip(0))
    for is_training in (False, True):
        torch.manual_seed(0)
        found = ours.train(is_training)(tokens)
        torch.manual_seed(0)
        torch.testing.assert_close(found, stock.train(is_training)(tokens).logits, atol=1e-5, rtol=0)


def test_attention_gets_its_input_plus_a_sum_over_earlier_tokens(noisy, batch):
    model = noisy(conv=3)
    block = model.module.transformer.h[1]
    seen = {}
    block.ln_1.register_forward_hook(lambda _, __, output: seen.update(normed=output.numpy()))
    block.attn.register_forward_pre_hook(lambda _, arguments: seen.update(given=arguments[0].numpy()))
    model.log_probs(batch[0])

    weight = model.weights()["transformer.h.1.conv.weight"]
    wanted = seen["normed"].copy()
    for position in range(wanted.shape[1]):
        for back in range(min(3, position + 1)):
            wanted[:, position] += weight[:, 2 - back] * seen["normed"][:, position - back]
    np.testing.assert_allclose(seen["given"], wanted, atol=1e-5)


@pytest.mark.parametrize("positions", POSITIONS)
def test_a_convolution_leaves_the_other_first_weights_alone(make, positions):
    plain = make(backend="pytorch", positions=positions).weights()
    added = make(backend="pytorch", positions=positions, conv=4).weights()
    assert all((added.pop(name) == array).all() for name, array in plain.items())
    first, second = added.values()
    assert first.shape == (16, 4)
    assert (first != second).all()
    assert -0.5 < first.min() < -0.4 < 0.4 < first.max() < 0.5


@pytest.mark.parametrize("positions", ["learned", "rotary"])
@pytest.mark.parametrize("conv", [0, 2, 5])
def test_the_cache_changes_no_logit(noisy, batch, positions, conv):
    module = noisy(positions=positions, conv=conv).module
    tokens = torch.tensor(batch[0].clip(0))
    cache = DecodingCache()
    pieces = [module(piece, cache) for piece in tokens.split([2, 1, 1, 7, 1], dim=1)]
    torch.testing.assert_close(torch.cat(pieces, dim=1), module(tokens), atol=1e-5, rtol=0)


@pytest.mark.parametrize("positions", ["learned", "rotary"])
def test_both_paths_decode_and_probe_a_convolution_alike(noisy, batch, positions):
    model = noisy(positions=positions, conv=4, init=0.5)
    tuned = load_model(FOLDER, backend="tuned")
    tokens, _ = batch
    np.testing.assert_allclose(model.residuals(tokens), tuned.residuals(tokens), atol=1e-3)
    np.testing.assert_equal(vars(continue_tokens(model, tokens, 20)), vars(continue_tokens(tuned, tokens, 20)))


def test_generate_ends_once_every_row_has_stopped_or_the_context_is_full(noisy):
    module = noisy(conv=2).module
    tokens = torch.tensor([[3, 4], [5, 5]])
    script = torch.tensor([[0, 0, 3, 5, 5, 5], [0, 0, 5, 5, 3, 5]])
    assert module.generate(tokens, 9, [3], lambda _, position: script[:, position]).shape == (2, 5)
    assert module.generate(tokens, 1000).shape == (2, 48)


@pytest.mark.parametrize(("positions", "stock"), [("learned", "GPT2LMHeadModel"), ("rotary", "GPTNeoXForCausalLM")])
def test_a_convolution_loads_with_our_call_and_never_in_stock_transformers(noisy, batch, positions, stock):
    model = noisy(positions=positions, conv=4)
    with pytest.raises(ValueError, match="alchemy_gpt"):
        transformers.AutoModelForCausalLM.from_pretrained(FOLDER)
    with pytest.raises(KeyError, match="load_checkpoint"):
        getattr(transformers, stock).from_pretrained(FOLDER)

    module, tokenizer = lab.load_checkpoint(FOLDER)
    tokens = tokenizer("A B H", return_tensors="pt").input_ids
    assert tokens.tolist() == model.tokenizer.encode(["A B H"]).tolist()
    assert torch.equal(module(tokens), model.module(tokens))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"alchemy": {"conv": 3}}, "conv.weight.* do not have the sizes"),
        ({"alchemy": {"conv": 4, "other": 1}}, "cannot compute"),
        ({"alchemy": None}, "cannot compute"),
        ({"layer_norm_epsilon": 0.1}, "cannot compute"),
        ({"n_layer": 1}, "more layers"),
    ],
)
def test_a_convolution_with_another_config_is_refused(noisy, keys, message):
    noisy(conv=4)
    edit_config(**keys)
    with pytest.raises(AlchemyError, match=message):
        load_model(FOLDER)


def test_a_convolution_loads_in_half_precision_and_with_more_ends(noisy, batch):
    model = noisy(conv=4)
    path = FOLDER / "model.safetensors"
    save_file({name: tensor.bfloat16() for name, tensor in load_file(path).items()}, path)
    (FOLDER / "generation_config.json").write_text('{"eos_token_id": [5]}')
    loaded = load_model(FOLDER)
    np.testing.assert_allclose(loaded.log_probs(batch[0]), model.log_probs(batch[0]), atol=0.1)
    loaded.save(Path("again"))
    assert load_model("again").ends == {5, model.tokenizer.end}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"conv": 1}, "use 2 or more"),
        ({"conv": 4, "architecture": "llama"}, "only gpt2"),
        ({"conv": 4, "config": {"n_inner": 8}}, "no convolution"),
        ({"conv": 4, "pretrained": "m"}, "brings its own"),
    ],
)
def test_a_convolution_is_refused_where_it_would_do_nothing(keys, message):
    ((path, found),) = model_faults(keys)
    assert path == ("model", "conv")
    assert message in found


def test_no_convolution_is_stored_as_before_there_was_the_key():
    assert "conv" not in ModelSettings.read({"conv": 0}).stored()


def muon_update(direction):
    """Muon's iteration acts on each singular value alone."""
    left, values, right = np.linalg.svd(direction / (np.linalg.norm(direction) + 1e-7), full_matrices=False)
    for _ in range(5):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    return 0.2 * np.sqrt(max(direction.shape)) * (left * values) @ right


@pytest.mark.parametrize(
    ("settings", "hidden"),
    [({"conv": 4}, 8), ({"positions": "rotary"}, 8), ({"config": {"n_inner": 24}}, 8), ({"architecture": "llama"}, 14)],
)
def test_muon_moves_the_hidden_matrices_and_adamw_the_rest(make, batch, settings, hidden):
    model = make(backend="pytorch", **settings)
    by_adamw = make(backend="pytorch", **settings)
    by_adamw.trainer(Optimizer("adamw", 0.5)).step(*batch, 0.01)
    trainer = model.trainer(Optimizer("muon", 0.5))
    trainer.step(*batch, 0.01)
    moved = [name for name, array in model.weights().items() if (array != by_adamw.weights()[name]).any()]
    assert len(moved) == hidden
    assert all(("att" in name or "mlp" in name) and name.endswith("weight") for name in moved)

    before = model.weights()
    momentum = {name: array.copy() for name, array in trainer.moments()["exp_avg"].items()}
    by_adamw.set_weights(before)
    by_sgd = by_adamw.trainer(Optimizer("sgd", 0))
    by_sgd.step(*batch, 0)
    trainer.step(*batch, 0.01)
    for name in moved:
        gradient = by_sgd.moments()["momentum_buffer"][name]
        direction = gradient + 0.95 * (0.95 * momentum[name] + gradient)
        wanted = before[name] * (1 - 0.01 * 0.5) - 0.01 * muon_update(direction.astype(float))
        np.testing.assert_allclose(model.weights()[name], wanted, atol=1e-5)


def test_a_plugins_module_refuses_muon_and_the_convolution(make):
    @architecture
    def gpt2(vocabulary, width, layers, heads):
        return torch.nn.Sequential(torch.nn.Embedding(vocabulary, width), torch.nn.Linear(width, vocabulary))

    registry = load_plugins([gpt2])
    with pytest.raises(SpecError, match="use adamw"):
        make(registry=registry).trainer(Optimizer("muon"))
    with pytest.raises(SpecError, match="use adamw"):
        lab.train({"chain": "F1", "size": 9, "stages": [{}, {"optimizer": "muon"}]}, output="m", plugins=[gpt2])
    assert not FOLDER.exists()
    with pytest.raises(SpecError, match=r"model\.conv"):
        make(registry=registry, conv=4)


@pytest.mark.parametrize("settings", [{"conv": 4}, {"conv": 2, "positions": "rotary"}, {"architecture": "llama"}])
def test_muon_resumes_exactly(make, batch, settings):
    whole, resumed = (make(backend="pytorch", dropout=0.1, seed=seed, **settings) for seed in (0, 1))
    first, second = (model.trainer(Optimizer("muon"), 7) for model in (whole, resumed))
    first.step(*batch, 0.01)
    for _ in range(2):  # the second time, the state has been read once already
        save_state(first, FOLDER, {})
        restore_state(second, FOLDER)
        assert [first.step(*batch, 0.01) for _ in range(3)] == [second.step(*batch, 0.01) for _ in range(3)]
        np.testing.assert_equal(whole.weights(), resumed.weights())
        first, second = second, first


@pytest.mark.parametrize("positions", POSITIONS)
def test_either_path_goes_on_from_the_others_muon(make, backend, batch, positions):
    other = {"tuned": "pytorch", "pytorch": "tuned"}[backend]
    first, second = (
        make(backend=name, positions=positions, conv=3).trainer(Optimizer("muon")) for name in (backend, other)
    )
    first.step(*batch, 0.01)
    save_state(first, FOLDER, {})
    restore_state(second, FOLDER)
    for _ in range(3):
        assert first.step(*batch, 0.01) == pytest.approx(second.step(*batch, 0.01), rel=1e-3)


WITHOUT_TRANSFORMERS = """
import sys
from alchemy_core import lab

spec = {
    "chain": "F1",
    "size": 40,
    "model": {"backend": "pytorch", "layers": 1, "conv": 2},
    "training": {"steps": 2, "optimizer": "muon", "padding": "group"},
}
lab.train(spec, output="m")
lab.predict("m", spec, backend="pytorch", limit=2, output="p.jsonl")
print({"torch", "transformers"} & set(sys.modules))
"""


@pytest.mark.clients
def test_training_and_predicting_do_not_import_transformers():
    done = subprocess.run([sys.executable, "-c", WITHOUT_TRANSFORMERS], capture_output=True, text=True, check=False)
    assert done.stdout == "{'torch'}\n", done.stderr
