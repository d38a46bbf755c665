"""The dataset card stays true as its folder is written to, and keeps what its owner wrote."""

import shutil
from pathlib import Path

import pytest
import yaml

from helpers import files, make

CARD = Path("data/README.md")


def metadata():
    return yaml.safe_load(CARD.read_text().split("---\n")[1])


def fresh_card(alchemy):
    """The card that the folder would get if it had none."""
    shutil.copytree("data", "copy/data", ignore=shutil.ignore_patterns("README.md"))
    alchemy("export hub copy/data")
    return Path("copy", CARD).read_text()


@pytest.fixture
def _exported(alchemy):
    alchemy("run F1 F2 --set elements.length=1")
    alchemy("export hub data")


@pytest.mark.usefixtures("_exported")
@pytest.mark.parametrize(
    "line",
    [
        "run F1 --set elements.length=2",
        "run shifts/elements --set size=4 --shards 2 -o data/a/b/c",
        "generate --rules F3 --element-length 1 -o data/F2.jsonl",
        "noise --inputs data/F1.jsonl --mode insert --p 0.5 -o data/F2.jsonl",
        "mix --inputs data/F1.jsonl data/F2.jsonl -o data/mixed.jsonl",
    ],
)
def test_writing_into_its_folder_renews_the_card(alchemy, line):
    before = metadata()["configs"]
    for _ in range(2):
        assert alchemy(line).err == "Renewed the dataset card data/README.md\n"
    assert metadata()["configs"] != before
    assert CARD.read_text() == fresh_card(alchemy)


@pytest.mark.usefixtures("_exported")
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("line", ["run F1 --set elements.length=2", "export hub data"])
def test_the_owners_text_stays(alchemy, line, line_end):
    own = {
        "task_categories:": "license: mit  # as agreed\n",
        "- config_name: F2\n  desc": "- config_name: both\n  data_files: '*.jsonl'\n# the second\n",
        "dataset_info:": "  default: true\npretty_name: Ünï\n",
        "## Inventory": "Our words.\n\n| Config | Note |\n| --- | --- |\n| F1 | easy |\n\n",
        "### F2": "Between the recipes:\n\n```sh\nalchemy run spec.yaml --set size=3\n```\n\n",
    }
    text = CARD.read_text(encoding="utf-8") + "\n## Thanks\n\nTo all."
    for place, addition in own.items():
        text = text.replace(place, addition + place, 1)
    CARD.write_bytes(text.replace("\n", line_end).encode())
    alchemy("run F1 --set elements.length=2")
    alchemy(line)
    renewed = CARD.read_text(encoding="utf-8")
    for kept in ("# as agreed", "# the second", own["## Inventory"], own["### F2"], "## Thanks\n\nTo all."):
        assert renewed.count(kept) == 1
    configs = {config["config_name"]: config for config in metadata()["configs"]}
    assert (list(configs), configs["F2"]["default"], metadata()["pretty_name"]) == (["F1", "F2", "both"], True, "Ünï")
    assert "| F1 | train | 676 |" in renewed
    assert (renewed.count("length: 1}"), renewed.count("length: 2}")) == (1, 1)
    assert CARD.read_bytes().count(line_end.encode()) == renewed.count("\n")


@pytest.mark.usefixtures("_exported")
def test_a_card_with_the_first_mark_is_renewed(alchemy):
    first = (
        "<!-- Written by `alchemy export hub`, which replaces this file. Remove this line to protect your edits. -->"
    )
    CARD.write_text("\n".join(first if line.startswith("<!--") else line for line in CARD.read_text().split("\n")))
    alchemy("run F1 --set elements.length=2")
    assert CARD.read_text() == fresh_card(alchemy)


@pytest.mark.usefixtures("_exported")
def test_a_readme_that_is_not_ours_is_left_alone(alchemy):
    taken_over = "".join(line for line in CARD.read_text().splitlines(keepends=True) if not line.startswith("<!--"))
    for text, warns in ((taken_over, True), ("# Mine\n", False)):
        CARD.write_text(text)
        assert ("cached rows" in alchemy("run F1 --set elements.length=2").err) == warns
        assert CARD.read_text() == text


@pytest.mark.usefixtures("_exported")
def test_shards_are_listed_by_the_job_that_completes_them(alchemy):
    line = "run F1F2 --set elements.length=1 --shards 2 --shard"
    assert "when all shards are there" in alchemy(f"{line} 1").err
    alchemy("run F1 --set elements.length=2")
    assert "| F1 | train | 676 |" in CARD.read_text()
    assert "F1F2" not in CARD.read_text()
    alchemy(f"{line} 0")
    assert CARD.read_text() == fresh_card(alchemy)


@pytest.mark.usefixtures("_exported")
@pytest.mark.parametrize(("options", "cause"), [("--format parquet", "one format"), ("--shards 2", "would both be")])
def test_files_that_the_card_could_not_list_are_not_written(alchemy, options, cause):
    before = files()
    assert cause in alchemy(f"run F1 --set elements.length=2 {options}", 2).err
    assert files() == before


def test_atoms_that_datasets_would_take_for_dates_need_parquet(alchemy):
    make(chain="F3", elements={"alphabet": ["2031-05-01", "2031-05-02"], "length": 1})
    for folder, options in (("plain", ""), ("packed", "--format jsonl.gz"), ("shards", "--shards 2")):
        alchemy(f"run made.yaml -o {folder} {options}")
        assert "as dates" in alchemy(f"export hub {folder}", 2).err
        assert not Path(folder, "README.md").exists()
    alchemy("run made.yaml -o tables --format parquet")
    alchemy("export hub tables")
    alchemy("run F1 --set size=3 -o carded")
    alchemy("export hub carded")
    assert "is out of date: carded/made.jsonl" in alchemy("run made.yaml -o carded", 2).err
