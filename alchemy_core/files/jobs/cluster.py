"""A Dask cluster behind the standard executor interface, and the checks that its workers match this machine."""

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
from alchemy_core.plugin import Registry, edited_since, imported_unseen
from alchemy_core.runtime import require_extra
from alchemy_core.spec import Spec
from alchemy_core.version import __version__

_stale_files: set[Path] = set()
"""On a worker, the modules that were edited after it imported them. It runs their old code for as long as it lives."""


@contextmanager
def open_cluster(address: str, specs: Sequence[Spec], folder: Path, needs: Sequence[str] = ()) -> Iterator[Executor]:
    """Connect to a Dask scheduler, and give its executor once each worker is known to match this machine.

    A worker must have the plugins of `specs` and the modules in `needs`, and be able to write to `folder`.
    """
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
    folder.mkdir(parents=True, exist_ok=True)
    registry = pickle.dumps(specs[0].registry)
    with tempfile.NamedTemporaryFile(dir=folder.resolve(), prefix=".probe-") as probe:
        reports = client.run(_describe_worker, registry, probe.name, needs, on_error="return")
    if not reports:
        raise AlchemyError("the cluster has no workers yet; start some, and run this again")

    versions = _versions_here(specs)
    faults = []
    for worker, report in sorted(reports.items()):
        faults += [f"worker {worker} {fault}" for fault in _faults(report, versions)]
    if faults:
        raise AlchemyError("\n".join(faults))


def _versions_here(specs: Sequence[Spec]) -> dict[str, object]:
    """The version of Alchemy, and the origin of each plugin that the specs use."""
    versions: dict[str, object] = {"Alchemy": __version__}
    for spec in specs:
        for name, origin in spec.plugins().items():
            origin.pop("docstring", None)  # it tells of the spec, and not of the plugin
            versions[name] = origin
    return versions


def _faults(report: Mapping[str, Any] | Exception, versions: Mapping[str, object]) -> Iterator[str]:
    """What is wrong with a worker, by its report or the error that it raised instead."""
    if isinstance(report, Exception):
        yield f"cannot run Alchemy {__version__}: {report!r}"
        return

    yield from report["faults"]
    for name, ours in versions.items():
        if name not in report:
            yield f"lacks the {name}; install its plugin there, or use --plugin"
        elif report[name] != ours:
            yield f"has another version of {name}: {report[name]}, not {ours}; if it was edited, restart the worker"


def _describe_worker(pickled_registry: bytes, probe: str, needs: Sequence[str]) -> dict[str, Any]:
    """Report, on a worker, its versions and its faults. `probe` is a file in the output folder, which it must see.

    The report is a plain dict, since the worker may have another version of Alchemy.
    """
    import psutil  # type: ignore[import-untyped]  # it comes with Dask

    # A module that the worker imported by itself may be older than its file, by which the plugin's digest goes.
    imported_earlier = imported_unseen()
    registry: Registry = pickle.loads(pickled_registry)
    started = psutil.Process().create_time()
    _stale_files.update(edited_since(started, imported_earlier))

    faults = [f"imported {path}, which was edited after it started; restart it" for path in sorted(_stale_files)]
    faults += [f"lacks the package {module}" for module in needs if not find_spec(module)]
    folder = Path(probe).parent
    if not (Path(probe).exists() and os.access(folder, os.W_OK)):
        faults.append(f"cannot see or write to {folder}; use a folder that all machines share")

    origins = {plugin.title: asdict(origin) for plugin, origin in registry.origins.items()}
    return {"Alchemy": __version__, "faults": faults, **origins}
