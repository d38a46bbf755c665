"""A small chat model from the Hub."""

import re
from pathlib import Path

import pytest

from helpers import read_rows

pytestmark = pytest.mark.clients


def test_a_hub_chat_model_predicts_and_fine_tunes(alchemy, spec):
    import huggingface_hub

    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    try:
        huggingface_hub.hf_hub_download(model, "config.json")
    except Exception as error:
        pytest.skip(f"the Hub cannot be reached: {error}")
    common = f"predict {model} s.yaml --split test --set splits.test.size=2 --shots 3 --max-new-tokens 14 -o p.jsonl"
    for options in ("", "--chat --explain"):
        alchemy(f"{common} {options}")
        assert all(
            row["predict"] and not re.search("\n.*<think>|im_start", row["predict"]) for row in read_rows("p.jsonl")
        ), options
    record = alchemy(f"train s.yaml --model {model} -o tuned --set 'training={{steps: 1, batch_size: 2}}' --json").json
    assert record["parameters"] > 10**8
    Path("tuned/model.safetensors").unlink()
