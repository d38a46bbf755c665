import pytest

pytest.importorskip("torch")


@pytest.fixture
def make():
    """A small new model with the symbols A to H."""
    from alchemy_core.lab.models.backends import new_model
    from alchemy_core.lab.models.builtin_tokenizers import symbol_tokenizer
    from alchemy_core.lab.settings.model_settings import ModelSettings

    def call(symbols="ABCDEFGH", seed=0, registry=None, **settings):
        settings = ModelSettings.read({"layers": 2, "width": 16, "heads": 2, "context": 48} | settings)
        return new_model(settings, symbol_tokenizer(symbols), seed, registry)

    return call


@pytest.fixture(params=["tuned", "pytorch"])
def backend(request):
    return request.param


@pytest.fixture
def batch():
    """Ragged rows of tokens, and weights of both signs."""
    import numpy as np

    random = np.random.default_rng(0)
    tokens = random.integers(2, 10, (19, 12))
    tokens[np.arange(12) >= random.integers(4, 13, (19, 1))] = -1
    return tokens, random.normal(size=tokens.shape)
