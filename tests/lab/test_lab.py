import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import alchemy_core
import helpers
import oracle
from helpers import read_rows, write_rows

torch = pytest.importorskip("torch")

import transformers  # noqa: E402

from alchemy_core import lab  # noqa: E402


def weights(folder):
    return Path(folder, "model.safetensors").read_bytes()


def predictions(model, *sources, **options):
    lab.predict(model, *sources, output="p.jsonl", **options)
    return [row["predict"] for row in read_rows("p.jsonl")]


def test_a_model_learns_and_loads_with_plain_transformers(alchemy, spec, trained):
    alchemy(f"predict {trained} s.yaml --split test -o p.jsonl")
    assert alchemy("score p.jsonl --spec s.yaml --json").json["full"]["exact_match_accuracy"] > 0.9
    row = read_rows("p.jsonl")[0]
    assert list(row) == ["prompt", "predict", "label"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(trained)
    ids = tokenizer(row["prompt"], return_tensors="pt")
    generated = transformers.AutoModelForCausalLM.from_pretrained(trained).generate(**ids, max_new_tokens=20)
    assert tokenizer.decode(generated[0], skip_special_tokens=True) == f"{row['prompt']} {row['predict']}"


def test_the_output_is_cut_by_position_under_noise(spec):
    lab.train(spec, output="m", split="noisy", overrides={"splits.noisy.size": 4, "training": {"steps": 120}})
    rows = list(alchemy_core.load(spec, "noisy", overrides={"splits.noisy.size": 4}))
    assert any("<unk>" in row["input"] for row in rows)
    assert predictions("m", write_rows("n.jsonl", rows)) == [row["output"] for row in rows]


@pytest.mark.parametrize("decoding", [{}, {"temperature": 3, "top_k": 5, "top_p": 0.95}])
def test_neighbours_do_not_matter(spec, trained, decoding):
    rows = list(alchemy_core.load(spec, "test"))[:6]
    long = oracle.record("A" * 30, ["F3"]) | {"output": "A"}
    options = {"overrides": {"decoding": decoding}}
    alone = predictions(trained, write_rows("a.jsonl", rows), **options)
    assert predictions(trained, write_rows("b.jsonl", [long, *rows[1:], long]), **options)[1:-1] == alone[1:]
    assert (predictions(trained, "a.jsonl", seed=1, **options) != alone) == bool(decoding)


def test_decoding_is_bounded_and_misfits_are_refused(alchemy, spec, trained):
    assert {
        len(text.split()) for text in predictions(trained, spec, split="test", overrides={"decoding.max_new_tokens": 2})
    } == {2}
    endless = transformers.AutoModelForCausalLM.from_pretrained(trained)
    tokenizer = transformers.AutoTokenizer.from_pretrained(trained)
    with torch.no_grad():
        endless.transformer.ln_f.weight.zero_()
        endless.transformer.ln_f.bias.copy_(endless.transformer.wte.weight[5])
        endless.transformer.wte.weight[5] *= 100
    for part in (endless, tokenizer):
        part.save_pretrained("endless")
    assert {len(text.split()) for text in predictions("endless", spec, split="test")} == {2 * 8 + 16}
    write_rows("long.jsonl", [oracle.record("A" * 30, ["F3"])])
    assert "needs 63 tokens" in alchemy(f"predict {trained} long.jsonl -o x.jsonl", status=1).err
    assert "needs 63 tokens" in alchemy("train long.jsonl --spec s.yaml -o m", status=1).err
    write_rows("z.jsonl", [oracle.record("Z", ["F3"])])
    assert 'no token for "Z"' in alchemy(f"predict {trained} z.jsonl -o x.jsonl", status=1).err


def test_an_interrupted_run_resumes_to_the_same_weights(spec):
    settings = {"model.dropout": 0.1, "training.steps": 8}
    lab.train(spec, output="whole", overrides=settings)
    done = []

    def interrupt(count, total):
        done.append(count)
        if sum(done) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lab.train(spec, output="cut", overrides=settings, progress=interrupt)
    with pytest.raises(alchemy_core.AlchemyError, match="differs in seed"):
        lab.train(spec, output="cut", overrides=settings, seed=1)
    done.clear()
    lab.train(spec, output="cut", overrides=settings, progress=lambda count, _: done.append(count))
    assert done == [2, *[1] * 6]
    assert weights("cut") == weights("whole")


def test_each_setting_acts(spec):
    cases = [
        {},
        {"model.architecture": "llama"},
        {"model.tokenizer": "bpe"},
        {"model.positions": "none"},
        {"training.loss": "all"},
        {"training.padding": "group"},
        {"training.optimizer": "sgd"},
        {"training.schedule": "constant"},
        {"training.epochs": 0.3},
        {"training.padding": "context"},
    ]
    losses = [lab.train(spec, output=f"m{i}", overrides=case)["history"][-1]["loss"] for i, case in enumerate(cases)]
    assert len(set(losses[:-1])) == len(cases) - 1
    assert losses[-1] == pytest.approx(losses[0], abs=1e-4)  # padding is masked out
    assert not transformers.AutoModelForCausalLM.from_pretrained("m3").transformer.wpe.weight.any()
    assert all(len(predictions(f"m{i}", spec, split="noisy")) == 40 for i in (1, 2))

    from alchemy_core.models.stock import encode

    bpe, line = transformers.AutoTokenizer.from_pretrained("m2"), "<unk> A <unk> B [F1] <think> é <unk>"
    assert encode(bpe, [line])[0].tolist() == bpe(line)["input_ids"]


def test_early_stopping_keeps_the_best_weights(spec):
    settings = {
        "splits.train.size": 2,
        "training": {"steps": 400, "check_every": 5, "validation": "test", "patience": 2},
    }
    history = lab.train(spec, output="m", overrides=settings)["history"]
    losses = [check["validation_loss"] for check in history]
    assert history[-1]["step"] < 400
    assert losses.index(min(losses)) == len(losses) - 3
    settings |= {"model": {"pretrained": "m"}, "training": {"steps": 1, "lr": 1e-12, "validation": "test"}}
    assert lab.train(spec, output="again", overrides=settings)["history"][0]["validation_loss"] == pytest.approx(
        min(losses)
    )


def test_training_on_files_and_fine_tuning(alchemy, spec, trained):
    alchemy("run s.yaml --format parquet")
    files = "data/s/train.parquet data/s/noisy.parquet --validation data/s/test.parquet --set training.steps=2"
    fresh = alchemy(f"train {files} -o fresh --json").json["history"][0]
    tuned = alchemy(f"train {files} -o tuned --model {trained} --set training.lr=1e-5 --json").json["history"][0]
    assert tuned["validation_loss"] < 0.1 < fresh["validation_loss"]
    assert "holds other files" in alchemy("train s.yaml -o data", status=2).err


def test_two_processes_train_as_one_does(spec):
    import os
    import socket

    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    world = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    world |= {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    command = [*helpers.COMMAND, "train", "s.yaml", "-o", "two"]
    ranks = [subprocess.Popen(command, env=os.environ | world | {"RANK": r, "LOCAL_RANK": r}) for r in "01"]
    assert [rank.wait(120) for rank in ranks] == [0, 0]
    two, one = json.loads(Path("two/run.json").read_text()), lab.train(spec, output="one")
    assert two["processes"] == 2
    assert two["history"][-1]["loss"] == pytest.approx(
        one["history"][-1]["loss"], abs=0.02 if torch.cuda.is_available() else 1e-3
    )


def test_an_experiment_keeps_what_is_done_and_flags_what_did_not_learn(alchemy, write, spec, monkeypatch):
    extra = "seeds: [0, 1]\nfinetune: {split: noisy}\nsweep: {finetune.steps: [1, 2, 3]}\n"
    write("s.yaml", spec.read_text().replace("  test:", "  =<b>$x$:") + extra)
    first = alchemy("experiment s.yaml -o out --workers 1 --json").json
    assert (first["trained"], first["tested"], len(first["warnings"])) == (2 + 6, 2 + 6, 6)
    with Path("out/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["split"], row["seed"], row["learned"]) for row in rows] == [("'=<b>$x$", s, "False") for s in "01"] * 3
    assert len(read_rows(Path("out", rows[0]["predictions"]))) == 44
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "=&lt;b&gt;$x$" in page
    assert "<b>$x$" not in page
    assert "did not learn" in page
    assert Path("out/plots/exact_match.pdf").exists()

    from alchemy_core import parallel

    monkeypatch.setattr(parallel, "processes", parallel.threads)  # spares each call an import of torch
    monkeypatch.setattr("alchemy_core.lab.report.write_report", lambda *_: None)

    def work(settings):
        done = lab.experiment("s.yaml", "out", overrides={"finetune.steps": 1, "seeds": [0], **settings})
        return done.trained, done.tested

    assert work({}) == (0, 0)
    assert work({"decoding.temperature": 1}) == work({"splits.=<b>$x$.size": 9}) == (0, 1)
    assert work({"finetune.lr": 0.1}) == (1, 1)
    assert work({"transformations.F1.n": 2}) == (2, 2)
    if not torch.cuda.is_available():
        again = lab.experiment("s.yaml", "again", overrides={"finetune.steps": 1, "seeds": [0]})
        assert again.rows[0]["edit_distance"] == first["results"][0]["edit_distance"]


def test_a_data_loader_with_worker_processes():
    dataset = alchemy_core.load("shifts/depth", "test_3")
    loader = torch.utils.data.DataLoader(dataset, batch_size=500, num_workers=2, multiprocessing_context="spawn")
    assert [text for batch in loader for text in batch["input"]] == [row["input"] for row in dataset]


def test_settings_that_name_splits_are_not_dropped_when_training_on_files(alchemy, spec):
    alchemy("run s.yaml")
    for setting, message in (("finetune.split=test", "finetune=null"), ("training.validation=test", "--validation")):
        assert message in alchemy(f"train data/s/train.jsonl --spec s.yaml --set {setting} -o m", 2).err


def test_predictions_carry_their_rules(alchemy, write, spec, trained):
    write("p.py", helpers.plugin("@primitive\ndef mine(e, a):\n    return e[::-1]"))
    own = "--plugin p.py --set transformations.F3={primitive:\\ mine}"
    alchemy(f"run s.yaml --split test {own} -o test.jsonl")
    for source in (f"s.yaml --split test {own}", "test.jsonl"):
        alchemy(f"predict {trained} {source} -o p.jsonl")
        assert alchemy("score p.jsonl --plugin p.py --json").json["diagnosis"]["left_out"] == 0
        without = alchemy("score p.jsonl --json")
        assert "--plugin" in without.err
        assert without.json["diagnosis"]["left_out"] == without.json["num_samples"]


@pytest.mark.parametrize("command", ["train s.yaml -o model", "experiment s.yaml"])
def test_nothing_trains_on_records_that_differ_between_processes(alchemy, write, spec, command):
    write("p.py", helpers.plugin("@primitive\ndef mine(e, a):\n    return list(set(e))"))
    own = "--plugin p.py --set elements.alphabet=A-Z --set 'transformations.F3={primitive: mine}'"
    assert "differs between processes" in alchemy(f"{command} {own}", status=2).err
