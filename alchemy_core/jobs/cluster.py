"""A Dask cluster behind the standard executor interface."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from alchemy_core.api.registry import Registry, title
from alchemy_core.errors import AlchemyError
from alchemy_core.runtime import require_extra
from alchemy_core.spec.model import Spec
from alchemy_core.version import __version__


@contextmanager
def open_cluster(address: str, specs: Sequence[Spec], folder: Path, needs: Sequence[str] = ()) -> Iterator[Executor]:
    """A Dask cluster, once each of its workers is known to match this machine."""
    require_extra("cluster", "distributed")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AlchemyError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        _check_workers(client, specs, folder, needs)
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise AlchemyError(f"the cluster gave up: {error}") from None


def _check_workers(client: Any, specs: Sequence[Spec], folder: Path, needs: Sequence[str]) -> None:
    plugins = {name: origin for spec in specs for name, origin in spec.plugins().items()}
    wanted = {"Alchemy": __version__, **plugins}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder.resolve(), prefix=".probe-") as probe:
        reports = client.run(_describe_worker, specs[0].registry, probe.name, needs, on_error="return")
    if not reports:
        raise AlchemyError("the cluster has no workers yet; start some, and run this again")
    faults = []
    for worker, report in sorted(reports.items()):
        if isinstance(report, Exception):
            faults.append(f"worker {worker} cannot run Alchemy {__version__}: {report!r}")
            continue
        faults += [f"worker {worker} {fault}" for fault in report["faults"]]
        for name, ours in wanted.items():
            if name not in report:
                faults.append(f"worker {worker} lacks the {name}; install its plugin there, or use --plugin")
            elif report[name] != ours:
                faults.append(f"worker {worker} has another version of {name}: {report[name]}, not {ours}")
    if faults:
        raise AlchemyError("\n".join(faults))


def _describe_worker(registry: Registry, probe: str, needs: Sequence[str]) -> dict[str, Any]:
    from importlib.util import find_spec

    folder = Path(probe).parent
    faults = [f"lacks the package {module}" for module in needs if not find_spec(module)]
    if not (Path(probe).exists() and os.access(folder, os.W_OK)):
        faults.append(f"cannot see or write to {folder}; use a folder that all machines share")
    origins = {title(offer): asdict(origin) for offer, origin in registry.origins.items()}
    return {"Alchemy": __version__, "faults": faults, **origins}
