"""A real Dask scheduler and worker processes on the loopback address."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import helpers
from helpers import install, joined, wait_for

distributed = pytest.importorskip("distributed")

SLOW = """
import os, pathlib, time
@primitive(vectorized=True)
def mine(batch, alphabet):
    if len(batch) > 100 and (folder := os.environ.get("WORKER_MARKS")):
        pathlib.Path(folder, str(os.getpid())).touch()
        time.sleep(0.3)
    return batch[:, ::-1]
"""
SPEC = "transformations: {G: {primitive: mine}}\nchain: G F1\nelements: {length: 3}"


@pytest.fixture
def start_cluster(tmp_path):
    """Start a scheduler in this process with so many worker processes, and return its address, them and a client."""
    marks, home = tmp_path / "marks", tmp_path / "elsewhere"
    marks.mkdir()
    home.mkdir()
    workers = []
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}

    def start(count):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        command += ["--nthreads", "1", "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        env = os.environ | {"WORKER_MARKS": str(marks)}
        workers.extend(subprocess.Popen(command, cwd=home, env=env, stderr=subprocess.DEVNULL) for _ in range(count))
        client.wait_for_workers(count, timeout=60)
        return cluster.scheduler_address, workers, client

    with (
        distributed.LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield start
        for process in workers:
            process.kill()
            process.wait()


def test_a_killed_worker_changes_no_byte(alchemy, write, start_cluster):
    address, workers, _ = start_cluster(2)
    write("p.py", helpers.plugin(SLOW))
    write("s.yaml", SPEC)
    alchemy("run s.yaml --plugin p.py -o whole.jsonl")

    def kill_one():
        wait_for(Path("marks", str(workers[0].pid)).exists)
        workers[0].kill()

    with ThreadPoolExecutor() as pool:
        killed = pool.submit(kill_one)
        alchemy(f"run s.yaml --plugin p.py --shards 8 --cluster {address}")
        killed.result()
    assert joined("data/*.jsonl") == joined("whole.jsonl")
    assert len(helpers.files("data")) == 16
    alchemy("validate data --plugin p.py")


def test_unfit_workers_are_refused_up_front(alchemy, write, start_cluster):
    address, _, client = start_cluster(2)
    write("s.yaml", SPEC)
    env = install("site", "local_only", helpers.plugin(SLOW))
    done = subprocess.run(
        [*helpers.COMMAND, "run", "s.yaml", "--cluster", address], env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("lacks the primitive mine")) == (2, 2)

    client.run(
        exec, "import alchemy_core.files.jobs.cluster as e; e.__version__ = '0.0'; e.os.access = lambda *_: False", {}
    )
    err = alchemy(f"run F1 --cluster {address}", status=2).err
    assert "another version of Alchemy" in err
    assert "cannot see or write to" in err
    assert helpers.files("data") == []


def test_a_worker_never_writes_with_an_old_helper(alchemy, write, start_cluster):
    address, _, client = start_cluster(1)
    write("s.yaml", SPEC.replace("length: 3", "length: 2"))
    write(
        "p.py", helpers.plugin("import turns\n@primitive(vectorized=True)\ndef mine(b, a):\n    return turns.turn(b)")
    )
    for name, body in (("old", "b"), ("new", "b[:, ::-1]")):
        write("turns.py", f"turn = lambda b: {body}")
        alchemy(f"run s.yaml --plugin p.py -o {name}.jsonl --cluster {address}")
    alchemy("run s.yaml --plugin p.py -o here.jsonl")
    assert joined("old.jsonl") != joined("new.jsonl") == joined("here.jsonl")

    # A helper that is not beside the plugin is the worker's to import, and it has done so before the edit.
    write("lib/turns.py", "turn = lambda b: b")
    Path("turns.py").unlink()
    client.run(exec, f"import sys; sys.path.append({str(Path('lib').resolve())!r}); import turns", {})
    write("lib/turns.py", "turn = lambda b: b[:, ::-1]")
    command = [*helpers.COMMAND, "run", "s.yaml", "--plugin", "p.py", "--cluster", address]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": "lib"}, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("turns.py, which was edited after it started")) == (2, 1)


def test_an_experiment_on_a_cluster(alchemy, start_cluster):
    pytest.importorskip("torch")
    address, _, _ = start_cluster(1)
    sizes = " ".join(f"--set splits.{name}.size=5" for name in ("train", "test_id", "test_ood"))
    done = alchemy(f"experiment experiments/quickstart --set training.steps=2 {sizes} --cluster {address} --json")
    assert len(done.json["results"]) == 2
