"""Model back ends, which plugins offer by the hook `alchemy_model_backends`, and how one is found by its name."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from alchemy_core.errors import PluginError, SpecError
from alchemy_core.evaluate.predictions.asker import Asker
from alchemy_core.plugin import Registry, describe_failure
from alchemy_core.spec import Decoding
from alchemy_core.utils.wording import quote, suggest


class ModelBackend(ABC):
    """A way to run models, which `predict --backend` names. One that also trains is a `lab.TrainingBackend`."""

    name: str
    changes_models = False
    """Whether its askers follow `decoding.loops` and `decoding.config`. For other back ends, these are refused."""

    @abstractmethod
    def asker(self, model: str, decoding: Decoding, seed: int, registry: Registry) -> Asker:
        """Load the model that the user has named, to be asked with these settings."""


@dataclass(frozen=True)
class OfferedBackend:
    """A back end, with the name of the plugin that offers it."""

    backend: ModelBackend
    plugin: str


def offered_backends(registry: Registry) -> Iterator[OfferedBackend]:
    """All back ends, in the order in which pluggy calls their hooks: a given plugin's first, and ours last."""
    for hook in reversed(registry.manager.hook.alchemy_model_backends.get_hookimpls()):
        try:
            returned = hook.function()
        except Exception as error:
            failure = describe_failure(error, None)
            raise PluginError(f"plugin {hook.plugin_name}: alchemy_model_backends raised {failure}") from None
        backends = returned if isinstance(returned, Iterable) else [returned]
        for backend in backends:
            if not (isinstance(backend, ModelBackend) and hasattr(backend, "name")):
                raise PluginError(
                    f"plugin {hook.plugin_name}: alchemy_model_backends must return a list of ModelBackend objects, "
                    "each with a name"
                )
            yield OfferedBackend(backend, hook.plugin_name)


def backend_named(name: str, registry: Registry, option: str) -> OfferedBackend:
    """The back end of this name, unless two plugins of one rank have it. `option` says where the user gave it."""
    offered = list(offered_backends(registry))
    rivals = [(offer.plugin, offer) for offer in offered if offer.backend.name == name]
    if rivals:
        return registry.choose_offer("back ends", name, rivals)

    known = [offer.backend.name for offer in offered]
    mend = "Give your own with --plugin FILE.py"
    if registry.broken:
        mend = f"It may be in {', '.join(registry.broken)}, which failed to import"
    raise SpecError(f"{option}: unknown back end {quote(name)}; {suggest(name, known)} ({mend})")
