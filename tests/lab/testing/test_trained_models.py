import pytest

import alchemy_core
import helpers
import oracle
from helpers import read_rows, write_rows

torch = pytest.importorskip("torch")

import transformers  # noqa: E402

from alchemy_core import lab  # noqa: E402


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
    few = {"splits.noisy.size": 4, "splits.noisy.elements.part": [0, 0.8]}
    lab.train(spec, output="m", split="noisy", overrides={**few, "training": {"steps": 120}})
    rows = list(alchemy_core.load(spec, "noisy", overrides=few))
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


def test_predictions_carry_their_rules(alchemy, write, spec, trained):
    write("p.py", helpers.plugin("@primitive\ndef mine(e, a):\n    return e[::-1]"))
    options = "--plugin p.py --set transformations.F3={primitive:\\ mine}"
    alchemy(f"run s.yaml --split test {options} -o test.jsonl")
    for source in (f"s.yaml --split test {options}", "test.jsonl"):
        alchemy(f"predict {trained} {source} -o p.jsonl")
        assert alchemy("score p.jsonl --plugin p.py --json").json["diagnosis"]["left_out"] == 0
        without = alchemy("score p.jsonl --json")
        assert "--plugin" in without.err
        assert without.json["diagnosis"]["left_out"] == without.json["num_samples"]


@pytest.mark.clients
def test_a_data_loader_with_worker_processes():
    dataset = alchemy_core.load("shifts/depth", "test_3")
    loader = torch.utils.data.DataLoader(dataset, batch_size=500, num_workers=2, multiprocessing_context="spawn")
    assert [text for batch in loader for text in batch["input"]] == [row["input"] for row in dataset]
