"""The page of `score --report`."""

import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from helpers import write_rows


@pytest.fixture
def predictions():
    """Half of the records have one answer, and those are the ones that are right."""
    rows = [{"prompt": f"{atom} [F1] <answer>", "predict": "N", "label": chr(ord(atom) + 13)} for atom in "AABC"]
    return write_rows("p.jsonl", rows)


def test_a_model_that_always_gives_the_commonest_answer_lies_on_the_baseline(alchemy, predictions):
    assert alchemy(f"score {predictions} --report r.html --json").json["accuracy"] == 0.5
    page = Path("r.html").read_text(encoding="utf-8")
    plot = ElementTree.fromstring(page[page.index("<svg") : page.index("</svg>") + 6])
    (point,), dotted = plot.iter("circle"), plot.find(".//polyline[@stroke-dasharray='2 4']")
    assert dotted.get("points").split(",")[1] == point.get("cy")


def test_the_page_needs_no_extra(predictions):
    hide = "import sys; sys.modules.update(torch=None, transformers=None)"
    script = f"{hide}; from alchemy_core.cli import main; main()"
    subprocess.run([sys.executable, "-c", script, "score", predictions, "--report", "r.html"], check=True)
    assert "<table>" in Path("r.html").read_text(encoding="utf-8")
