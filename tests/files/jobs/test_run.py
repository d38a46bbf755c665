import gzip
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import alchemy_core
import helpers
from alchemy_core.files.jobs import run as jobs
from helpers import COMMAND, DESIGN_PLUGIN, files, joined, read_rows, wait_for

SMALL = "F1F2 --set elements.length=2"
WITH_PLUGIN = "transformations: {D: {primitive: drop_repeats}}\nchain: D F1\nelements: {alphabet: A-E, length: 3}"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def test_all_formats_hold_the_same_records(alchemy):
    for name in ("a.jsonl", "a.jsonl.gz", "a.parquet"):
        alchemy(f"run shifts/depth --split train --set noise.p=0.1 --set splits.train.size=300 --output {name}")
    assert gzip.decompress(Path("a.jsonl.gz").read_bytes()) == Path("a.jsonl").read_bytes()
    table = pq.read_table("a.parquet")
    assert table.to_pylist() == read_rows("a.jsonl")
    assert {str(kind) for kind in table.schema.types} == {"string"}
    assert len(alchemy("validate . --json").json["files"]) == 3


def test_where_output_goes(alchemy, write):
    write("s.yaml", "chain: F1\nsize: 2\nsplits: {train: {}, ../up: {}, '..': {}}")
    alchemy("run s.yaml F1 --set elements.length=1 --format parquet --output out")
    visible = [name for name in files("out") if not name.endswith(".manifest")]
    assert visible == ["out/F1.parquet", "out/s/%2E%2E.parquet", "out/s/%2E.%2Fup.parquet", "out/s/train.parquet"]
    alchemy("validate out/s --spec s.yaml --set elements.length=1")
    assert "3 datasets" in alchemy("run s.yaml --output one.jsonl", status=2).err
    assert ".parquet" in alchemy("run F1 --output table.csv", status=2).err
    assert len(alchemy("run s.yaml --split train --output -").out.splitlines()) == 2
    write("other/s.yaml", "chain: F1\nsize: 2\nsplits: {Train: {}}")
    assert "would both write" in alchemy("run s.yaml other/s.yaml", status=2).err


def test_output_equal_to_input_is_refused(alchemy):
    alchemy(f"run {SMALL} -o a.jsonl")
    before = Path("a.jsonl").read_bytes()
    alchemy("noise --inputs a.jsonl --output ./a.jsonl --mode delete --p 1", status=2)
    alchemy("mix --inputs a.jsonl --output a.jsonl --size 1", status=2)
    assert Path("a.jsonl").read_bytes() == before


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_an_interrupted_write_leaves_the_old_file(alchemy, write, number):
    write(
        "p.py",
        helpers.plugin("import time\n@primitive(vectorized=True)\ndef mine(b, a):\n    time.sleep(0.05)\n    return b"),
    )
    write("s.yaml", "transformations: {G: {primitive: mine}}\nchain: G\nelements: {length: 5}")
    old = write("out/a.jsonl", "old")
    with subprocess.Popen(
        [*COMMAND, "run", "s.yaml", "--plugin", "p.py", "-o", old],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        wait_for(lambda: any(path.stat().st_size for path in Path("out").glob(".*.partial")))
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert old.read_text() == "old"
    assert len(files("out")) == (2 if number == signal.SIGKILL else 1)
    alchemy(f"run {SMALL} -o out/a.jsonl")
    assert files("out") == ["out/.a.jsonl.manifest", "out/a.jsonl"]


@posix
@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_full_disk_leaves_the_old_file(write, name):
    write(name, "old")
    done = subprocess.run(
        ["sh", "-c", 'ulimit -f 200; exec "$@"', "sh", *COMMAND, "run", "F1", "-o", name], capture_output=True
    )
    assert (done.returncode, done.stderr.decode()) == (2, f"error: {name}: could not be written: File too large\n")
    assert (files(), Path(name).read_text()) == ([name], "old")


def test_a_closed_pipe_is_quiet():
    command = [*COMMAND, "run", "F1", "--set", "elements.length=30", "-o", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["answer"] == " ".join("N" * 30)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_plain_python_primitives_run_in_processes(alchemy, write, monkeypatch):
    write("mine.py", DESIGN_PLUGIN)
    write("s.yaml", WITH_PLUGIN.replace("A-E", "A-Z"))  # enough records for several blocks
    alchemy("run s.yaml --plugin mine.py --workers 1 -o a.jsonl")
    monkeypatch.setattr(jobs, "_PROCESS_RECORDS", 1)
    alchemy("run s.yaml --plugin mine.py --workers 2 -o b.jsonl")
    assert joined("a.jsonl") == joined("b.jsonl")


def test_shards_join_to_the_file_and_resume(alchemy):
    alchemy(f"run {SMALL} -o whole.jsonl")
    jobs = [subprocess.Popen([*COMMAND, "run", *SMALL.split(), "--shards", "7", "--shard", str(i)]) for i in (0, 3)]
    alchemy(f"run {SMALL} --shards 7 --shard 6")
    assert [job.wait() for job in jobs] == [0, 0]
    assert "missing shards: 1, 2, 4, 5" in alchemy("validate data", status=1).out
    Path("data/F1F2-00003-of-00007.jsonl").write_text("damaged")
    written = alchemy(f"run {SMALL} --shards 7 --json").json["files"]
    assert [file["skipped"] for file in written] == [True, False, False, False, False, False, True]
    assert joined("data/*.jsonl") == joined("whole.jsonl")
    alchemy("validate data")
    alchemy(f"validate data --spec {SMALL}")
    alchemy(f"run {SMALL} --shards 7 --shard 7", status=2)


def test_shards_of_another_job_are_never_mixed_in(alchemy, write):
    write("mine.py", DESIGN_PLUGIN)
    write("s.yaml", WITH_PLUGIN)
    alchemy("run s.yaml --plugin mine.py --shards 2 --shard 0")
    for other in ("--shards 3", "--shards 2 --shard 1 --set template=no_cot"):
        assert "another job" in alchemy(f"run s.yaml --plugin mine.py {other}", status=2).err
    write("mine.py", DESIGN_PLUGIN.replace("fromkeys(element)", "fromkeys(element[::-1])"))
    assert "another job" in alchemy("run s.yaml --plugin mine.py --shards 2", status=2).err


def test_a_folder_checks_itself(alchemy):
    alchemy("run F1F2 --set elements.length=3 --set elements.alphabet=0-9")
    path = Path("data/F1F2.jsonl")
    manifest = json.loads(Path("data/.F1F2.jsonl.manifest").read_text())
    assert (manifest["records"], manifest["spec"]["transformations"]["F1"]) == (1000, {"primitive": "rot", "n": 13})
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "the records are right" in alchemy("validate data").out
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    assert "missing record" in alchemy("validate data", status=1).out
    path.unlink()
    assert "the file is missing" in alchemy("validate data", status=1).out


def test_a_manifest_never_loads_code(alchemy, write):
    write("mine.py", DESIGN_PLUGIN)
    write("s.yaml", WITH_PLUGIN)
    alchemy("run s.yaml --plugin mine.py")
    write("mine.py", "open('loaded', 'w')")
    path = Path("data/s.jsonl")
    assert "without the primitive drop_repeats of mine.py" in alchemy("validate data", 2).unwrapped
    helpers.write_rows(path, [row | {"output": "nonsense"} for row in read_rows(path)])
    (report,) = alchemy("validate data --subset --json", 2).json["files"]
    assert (report["valid"], report["verdict"]) == (False, "unchecked")
    assert not Path("loaded").exists()


def test_a_file_stored_by_the_first_release_still_opens(alchemy):
    stored = helpers.ROOT / "tests" / "stored" / "first.jsonl"
    assert alchemy(["validate", str(stored), "--json"]).json["files"][0]["checked_against"] == "its manifest"


@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_shards_notice_an_edit_of_a_helper_that_changes_few_records(write, folder):
    write("p.py", helpers.plugin("import helper\n@primitive\ndef mine(e, a):\n    return helper.change(e)"))
    line = "run F1 --set elements.length=3 --set 'transformations.F1={primitive: mine}' --plugin p.py --shards 2"
    statuses = []
    for result in ("e", "e[::-1] if e == list('QXA') else e"):
        write(f"{folder}/helper.py", f"change = lambda e: {result}")
        command = [*helpers.COMMAND, *shlex.split(line)]
        statuses.append(subprocess.run(command, env=os.environ | {"PYTHONPATH": "elsewhere"}).returncode)
    assert statuses == [0, 2]


def test_a_dead_worker_process_is_an_error_that_leaves_no_file(alchemy, write, monkeypatch):
    dying = "import multiprocessing, os\n@primitive\ndef mine(e, a):\n"
    write("p.py", helpers.plugin(dying + "    return os._exit(9) if multiprocessing.parent_process() else e"))
    monkeypatch.setattr(jobs, "_PROCESS_RECORDS", 1)
    line = "run F1 --set elements.length=2 --set 'transformations.F1={primitive: mine}' --plugin p.py --workers 2"
    assert "a worker process died" in alchemy(line, status=2).err
    assert files() == ["p.py"]


@posix
def test_sigterm_does_not_wait_for_a_thread_that_is_stuck(write):
    stuck = """
import pathlib, threading, time
@primitive(vectorized=True)
def mine(batch, alphabet):
    if threading.current_thread() is not threading.main_thread():
        pathlib.Path("stuck").touch()
        time.sleep(600)
    return batch
"""
    write("p.py", helpers.plugin(stuck))
    line = "run F1 --set 'transformations.F1={primitive: mine}' --plugin p.py --workers 2"
    process = subprocess.Popen([*COMMAND, *shlex.split(line)])
    try:
        wait_for(Path("stuck").exists)
        process.terminate()
        assert process.wait(60) == 143
    finally:
        process.kill()
    assert files("data") == []


@posix
def test_writing_through_a_link_renews_the_manifest_of_its_target(alchemy):
    alchemy("run F1 --set elements.length=1 -o store/a.jsonl")
    Path("link.jsonl").symlink_to("store/a.jsonl")
    alchemy("run F2 --set elements.length=2 -o link.jsonl")
    reports = alchemy("validate link.jsonl store --json").json["files"]
    assert [(report["records"], report["checked_against"]) for report in reports] == [(676, "its manifest")] * 2


def test_no_line_is_written_that_could_not_be_read(alchemy, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_LINE", 100)
    assert "longer than the 100 B" in alchemy(f"run {SMALL}", status=2).err
    assert files() == []


def test_of_two_jobs_at_once_the_second_is_refused_before_any_shard_is_done(alchemy):
    refusals = []

    def meanwhile(done, total):
        if not refusals:
            for other in ({"shards": 2, "overrides": {"size": 9}}, {"shards": 3, "overrides": {"size": 8}}):
                with pytest.raises(alchemy_core.AlchemyError, match="another job is writing") as error:
                    alchemy_core.run("F1F2", shard=1, **other)
                refusals.append(error)
            alchemy_core.run("F1F2", shards=2, shard=1, overrides={"size": 8})

    alchemy_core.run("F1F2", shards=2, shard=0, overrides={"size": 8}, progress=meanwhile)
    assert (len(refusals), len(files("data"))) == (2, 4)
    alchemy("validate data")
