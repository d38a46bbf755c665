from pathlib import Path

import numpy as np
import pytest

from alchemy_core import AlchemyError, SpecError, models
from alchemy_core.api.registry import load_plugins
from alchemy_core.spec.model_settings import ModelSettings, model_faults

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
def narrow(vocabulary):
    return nn.Embedding(vocabulary, 3)

@architecture
def failing(parts):
    return 1 / parts

@hookimpl
def alchemy_architectures():
    return [Recurrent, narrow, failing]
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
    ],
)
def test_an_architecture_learns_and_predicts_from_its_checkpoint(make, registry, settings):
    model = make(registry=registry, **settings)
    tokens, _ = model.tokenizer.records(["A B", "C"], ["C D", "H"])
    trainer = model.trainer(models.Optimizer())
    for _ in range(25):
        trainer.step(tokens, np.ones(tokens.shape), 0.03)
    model.save(Path("m"))
    loaded = models.load_model("m", registry)
    new = models.continue_tokens(loaded, loaded.tokenizer.encode(["A B", "C"]), 9)
    assert (new.texts(loaded.tokenizer), loaded.context) == (["C D", "H"], 48)
    assert loaded.parameters == model.parameters < 20_000


def test_config_reaches_the_model_with_its_types(make):
    config = {"state_size": "8", "use_bias": "true", "time_step_scale": "2", "hidden_act": "relu"}
    make(architecture="mamba", heads=4, config=config).save(Path("m"))
    found = models.as_pytorch("m")[0].config
    assert [getattr(found, key) for key in config] == [8, True, 2.0, "relu"]


def test_a_pretrained_model_without_a_limit_is_padded_to_a_bounded_length(make):
    import transformers

    make().tokenizer.save(Path())
    transformers.BloomForCausalLM(transformers.BloomConfig(vocab_size=10, hidden_size=8)).save_pretrained(".")
    model = models.load_model(".")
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
        models.check_model(ModelSettings.of(settings), registry)


def test_a_plugins_checkpoint_asks_for_its_plugin(make, registry):
    make(architecture="Recurrent", layers=4, heads=4, registry=registry).save(Path("m"))
    with pytest.raises(AlchemyError, match="--plugin"):
        models.load_model("m")


def test_a_plugins_code_is_part_of_the_identity(write, registry):
    settings = ModelSettings.of({"architecture": "Recurrent"})
    edited = load_plugins([write("mine.py", PLUGIN.replace("GRU", "RNN"))])
    assert models.model_identity(settings, registry) != models.model_identity(settings, edited)


def test_new_keys_at_their_defaults_are_not_stored():
    assert ModelSettings.of({"backend": "auto", "config": {}}).stored() == ModelSettings.of({}).stored()
    assert not ModelSettings.of({}).stored().keys() & {"backend", "config"}


def test_characters_are_the_default_where_words_do_not_serve():
    assert ModelSettings.of({}, spaced=False).tokenizer == "characters"
    assert ModelSettings.of({"tokenizer": "bpe"}, spaced=False).tokenizer == "bpe"
    assert [keys for keys, _ in model_faults({"tokenizer": "symbols"}, spaced=False)] == [("model", "tokenizer")]


def test_a_backend_that_does_not_apply_is_refused_before_training():
    with pytest.raises(SpecError, match=r"model\.backend"):
        models.check_model(ModelSettings.of({"architecture": "llama", "backend": "tuned"}))


@pytest.mark.parametrize("key", ["width", "layers", "context"])
def test_sizes_past_the_limit_are_refused_at_once(key):
    assert ["the limit is" in message for _, message in model_faults({key: 10**12})] == [True]
