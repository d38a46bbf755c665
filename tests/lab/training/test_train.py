import json
import subprocess
import sys
from pathlib import Path

import pytest

import alchemy_core
import helpers
from helpers import read_rows, write_rows
from lab_helpers import TINY, interrupt_after, weights

torch = pytest.importorskip("torch")

import transformers  # noqa: E402

from alchemy_core import lab  # noqa: E402


def predictions(model, *sources, **options):
    lab.predict(model, *sources, output="p.jsonl", **options)
    return [row["predict"] for row in read_rows("p.jsonl")]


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
        {"model.positions": "rotary"},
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


def test_early_stopping_keeps_the_best_weights(spec):
    settings = {
        "splits.train.size": 2,
        "splits.noisy.chain": "F3",  # so that it shares no prompt with the validation split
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


@pytest.mark.clients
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


def test_settings_that_name_splits_are_not_dropped_when_training_on_files(alchemy, spec):
    alchemy("run s.yaml")
    for setting, message in (("finetune.split=test", "finetune=null"), ("training.validation=test", "--validation")):
        assert message in alchemy(f"train data/s/train.jsonl --spec s.yaml --set {setting} -o m", 2).err


@pytest.mark.parametrize("command", ["train s.yaml -o model", "experiment s.yaml"])
def test_nothing_trains_on_records_that_differ_between_processes(alchemy, write, spec, command):
    write("p.py", helpers.plugin("@primitive\ndef mine(e, a):\n    return list(set(e))"))
    options = "--plugin p.py --set elements.alphabet=A-Z --set 'transformations.F3={primitive: mine}'"
    assert "differs between processes" in alchemy(f"{command} {options}", status=2).err


def test_training_needs_only_inputs_and_outputs():
    rows = [{"input": f"{atom} [F1] <think>", "output": f"<answer> {atom}", "id": 1} for atom in "ABC"]
    record = lab.train(write_rows("t.jsonl", rows), output="m", overrides={"training.steps": 2, "size": 2})
    assert record["history"][-1]["step"] == 2


def test_a_dict_is_a_spec_and_a_primitive_is_a_plugin():
    @alchemy_core.primitive(vectorized=True)
    def backwards(batch, alphabet):
        return batch[:, ::-1]

    spec = TINY | {"transformations": {"F3": {"primitive": "backwards"}}}
    assert lab.train(spec, output="m", plugins=[backwards])["finished"]
    assert len(lab.experiment(spec, "out", plugins=[backwards]).rows) == 1


@pytest.mark.parametrize(("steps", "lr"), [(1, 1e39), (6, 1e39), (1, 1e30)])
def test_the_advice_after_divergence_can_be_followed_in_the_same_folder(steps, lr):
    settings = {"training": {"steps": steps, "check_every": 1, "lr": lr, "warmup": 0}}
    with pytest.raises(alchemy_core.AlchemyError, match=r"lower training.lr"):
        lab.train(TINY, output="m", overrides=settings)
    assert not Path("m/model.safetensors").exists()
    assert lab.train(TINY, output="m", overrides=settings | {"training.lr": 0.01})["finished"]


def test_a_run_that_diverges_after_saving_its_state_gives_way_too():
    settings = {"training": {"steps": 30, "check_every": 1, "lr": 1e6, "optimizer": "sgd", "weight_decay": 1}}
    with pytest.raises(alchemy_core.AlchemyError, match="diverged"):
        lab.train(TINY, output="m", overrides=settings)
    assert lab.train(TINY, output="m")["finished"]


def test_a_run_whose_weights_were_deleted_is_trained_again():
    lab.train(TINY, output="m")
    before = weights("m")
    Path("m/model.safetensors").unlink()
    lab.train(TINY, output="m")
    assert weights("m") == before


def test_a_second_training_in_the_same_folder_is_refused():
    refusals = []

    def meanwhile(count, total):
        with pytest.raises(alchemy_core.AlchemyError, match="another process is training") as refusal:
            lab.train(TINY, output="m", seed=1)
        refusals.append(refusal)

    assert lab.train(TINY, output="m", progress=lambda *args: refusals or meanwhile(*args))["seed"] == 0
    assert refusals


def test_a_cut_state_is_named_and_can_be_removed():
    with pytest.raises(KeyboardInterrupt):
        lab.train(TINY, output="m", progress=interrupt_after(3))
    (state,) = Path("m").glob("resume.*")
    state.write_bytes(state.read_bytes()[:500])
    with pytest.raises(alchemy_core.AlchemyError, match="damaged or cut short; remove it"):
        lab.train(TINY, output="m")
    state.unlink()
    assert lab.train(TINY, output="m")["finished"]


def test_a_model_to_fine_tune_keeps_the_backend_that_is_set_and_refuses_other_keys(alchemy, write):
    write("s.yaml", str(TINY))
    alchemy("train s.yaml -o base")
    refused = alchemy("train s.yaml --model base -o m --set model.layers=3", status=2)
    assert "model.layers would have no effect" in refused.err
    assert alchemy("train s.yaml --model base -o m --set model.backend=pytorch --json").json["backend"] == "pytorch"
    done = alchemy("train s.yaml --model base -o whole --set 'model={backend: pytorch}' --json")
    assert (done.json["backend"], "no effect" in done.err) == ("pytorch", False)
    write("s.yaml", str(TINY | {"model": {"backend": "pytorch", "layers": 3}}))
    assert alchemy("train s.yaml --model base -o written --json").json["backend"] == "pytorch"
