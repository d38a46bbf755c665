from pathlib import Path

import numpy as np
import pytest

from alchemy_core import AlchemyError, SpecError
from alchemy_core.lab.models.backends import as_pytorch, check_model, load_model, model_identity
from alchemy_core.lab.models.decoding import continue_tokens
from alchemy_core.lab.models.model import Optimizer
from alchemy_core.lab.models.training_state import save_state
from alchemy_core.lab.settings.model_settings import ModelSettings, model_faults
from alchemy_core.plugin.registry import load_plugins

PLUGIN = """
from torch import nn

from alchemy_core import architecture, hookimpl

@architecture
class Recurrent(nn.Module):
    def __init__(self, vocabulary, width, both_ways=False):
        super().__init__()
        self.embed = nn.Embedding(vocabulary, width)
        self.rnn = nn.GRU(width, width, batch_first=True, bidirectional=both_ways)
        self.head = nn.Linear(width * (1 + both_ways), vocabulary)

    def forward(self, tokens):
        return self.head(self.rnn(self.embed(tokens))[0])

@architecture
class Open(Recurrent.function):
    def residuals(self, tokens):
        return self.embed(tokens), self.rnn(self.embed(tokens))[0]

@architecture
class Masked(nn.Module):
    def __init__(self, vocabulary, width, context):
        super().__init__()
        self.embed, self.head = nn.Embedding(vocabulary, width), nn.Linear(width, vocabulary)
        self.attention = nn.MultiheadAttention(width, 1, batch_first=True)
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(context))

    def forward(self, tokens):
        x, time = self.embed(tokens), tokens.shape[1]
        return self.head(x + self.attention(x, x, x, attn_mask=self.mask[:time, :time])[0])

@architecture
def narrow(vocabulary):
    return nn.Embedding(vocabulary, 3)

@architecture
def failing(parts):
    return 1 / parts

@hookimpl
def alchemy_architectures():
    return [Recurrent, Open, Masked, narrow, failing]
"""


@pytest.fixture
def registry(write):
    return load_plugins([write("mine.py", PLUGIN)])


@pytest.mark.parametrize(
    "settings",
    [
        {"architecture": "llama"},
        {"architecture": "bloom"},
        {"architecture": "mamba", "heads": 4, "config": {"state_size": "8"}},
        {"architecture": "Recurrent", "layers": 4, "heads": 4},
        {"architecture": "Masked", "layers": 4, "heads": 4},
    ],
)
def test_an_architecture_learns_and_predicts_from_its_checkpoint(make, registry, settings):
    model = make(registry=registry, **settings)
    tokens, _ = model.tokenizer.records(["A B", "C"], ["C D", "H"])
    trainer = model.trainer(Optimizer())
    for _ in range(25):
        trainer.step(tokens, np.ones(tokens.shape), 0.03)
    save_state(trainer, Path("m"), {})
    model.save(Path("m"))
    loaded = load_model("m", registry)
    new = continue_tokens(loaded, loaded.tokenizer.encode(["A B", "C"]), 9)
    assert (new.texts(loaded.tokenizer), loaded.context) == (["C D", "H"], 48)
    assert loaded.parameters == model.parameters < 20_000


@pytest.mark.parametrize(
    ("settings", "norm"),
    [
        ({"backend": "tuned"}, "ln_f"),
        ({"backend": "pytorch"}, "ln_f"),
        ({"positions": "rotary"}, "final_layer_norm"),
        ({"architecture": "llama"}, "norm"),
        ({"architecture": "mamba", "heads": 4}, "norm_f"),
    ],
)
def test_residuals_lead_from_the_embedding_to_the_logits(make, batch, settings, norm):
    import torch

    model, (tokens, _) = make(**settings), batch
    model.save(Path("m"))
    stock = as_pytorch("m")[0].requires_grad_(False)
    found = model.residuals(tokens)
    assert found.shape == (3, len(tokens), 16)
    for row, (*early, last) in zip(tokens, found.swapaxes(0, 1), strict=True):
        wanted = stock(torch.tensor(row[row >= 0])[None], output_hidden_states=True)
        if norm == "norm_f":  # Mamba's hidden states begin after its first layer
            states = [stock.backbone.embeddings.weight[row[row >= 0][-1]], wanted.hidden_states[0][0, -1]]
        else:
            states = [state[0, -1] for state in wanted.hidden_states[:2]]
        np.testing.assert_allclose(early, torch.stack(states), atol=1e-5)
        logits = stock.get_output_embeddings()(getattr(stock.base_model, norm)(torch.tensor(last)))
        np.testing.assert_allclose(logits, wanted.logits[0, -1], atol=1e-4)
        assert not np.allclose(last, wanted.hidden_states[-1][0, -1], atol=1e-2)


def test_residuals_of_no_rows_an_empty_row_and_too_long_a_row(make, backend):
    model = make(backend=backend)
    assert model.residuals(np.zeros((0, 0), int)).shape == (3, 0, 16)
    np.testing.assert_array_equal(*(model.residuals(np.array([[token]])) for token in (-1, model.tokenizer.end)))
    with pytest.raises(AlchemyError, match="needs 49 tokens"):
        model.residuals(np.full((2, 49), 3))


def test_a_plugin_shows_its_residuals_or_is_told_how(make, registry, batch):
    closed, shown = (make(architecture=name, layers=4, heads=4, registry=registry) for name in ("Recurrent", "Open"))
    assert shown.residuals(batch[0]).shape == (2, 19, 16)
    with pytest.raises(AlchemyError, match=r"method residuals\(tokens\)"):
        closed.residuals(batch[0])
    shown.module.residuals = lambda tokens: [tokens]
    with pytest.raises(AlchemyError, match=r"it gives \[\(19, 12\)\]"):
        shown.residuals(batch[0])


def test_config_reaches_the_model_with_its_types(make):
    config = {"state_size": "8", "use_bias": "true", "time_step_scale": "2", "hidden_act": "relu"}
    make(architecture="mamba", heads=4, config=config).save(Path("m"))
    found = as_pytorch("m")[0].config
    assert [getattr(found, key) for key in config] == [8, True, 2.0, "relu"]


def test_a_pretrained_model_without_a_limit_is_padded_to_a_bounded_length(make):
    import transformers

    make().tokenizer.save(Path())
    transformers.BloomForCausalLM(transformers.BloomConfig(vocab_size=10, hidden_size=8)).save_pretrained(".")
    model = load_model(".")
    assert (model.segment, model.context > 10**9) == (2048, True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"architecture": "lama"}, 'did you mean "llama"'),
        ({"architecture": "t5"}, "is not known"),
        ({"architecture": "gemma3"}, 'did you mean "gemma3_text"'),
        ({"architecture": "mixtral", "config": {"num_local_experts": 10**5}}, "would have"),
        ({"architecture": "mamba", "config": {"state_sise": 8}}, 'did you mean "state_size"'),
        ({"architecture": "mamba", "config": {"state_size": "many"}}, "state_size"),
        ({"architecture": "mamba", "config": {"hidden_size": 8}}, "set model.width"),
        ({"architecture": "mamba", "heads": 2}, "model.heads: mamba has nothing"),
        ({"config": {"vocab_size": 8}}, "the tokenizer decides"),
        ({"config": {"auto_map": {"AutoModel": "x.Y"}}}, "could load code"),
        ({"config": {"attn_implementation": "some/kernel"}}, "could load code"),
        ({"config": {"_attn_implementation_internal": "some/kernel"}}, "could load code"),
        ({"architecture": "mpt", "config": {"attn_config": {"auto_map": {}}}}, "could load code"),
        ({"architecture": "bert", "config": {"is_decoder": False}}, "not causal"),
        ({"architecture": "Recurrent", "config": {"both_way": True}}, 'did you mean "both_ways"'),
        ({"architecture": "Recurrent", "config": {"both_ways": True}}, "not causal"),
        ({"architecture": "Recurrent", "layers": 2}, "has no parameter layers"),
        ({"architecture": "narrow"}, "must return logits"),
        ({"architecture": "failing"}, "needs the key parts"),
        ({"architecture": "failing", "config": {"parts": 0}}, r"(?s)ZeroDivisionError.*mine.py:\d+"),
    ],
)
def test_a_wrong_model_is_refused_before_training(registry, settings, message):
    with pytest.raises(AlchemyError, match=message):
        check_model(ModelSettings.read(settings), registry)


def test_a_plugins_checkpoint_asks_for_its_plugin(make, registry):
    make(architecture="Recurrent", layers=4, heads=4, registry=registry).save(Path("m"))
    with pytest.raises(AlchemyError, match="--plugin"):
        load_model("m")


def test_a_changed_plugin_loads_a_checkpoint_only_if_it_computes_the_same(make, registry, write):
    make(architecture="Recurrent", layers=4, heads=4, registry=registry).save(Path("m"))
    harmless = load_plugins([write("harmless.py", PLUGIN + "\nUNRELATED = 1\n")])
    assert load_model("m", harmless).architecture == "Recurrent"
    doubled = PLUGIN.replace("return self.head(self.rnn", "return 2 * self.head(self.rnn")
    with pytest.raises(AlchemyError, match="now gives other logits"):
        load_model("m", load_plugins([write("doubled.py", doubled)]))


def test_a_plugins_code_is_part_of_the_identity(write, registry):
    settings = ModelSettings.read({"architecture": "Recurrent"})
    edited = load_plugins([write("mine.py", PLUGIN.replace("GRU", "RNN"))])
    assert model_identity(settings, registry) != model_identity(settings, edited)


def test_characters_are_the_default_where_words_do_not_serve():
    assert ModelSettings.read({}, spaced=False).tokenizer == "characters"
    assert ModelSettings.read({"tokenizer": "bpe"}, spaced=False).tokenizer == "bpe"
    assert [keys for keys, _ in model_faults({"tokenizer": "symbols"}, spaced=False)] == [("model", "tokenizer")]


def test_a_backend_that_does_not_apply_is_refused_before_training():
    with pytest.raises(SpecError, match=r"model\.backend"):
        check_model(ModelSettings.read({"architecture": "llama", "backend": "tuned"}))


@pytest.mark.parametrize("key", ["width", "layers", "context"])
def test_sizes_past_the_limit_are_refused_at_once(key):
    assert ["the limit is" in message for _, message in model_faults({key: 10**12})] == [True]
