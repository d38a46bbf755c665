"""The functions of `lab`. They import the rest of it only when they are called, and know that any extra is there."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alchemy_core.errors import AlchemyError
from alchemy_core.plugin import Plugins, StrPath
from alchemy_core.runtime import require_extra
from alchemy_core.spec import Loader, Overrides, SpecLike
from alchemy_core.utils.parallel import Progress, no_progress

if TYPE_CHECKING:
    from alchemy_core.lab.reporting.report_files import WrittenReport
    from alchemy_core.lab.results.experiment import Experiment
    from alchemy_core.lab.tuning.outcome import Tuning

_EXTRA = ("torch", "transformers", "accelerate", "filelock")


def train(
    *sources: SpecLike,
    output: StrPath,
    spec: SpecLike | None = None,
    split: str | None = None,
    validation: Sequence[StrPath] = (),
    seed: int | None = None,
    threads: int | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Train on a spec, or on record files with the settings of `spec`.

    Returns what the model's `run.json` holds, and as `overlap` the prompts that training shares with each split or
    file that was measured on the way.

    A spec is a YAML file, the name of a shipped spec, or a dict of the same keys. The same call resumes an
    interrupted run. By default it uses a thread for each core.
    """
    require_extra("lab", *_EXTRA)
    from alchemy_core.lab.single_run import SingleRun

    if threads is not None and threads < 1:
        raise AlchemyError(f"threads must be at least 1, not {threads}")
    run = SingleRun(sources, Loader(overrides, plugins), spec, split, validation)
    return run.train(Path(output), seed, threads, progress)


def experiment(
    spec: SpecLike,
    output: StrPath | None = None,
    *,
    overrides: Overrides = None,
    plugins: Plugins = (),
    workers: int = 1,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> "Experiment":
    """Do what `alchemy experiment` does. Models and evaluations that `output` already holds are not repeated.

    `spec` is a YAML file, the name of a shipped spec, or a dict of the same keys. More than one worker starts
    processes, so a script must then call this under `if __name__ == "__main__":`.
    """
    require_extra("lab", *_EXTRA)
    from alchemy_core.lab.experiments.pipeline import run_experiment

    return run_experiment(spec, output, Loader(overrides, plugins), workers, cluster, progress)


def report(folder: StrPath) -> "WrittenReport":
    """Do what `alchemy report` does: write the page, plots and tables of a results folder again, from its files alone.

    The result has the `path` of the page, all `files`, and the page's `warnings` and `notes`. It needs no extra.
    """
    from alchemy_core.lab.reporting.report_files import write_report

    return write_report(Path(folder))


def tune(
    spec: SpecLike,
    output: StrPath | None = None,
    *,
    minutes: float = 3,
    overrides: Overrides = None,
    plugins: Plugins = (),
    workers: int = 1,
    progress: Progress = no_progress,
) -> "Tuning":
    """Do what `alchemy tune` does: find settings under which the model learns, and write the spec with them.

    The result has `learned`, `output`, the changed `settings`, and the `best` of its `trials`. If nothing learned,
    nothing is written, and the same call goes on with the race. `progress` counts seconds. More than one worker starts
    processes, so a script must then call this under `if __name__ == "__main__":`.
    """
    require_extra("lab", *_EXTRA)
    from alchemy_core.lab.tuning.pipeline import run_tuning

    if workers < 1:
        raise AlchemyError(f"workers must be at least 1, not {workers}")
    return run_tuning(spec, output, Loader(overrides, plugins), minutes, workers, progress)
