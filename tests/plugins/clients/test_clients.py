"""Our files in the real tools of the field."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import alchemy_core
import oracle
from helpers import write_rows

pytestmark = pytest.mark.clients
CHAT = "{% for m in messages %}{{ m.content }} {% if m.role == 'assistant' %}{{ eos_token }}{% endif %}{% endfor %}"


@pytest.fixture
def datasets(monkeypatch, tmp_path):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    return datasets


@pytest.mark.parametrize("format", ["jsonl", "jsonl.gz", "parquet"])
def test_datasets_loads_an_exported_folder(alchemy, write, datasets, format):
    write(
        "s.yaml",
        "chain: F3\nsize: 9\nelements: {alphabet: [2020-01-01, 2021-01-01], length: [1, 4]}\n"
        "splits: {all: {}, 'test-[x]': {}}",
    )
    alchemy(f"run F1F2 --set elements.length=2 --format {format}")
    alchemy(f"run s.yaml --shards 3 --format {format}")
    alchemy("export hub data")
    alchemy("export hub data")
    assert datasets.load_dataset("data", name="F1F2", split="train")[0] == oracle.record("AA", ["F1", "F2"])
    loaded = datasets.load_dataset("data", name="s")
    assert list(loaded["all_"]) == list(alchemy_core.load("s.yaml", "all"))
    assert list(loaded["test__x_"]) == list(alchemy_core.load("s.yaml", "test-[x]"))
    alchemy("validate data")


def test_datasets_loads_the_new_rows_of_a_folder_that_was_written_again(alchemy, datasets):
    for length in (1, 2):
        alchemy(f"run F1 --set elements.length={length}")
        alchemy("export hub data")
        assert len(datasets.load_dataset("data", name="F1", split="train")) == 26**length


def test_datasets_loads_a_file_with_further_fields(alchemy, datasets):
    Path("data").mkdir()
    write_rows("data/mine.jsonl", [oracle.record("AB", ["F1"]) | {"id": 7}])
    alchemy("export hub data")
    assert datasets.load_dataset("data", name="mine", split="train")[0]["id"] == 7


def test_the_harness_keeps_a_record_out_of_its_examples_and_reads_chat_answers(alchemy, datasets):
    from lm_eval.tasks import TaskManager

    alchemy("export lm-eval F1F2 --set elements.alphabet=A-B --set elements.length=2 --name mine")
    tasks = TaskManager(include_path="tasks", include_defaults=False).load(["mine", "mine_chat"])["tasks"]
    for doc in tasks["mine"].test_docs():
        assert tasks["mine"].fewshot_context(doc, 3).count(doc["input"]) == 1
        for text, share in ((f"So:\n\n**Answer:** {doc['answer'].replace(' ', '')}", 1), ("I cannot say.", 0)):
            assert tasks["mine_chat"].process_results(doc, [text]) == {"accuracy": share}


def test_the_harness_takes_our_verdict_where_labels_are_wrong_on_purpose(alchemy, datasets):
    from lm_eval.tasks import TaskManager

    alchemy("export lm-eval F1F2 --set size=2 --set 'edits={mode: carry, p: 1}' --name mine")
    task = TaskManager(include_path="tasks", include_defaults=False).load(["mine"])["tasks"]["mine"]
    for doc in task.test_docs():
        right = oracle.record(doc["element"].split(), ["F1", "F2"])["output"]
        assert [task.process_results(doc, [text])["accuracy"] for text in (right, doc["output"])] == [1, 0]


def test_a_manifest_is_not_data_even_without_a_card(alchemy, datasets):
    alchemy("run F1 --set elements.length=1")
    assert len(datasets.load_dataset("data", split="train")) == 26


@pytest.mark.parametrize("template", ["cot", "no_cot"])
def test_the_harness_runs_our_task_and_we_score_its_samples(alchemy, spec, trained, tmp_path, template):
    alchemy(f"export lm-eval s.yaml --split test --set template={template} --name mine")
    Path("elsewhere").mkdir()
    command = [sys.executable, "-m", "lm_eval", "--model", "hf", "--model_args", f"pretrained={trained},max_length=48"]
    command += ["--include_path", tmp_path / "tasks", "--tasks", "mine", "--device", "cpu", "--batch_size", "16"]
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(tmp_path / "cache")}
    subprocess.run([*command, "--log_samples", "--output_path", "logs"], cwd="elsewhere", env=env, check=True)
    theirs = json.loads(next(Path("elsewhere").rglob("results_*.json")).read_text())["results"]["mine"][
        "exact_match,none"
    ]
    ours = alchemy_core.score_file(
        next(Path("elsewhere").rglob("samples_*.jsonl")), spec="s.yaml", overrides={"template": template}
    )
    assert ours["diagnosis"]["diagnosed"] == 44
    assert theirs == pytest.approx(ours["accuracy"])
    assert template == "no_cot" or theirs > 0.9


@pytest.mark.parametrize("chat", ["", "--chat"])
def test_trl_trains_on_our_rows_with_our_rewards(alchemy, spec, trained, datasets, chat):
    import transformers
    import trl

    alchemy(f"export trl s.yaml --split train -o rows.jsonl {chat}")
    rows = datasets.load_dataset("json", data_files="rows.jsonl", split="train")
    tokenizer = transformers.AutoTokenizer.from_pretrained(trained)
    tokenizer.chat_template = CHAT
    shared = {
        "max_steps": 2,
        "use_cpu": True,
        "bf16": False,
        "report_to": "none",
        "save_strategy": "no",
        "logging_steps": 1,
    }
    sft = trl.SFTTrainer(str(trained), trl.SFTConfig("sft", **shared), train_dataset=rows, processing_class=tokenizer)
    assert sft.train().training_loss < 0.2  # so the text is joined as the model learned it
    rewards = [alchemy_core.Reward(spec), alchemy_core.Reward(spec, steps=True)]
    config = trl.GRPOConfig("grpo", num_generations=4, max_completion_length=12, **shared)
    grpo = trl.GRPOTrainer(str(trained), rewards, config, train_dataset=rows, processing_class=tokenizer)
    grpo.train()
    assert min(grpo.state.log_history[0][f"rewards/{reward.__name__}/mean"] for reward in rewards) > 0.5
