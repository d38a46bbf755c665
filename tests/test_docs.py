"""The README and the docs say what the product does."""

import importlib.util
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import alchemy_core
from alchemy_core.lab.settings.schemas import LAB
from alchemy_core.spec.schemas.spec_schema import SPEC
from generated_docs import FOLDER, GENERATED
from helpers import COMMAND, ROOT, commands

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SCALED_DOWN = {"experiment": "--set training.steps=2 --set seeds=[0] --set size=8", "train": "--set training.steps=2"}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def command_lines(language, code):
    """Each command of a block, with the lines that it is shown to print."""
    if language == "sh":
        return [(line, []) for line in code.splitlines()]
    if language == "console":
        return [(line, shown) for line, *shown in map(str.splitlines, re.split(r"^\$ ", code, flags=re.M)[1:])]
    return []


def first_not_printed(shown, streams, *, any_numbers=False):
    """The first shown line that no stream has after the lines before it. `...` stands for any part of a line."""
    number = r"\d+(?:[.,]\d+)*"
    rest = [re.sub(number, "0", stream) if any_numbers else stream for stream in streams]
    for line in shown:
        text = (re.sub(number, "0", line) if any_numbers else line).strip()
        if text in ("", "..."):
            continue
        pattern = ".*?".join(r"\s+".join(map(re.escape, re.split(r"\s+", part))) for part in text.split("..."))
        for at, stream in enumerate(rest):
            if found := re.search(rf"(?<!\S){pattern}(?!\S)", stream):
                rest[at] = stream[found.end() :]
                break
        else:
            return line
    return None


@pytest.mark.parametrize(
    ("shown", "any_numbers", "missing"),
    [
        (["warning: few", "test 1,200 52.5%", "", "...", "do..."], False, None),
        (["test ... 52.5%"], False, None),
        (["test 200 52.5%"], False, "test 200 52.5%"),
        (["test 1,200 52"], False, "test 1,200 52"),
        (["done", "test ..."], False, "test ..."),
        (["test 8 100%"], True, None),
        (["train 8 100%"], True, "train 8 100%"),
        (["test 8 8 100%"], True, "test 8 8 100%"),
    ],
)
def test_shown_output_is_compared_line_by_line(shown, any_numbers, missing):
    streams = ["test   1,200  52.5%\ndone\n", "warning: few\n"]
    assert first_not_printed(shown, streams, any_numbers=any_numbers) == missing


def installed_with(words):
    """Run a `pip install ./FOLDER` offline, and return the environment of a process that sees the result."""
    if not importlib.util.find_spec("hatchling"):
        pytest.skip("installing a plugin offline needs the dev extra")
    offline = ["--no-build-isolation", "--no-index", "--no-deps", "--no-compile", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", *words, *offline, "--target", "site"], check=True)
    return os.environ | {"PYTHONPATH": os.pathsep.join(["site", os.getenv("PYTHONPATH", "")])}


def printed_by(alchemy, words, status, environment):
    if words[-2:-1] == [">"]:
        output, errors = printed_by(alchemy, words[:-2], status, environment)
        Path(words[-1]).write_text(output, encoding="utf-8")
        return "", errors
    words = [str(ROOT / word) if word.startswith("specs/") else word for word in words]
    if not environment:
        result = alchemy(words, status)
        return result.out, result.err
    done = subprocess.run([*COMMAND, *words], env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stderr
    return done.stdout, done.stderr


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_the_examples_run(alchemy, monkeypatch, page):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {0}, raising=False)  # workers are slow to start
    environment, has_trained = None, False
    for language, code in blocks(page):
        if named := re.match(r"# (\w+\.(yaml|py))\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")
        elif language == "text" and page.name == "problems-and-splits.md" and not Path("words.txt").exists():
            Path("words.txt").write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, {})
        for line, shown in command_lines(language, code):
            words = shlex.split(line.rpartition("&& ")[2], comments=True)
            if words[:2] == ["pip", "install"] and words[2].startswith("./"):
                environment = installed_with(words)
            elif words[:1] == ["alchemy"]:
                if words[1] in SCALED_DOWN:
                    pytest.importorskip("torch")
                    has_trained = True
                    words += [] if shown else SCALED_DOWN[words[1]].split()
                streams = printed_by(alchemy, words[1:], int(line.endswith("# exits with 1")), environment)
                missing = first_not_printed(shown, streams, any_numbers=has_trained)
                assert missing is None, "\n".join([f"$ {line}", *streams])
    for spec in Path().glob("*.yaml"):
        alchemy(["validate", str(spec), *(f"--plugin={entry}" for entry in Path().glob("*.py"))])


def test_the_readme_shows_real_records():
    shown = [json.loads(code) for language, code in blocks(ROOT / "README.md") if language == "json"]
    datasets = [alchemy_core.load({"chain": "F1 F1 F1", "template": template}) for template in ("cot", "no_cot")]
    assert shown == [dataset[731] for dataset in datasets]


def test_every_flag_that_is_shown_exists():
    known = commands()
    texts = [page.read_text(encoding="utf-8") for page in PAGES] + [entry.help for entry in known.values()]
    lines = [line for text in texts for line in re.findall(r"(?:^|^\$ |`|&& )alchemy ([a-z][^`\n]*)", text, re.M)]
    shown = [line.split() for line in lines]
    assert len(shown) > 50
    made_by_readers = {words[2] for words in shown if words[:2] == ["plugins", "new"] and "--kind" in words[3:]}
    for words in shown:
        name = words[-1] if words[0] == "export" else words[0]
        if name in made_by_readers or words in (["export"], ["export", "NAME"]):
            continue
        command = known.get(tuple(words[:1])) or known[tuple(words[:2])]
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= flags, words


def test_every_spec_key_is_in_the_docs():
    text = (FOLDER / "spec-keys.md").read_text(encoding="utf-8")
    for name, key in (SPEC["properties"] | LAB).items():
        assert all(f"`{entry}`" in text for entry in (name, *key.get("properties", ()))), name


def anchors(page):
    """The anchors of a page's headings, with that of its title first."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_each_page_is_named_after_its_title():
    for page in PAGES:
        assert page.stem in ("README", anchors(page)[0])


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            assert not anchor or anchor in anchors(path), (page, anchor)


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_page_is_current(name):
    if name == "python-api.md":
        pytest.importorskip("torch")
    if name == "commands.md":
        pytest.importorskip("typer", "0.26", "earlier versions lose the help of arguments under Click 8.5")
    assert (FOLDER / name).read_text(encoding="utf-8") == GENERATED[name](), "run python tests/generated_docs.py"


def test_the_index_names_every_reference_page():
    linked = re.findall(r"\]\(([\w-]+\.md)\)", (FOLDER / "README.md").read_text(encoding="utf-8"))
    assert {*linked, "README.md"} == {page.name for page in FOLDER.glob("*.md")}


@pytest.mark.parametrize("group", [[], ["plugins"], ["export"]])
def test_a_groups_help_lists_its_commands(alchemy, group):
    shown = alchemy([*group, "--help"]).out
    assert all(f" {path[len(group)]} " in shown for path in commands() if list(path[: len(group)]) == group)


def test_each_help_page_has_an_example(alchemy):
    for path in commands():
        assert "Example" in alchemy([*path, "--help"]).out


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_imports_nothing_heavy(flag):
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], flag], capture_output=True, text=True)
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert (done.returncode, "typer" in imported) == (0, True)
    assert not imported & {"numpy", "pyarrow", "torch", "distributed", "altair", "vl_convert"}


def test_a_missing_extra_gets_one_line():
    hide = "import sys; sys.modules.update(torch=None, distributed=None); from alchemy_core.cli import main; main()"
    for extra, line in (("lab", "train F1 -o m"), ("cluster", "run F1 --cluster tcp://127.0.0.1:1")):
        done = subprocess.run([sys.executable, "-c", hide, *line.split()], capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n"), f"pip install '.[{extra}]'" in done.stderr) == (2, 1, True)
