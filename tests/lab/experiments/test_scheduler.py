from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from alchemy_core import AlchemyError
from alchemy_core.utils import parallel

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.lab.experiments import pipeline, scheduler
from alchemy_core.lab.testing.evaluations import EvaluationJob
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_models.tuned import passes


@pytest.fixture
def counts(monkeypatch):
    """How many threads each pass was allowed."""
    seen, real = [], passes.thread_count
    monkeypatch.setattr(passes, "thread_count", lambda: seen.append(real()) or seen[-1])
    monkeypatch.setattr(passes, "_WORTH_A_THREAD", 1)
    monkeypatch.setattr(parallel, "cores", lambda: 4)
    return seen


def test_threads_change_neither_the_weights_nor_the_key(alchemy, spec, counts):
    one, three = (alchemy(f"train s.yaml -o m{count} --threads {count} --json").json for count in (1, 3))
    assert (counts[0], counts[-1]) == (1, 3)
    assert (one["key"], one["history"]) == (three["key"], three["history"])
    assert Path("m1/model.safetensors").read_bytes() == Path("m3/model.safetensors").read_bytes()
    with pytest.raises(AlchemyError, match="at least 1"):
        lab.train(spec, output="m0", threads=0)


def test_a_lone_run_gets_the_cores_of_all_workers(spec, counts):
    lab.experiment(spec, workers=1, output="one")
    assert set(counts) == {1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "worker_processes", ThreadPoolExecutor)
        patch.setattr(scheduler, "_POLL_SECONDS", 0.001)
        settings = {"training": {"steps": 100}}
        lab.experiment(spec, overrides=settings, workers=3, output="three")
    assert max(counts) == 3
    assert not any(Path("three").rglob(".threads"))


@pytest.mark.parametrize(("cores", "wanted"), [(0, [0, 0]), (3, [0, 0]), (4, [2, 0]), (8, [4, 3])])
def test_spare_cores_are_shared_by_the_running_stages(cores, wanted):
    stages = [Mock(TrainingJob, folder=Path(name)) for name in "ab"]
    for stage in stages:
        stage.folder.mkdir()
    scheduler.share_spare_cores([*stages, Mock(EvaluationJob)], cores)
    assert [scheduler._read_number(stage.folder / ".threads") for stage in stages] == wanted
