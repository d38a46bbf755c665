"""A Dask cluster behind the standard executor interface."""

import os
import pickle
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from alchemy_core.errors import AlchemyError
from alchemy_core.plugin import Registry, edited_since, imported_unseen, title
from alchemy_core.spec import Spec
from alchemy_core.utils.runtime import require_extra
from alchemy_core.version import __version__

_suspect: set[Path] = set()
"""On a worker, the files of which it may run an older state, for as long as it lives."""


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
    for origin in plugins.values():
        origin.pop("docstring", None)  # it tells of the spec, and not of the plugin
    wanted = {"Alchemy": __version__, **plugins}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder.resolve(), prefix=".probe-") as probe:
        reports = client.run(_describe_worker, pickle.dumps(specs[0].registry), probe.name, needs, on_error="return")
    if not reports:
        raise AlchemyError("the cluster has no workers yet; start some, and run this again")
    faults = [f"worker {name} {fault}" for name, report in sorted(reports.items()) for fault in _faults(report, wanted)]
    if faults:
        raise AlchemyError("\n".join(faults))


def _faults(report: Mapping[str, Any] | Exception, wanted: Mapping[str, object]) -> Iterator[str]:
    if isinstance(report, Exception):
        yield f"cannot run Alchemy {__version__}: {report!r}"
        return
    yield from report["faults"]
    for name, ours in wanted.items():
        if name not in report:
            yield f"lacks the {name}; install its plugin there, or use --plugin"
        elif report[name] != ours:
            yield f"has another version of {name}: {report[name]}, not {ours}; if it was edited, restart the worker"


def _describe_worker(pickled_registry: bytes, probe: str, needs: Sequence[str]) -> dict[str, Any]:
    """Runs on a worker. The report is a plain dict, since the worker may have another version of Alchemy."""
    import psutil  # type: ignore[import-untyped]  # it comes with Dask

    # What was imported behind our back may be older than its file, by which the digest goes.
    unknown = imported_unseen()
    registry: Registry = pickle.loads(pickled_registry)
    _suspect.update(edited_since(psutil.Process().create_time(), unknown))
    faults = [f"imported {path}, which was edited after it started; restart it" for path in sorted(_suspect)]
    faults += [f"lacks the package {module}" for module in needs if not find_spec(module)]
    folder = Path(probe).parent
    if not (Path(probe).exists() and os.access(folder, os.W_OK)):
        faults.append(f"cannot see or write to {folder}; use a folder that all machines share")
    origins = {title(offer): asdict(origin) for offer, origin in registry.origins.items()}
    return {"Alchemy": __version__, "faults": faults, **origins}
