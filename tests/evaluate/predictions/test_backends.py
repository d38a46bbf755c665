"""Back ends that users' plugins add."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import alchemy_core
from alchemy_core import SpecError
from alchemy_core.lab.models.backends import check_model, model_identity
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.plugin import load_plugins
from helpers import COMMAND, install, read_rows

PLUGIN = """
from alchemy_core import hookimpl
from alchemy_core.evaluate import Asker, ModelBackend, Reply

class Echo(Asker):
    def ask(self, questions, samples, progress):
        return [Reply(f"{prompt} {sample}", "stop") for prompt in questions.prompts for sample in range(samples)]

class Mine(ModelBackend):
    name = "mine"

    def asker(self, model, decoding, seed, registry):
        return Echo()

@hookimpl
def alchemy_model_backends():
    return [Mine()]
"""
PREDICT = "predict m F1F2 --limit 3 -o p.jsonl --plugin mine.py --backend mine"

TRAINING_PLUGIN = """
from pathlib import Path

from alchemy_core import hookimpl
from alchemy_core.lab import TrainingBackend
from alchemy_models.backends import TunedBackend

class Noting(TrainingBackend):
    name = "noting"

    def new(self, *arguments):
        Path("made").touch()
        return TunedBackend().new(*arguments)

    def load(self, *arguments):
        Path("loaded").touch()
        return TunedBackend().load(*arguments)

@hookimpl
def alchemy_model_backends():
    return [Noting()]
"""


def test_an_installed_package_adds_a_back_end():
    line = "predict m F1F2 --limit 3 --samples 2 --temperature 1 -o p.jsonl --backend mine"
    subprocess.run([*COMMAND, *line.split()], env=install("site", "theirs", PLUGIN), check=True)
    rows = read_rows("p.jsonl")
    assert [row["predict"] for row in rows] == [f"{row['prompt']} {row['sample'] - 1}" for row in rows]
    assert len(rows) == 6
    assert json.loads(Path(".p.jsonl.manifest").read_text())["made_from"]["backend"] == "mine"


def test_a_plugins_back_end_wins_over_ours_of_its_name(write):
    write("mine.py", PLUGIN.replace('"mine"', '"tuned"'))
    alchemy_core.predict("m", "F1F2", output="p.jsonl", limit=1, backend="tuned", plugins=["mine.py"])
    (row,) = read_rows("p.jsonl")
    assert row["predict"] == f"{row['prompt']} 0"


def test_a_name_of_two_plugins_is_refused(alchemy, write):
    write("mine.py", PLUGIN)
    write("other.py", PLUGIN)
    clash = 'two back ends are named "mine", in other.py and in mine.py; rename one'
    assert clash in alchemy(f"{PREDICT} --plugin other.py", status=2).err
    assert clash in alchemy("plugins check --plugin mine.py --plugin other.py", status=1).out


@pytest.mark.parametrize(("reply", "figures"), [('Reply.failure("down")', (3, None)), ('Reply("A", "length")', (0, 3))])
def test_its_failures_and_cut_outputs_are_scored_as_such(alchemy, write, reply, figures):
    write("mine.py", PLUGIN.replace('Reply(f"{prompt} {sample}", "stop")', f'{reply} if sample else Reply("A")'))
    alchemy(f"{PREDICT} --samples 2 --temperature 1", status=None)
    scores = alchemy("score p.jsonl --json", status=None).json
    assert (scores["failed"], scores["answers"]["cut_off"] or None) == figures


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("", "", "--backend mien", 'did you mean "mine"'),
        ("", "", "--intervene slip", "drop --intervene"),
        ("questions.prompts", "questions.prompts[1:]", "", "a Reply for each sample of each prompt, here 3"),
        ("[Reply(", "[(", "", "a Reply for each sample"),
        ("[Mine()]", "[Mine]", "", "must return a list of ModelBackend objects"),
        ("[Mine()]", "1 / 0", "", "alchemy_model_backends raised ZeroDivisionError"),
        ('name = "mine"', "", "", "each with a name"),
    ],
)
def test_what_cannot_work_is_refused(alchemy, write, old, new, options, message):
    write("mine.py", PLUGIN.replace(old, new))
    assert message in " ".join(alchemy(f"{PREDICT} {options}", status=2).err.split())
    assert not Path("p.jsonl").exists()


def test_a_back_end_does_not_go_with_an_endpoint(alchemy, server):
    assert "drop --endpoint" in alchemy(f"predict m F1 -o p.jsonl --backend tuned --endpoint {server.url}", 2).err


@pytest.mark.parametrize(("name", "message"), [("mine", "cannot train"), ("tunde", 'did you mean "tuned"')])
def test_a_spec_must_name_a_back_end_that_trains(write, name, message):
    with pytest.raises(SpecError, match=message):
        check_model(ModelSettings.read({"backend": name}), load_plugins([write("mine.py", PLUGIN)]))


def test_a_plugins_back_end_trains_and_predicts(alchemy, write, spec):
    pytest.importorskip("torch")
    write("mine.py", TRAINING_PLUGIN)
    alchemy("train s.yaml --set model.backend=noting --plugin mine.py -o m")
    assert Path("made").exists()
    alchemy("predict m s.yaml --split test --limit 2 --backend noting --plugin mine.py -o p.jsonl")
    assert (Path("loaded").exists(), len(read_rows("p.jsonl"))) == (True, 2)


def test_its_code_is_part_of_a_runs_key(write):
    settings = ModelSettings.read({"backend": "noting"})
    first = load_plugins([write("mine.py", TRAINING_PLUGIN)])
    edited = load_plugins([write("mine.py", TRAINING_PLUGIN.replace("made", "built"))])
    assert model_identity(settings, first) != model_identity(settings, edited)


@pytest.mark.parametrize(("extra", "options"), [("lab", ""), ("endpoint", "--endpoint {url}")])
def test_a_missing_extra_is_named(alchemy, monkeypatch, server, extra, options):
    for module in ("torch", "openai"):
        monkeypatch.setitem(sys.modules, module, None)
    message = alchemy(f"predict m F1 -o p.jsonl {options.format(url=server.url)}", status=2).err
    assert f"needs the {extra} extra" in message
