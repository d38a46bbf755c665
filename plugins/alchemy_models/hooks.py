"""The entry point of the model back ends. Every command imports it, so it imports them only when they are needed."""

from alchemy_core.plugin import hookimpl


@hookimpl(trylast=True)
def alchemy_model_backends() -> list[object]:
    from alchemy_models.backends import AutoBackend, PyTorchBackend, TunedBackend

    return [AutoBackend(), TunedBackend(), PyTorchBackend()]
