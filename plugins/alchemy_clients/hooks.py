"""The entry point of `predict --endpoint`. Every command imports it, so it imports the client only when needed."""

from typing import Any

from alchemy_core.plugin import hookimpl
from alchemy_core.runtime import require_extra


@hookimpl(trylast=True)
def alchemy_endpoint_predictions(job: Any, options: Any) -> object:
    require_extra("endpoint", "openai", "filelock")

    from alchemy_clients.endpoints.predictions import write_predictions

    return write_predictions(job, options)
