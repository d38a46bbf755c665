"""How many workers start and which GPU each takes, on machines that are described to the code."""

import pytest

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.errors import AlchemyError
from alchemy_core.lab.experiments import pipeline
from alchemy_core.lab.models import placement
from alchemy_core.lab.models.placement import Placement, divide_workers, take_seat, worker_count
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.plugin import load_plugins
from lab_helpers import TINY

GPU = {"device": "a GPU", "precision": "bf16"}


def placed(machine, **settings):
    return Placement(ModelSettings.read(settings), load_plugins(), machine)


@pytest.fixture
def two_gpus(monkeypatch, tmp_path):
    monkeypatch.setattr(placement, "gpu_count", lambda: 2)
    monkeypatch.setattr(pipeline, "gpu_count", lambda: 2)
    monkeypatch.setattr(placement, "_seat", None)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


@pytest.mark.parametrize(
    ("machines", "wanted", "workers"), [([GPU], 16, 2), ([GPU], 1, 1), ([{}], 16, 16), ([GPU, {}], 16, 16)]
)
def test_models_on_gpus_get_no_more_workers_than_gpus(two_gpus, machines, wanted, workers):
    assert worker_count(map(placed, machines), wanted) == workers


@pytest.mark.parametrize(
    ("workers", "gpus", "gpu_jobs", "cpu_jobs", "divided"),
    [(16, 2, 9, 30, (2, 14)), (16, 8, 3, 4, (3, 4)), (2, 8, 9, 9, (1, 1)), (2, 8, 9, 0, (2, 0)), (4, 0, 0, 9, (0, 4))],
)
def test_workers_are_divided_between_gpus_and_cores(workers, gpus, gpu_jobs, cpu_jobs, divided):
    assert divide_workers(workers, gpus, gpu_jobs, cpu_jobs) == divided


def test_seats_go_round_the_gpus_and_a_freed_one_is_taken_first(tmp_path):
    seats = [take_seat(tmp_path, 3) for _ in range(5)]
    assert [seat.gpu for seat in seats] == [0, 1, 2, 0, 1]
    seats[1].lock.release()
    assert take_seat(tmp_path, 3).gpu == 1


def test_a_worker_keeps_its_gpu_and_meets_only_workers_that_see_the_same(two_gpus, monkeypatch):
    def new_worker(visible):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        placement._seat = None
        assert placed({}).claim_gpu() == 0
        assert placement._seat is None
        assert placed(GPU).claim_gpu() == placed(GPU).claim_gpu() == placement.claimed_gpu()
        return placement._seat

    seats = [new_worker(visible) for visible in ("0,1", "0,1", "1,0", "0,1")]
    assert [seat.gpu for seat in seats] == [0, 1, 0, 0]


def test_what_was_trained_on_a_gpu_is_loaded_there():
    assert [placed(machine).backend for machine in (GPU, {})] == ["pytorch", "auto"]
    assert placed(GPU, backend="mine").backend == "mine"


def test_each_job_goes_to_the_workers_of_its_kind(two_gpus, monkeypatch):
    """Threads stand in for the worker processes, so that they see the same made-up machine."""
    from concurrent.futures import ThreadPoolExecutor

    given = {}

    class Workers(ThreadPoolExecutor):
        def submit(self, function, job, where):
            given.setdefault(self._max_workers, set()).add(where.settings.width)
            return super().submit(function, job, where)

    def identity(settings, _registry):
        return GPU if settings.width == 16 else {}

    monkeypatch.setattr(pipeline, "worker_processes", Workers)
    for module in ("experiments.pipeline", "training.stage_folder", "models.placement"):
        monkeypatch.setattr(f"alchemy_core.lab.{module}.model_identity", identity, raising=False)
    monkeypatch.setattr(pipeline.report_files, "write_report", lambda *_: None)
    done = lab.experiment(TINY | {"seeds": [0, 1, 2], "sweep": {"model.width": [8, 16]}}, "out", workers=5)
    assert (done.trained, given) == (6, {2: {16}, 3: {8}})


def test_a_worker_with_other_hardware_tests_no_model(monkeypatch):
    monkeypatch.setattr(pipeline.report_files, "write_report", lambda *_: None)
    lab.experiment(TINY, "out")
    monkeypatch.setattr(placement, "model_identity", lambda *_: GPU)
    with pytest.raises(AlchemyError, match=r"a GPU.* but another has a CPU"):
        lab.experiment(TINY, "out", overrides={"splits.test.size": 4})
