"""Loops and abacus positions are held to their formulas, and used with the rest of the lab."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from alchemy_core import AlchemyError, SpecError, architecture, lab
from alchemy_core.lab.models.backends import load_model
from alchemy_core.lab.models.decoding import continue_tokens
from alchemy_core.lab.models.model import Optimizer
from alchemy_core.lab.models.training_state import restore_state, save_state
from alchemy_core.lab.planning.runs import run_of
from alchemy_core.lab.settings.model_settings import ModelSettings, model_faults
from alchemy_core.plugin import load_plugins
from alchemy_core.spec import Decoding, Loader
from alchemy_models.additions import Abacus, Loops
from alchemy_models.pytorch.transformer import DecodingCache
from lab_helpers import TINY, read_csv

ABACUS = {"positions": "abacus", "atoms": "A-F"}
BOTH = ABACUS | {"loops": "1-3", "conv": 2}
FOLDER = Path("m")


def tiny(**model):
    return TINY | {"model": TINY["model"] | model}


def test_each_loop_gets_the_last_ones_result_plus_the_embedding(make, batch):
    looped, plain = (make(backend="pytorch", loops=loops) for loops in (3, 1))
    np.testing.assert_equal(looped.weights(), plain.weights())
    tokens = torch.tensor(batch[0].clip(0))
    streams = looped.module.residuals(tokens)
    assert len(streams) == 7

    plain.module.transformer.drop.register_forward_hook(lambda _, __, embedded: embedded + stream)
    stream = 0
    for _ in range(3):
        stream = plain.module.residuals(tokens)[-1]
    torch.testing.assert_close(streams[-1], stream)


def test_abacus_counts_the_atoms_of_each_run_from_the_offset(make):
    model = make(backend="pytorch", **ABACUS)
    seen = []
    model.module.transformer.wpe.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0].tolist()))
    tokens = torch.tensor(model.tokenizer.encode(["A B C G H F A G", "G A A A A A H B"]))
    model.module(tokens)
    model.module(tokens, offsets=torch.tensor([10, 0]))
    assert seen[0] == [[1, 2, 3, 0, 0, 1, 2, 0], [0, 1, 2, 3, 4, 5, 0, 1]]
    assert seen[1] == [[11, 12, 13, 0, 0, 11, 12, 0], seen[0][1]]


def test_a_run_as_long_as_the_context_fits_at_every_offset(make, backend):
    model = make(backend=backend, context=6, max_offset=2, **ABACUS)
    tokens = model.tokenizer.encode(["A A A A A A"] * 20).astype(np.int64)
    before = model.weights()["transformer.wpe.weight"]
    model.trainer(Optimizer(weight_decay=0)).step(tokens, np.ones(tokens.shape), 0.1)
    is_trained = (model.weights()["transformer.wpe.weight"] != before).any(axis=1)
    assert is_trained.tolist() == [False, *[True] * 7, False]
    assert np.isfinite(model.residuals(tokens)).all()


def test_the_draws_cover_their_ranges():
    assert {Loops(2, 5).drawn(0, step) for step in range(100)} == {2, 3, 4, 5}
    first, second = (Abacus((), 3).drawn_offsets(0, step, 100) for step in range(2))
    assert set(first) == {0, 1, 2, 3}
    assert (first != second).any()


def test_the_cache_changes_no_logit(make, batch):
    module = make(backend="pytorch", **BOTH).module
    tokens = torch.tensor(batch[0].clip(0))
    cache = DecodingCache()
    pieces = [module(piece, cache) for piece in tokens.split([2, 1, 1, 7, 1], dim=1)]
    torch.testing.assert_close(torch.cat(pieces, dim=1), module(tokens), atol=1e-5, rtol=0)


def test_training_resumes_exactly_and_either_path_draws_the_same(make, backend, batch):
    other = {"tuned": "pytorch", "pytorch": "tuned"}[backend]
    whole, *resumed = (make(backend=name, **BOTH).trainer(Optimizer("muon"), 7) for name in (backend, backend, other))
    whole.step(*batch, 0.01)
    save_state(whole, FOLDER, {})
    for trainer in resumed:
        restore_state(trainer, FOLDER)
    wanted, same, alike = ([trainer.step(*batch, 0.001) for _ in range(5)] for trainer in (whole, *resumed))
    assert same == wanted
    assert alike == pytest.approx(wanted, rel=1e-3)


def test_a_step_on_policy_computes_the_model_that_decodes(make, backend, batch):
    model = make(backend=backend, **BOTH)
    tokens, weights = batch
    wanted = pytest.approx(-(weights * model.log_probs(tokens)).sum(), rel=1e-4)
    trainer = model.trainer(Optimizer())
    assert trainer.step(tokens, weights, 0.0) != wanted
    trainer.is_on_policy = True
    assert [trainer.step(tokens, weights, 0.0) for _ in range(4)] == [wanted] * 4


@pytest.mark.parametrize(("asked", "like"), [(None, 3), (1, 1), (6, 6)])
def test_decoding_with_other_loops_is_that_of_a_model_with_so_many(make, backend, batch, asked, like):
    model = make(backend=backend, init=0.5, **BOTH)
    twin = make(backend="pytorch", init=0.5, **BOTH | {"loops": like})
    before = model.log_probs(batch[0])
    found = continue_tokens(model.for_decoding(Decoding(loops=asked)), batch[0], 8)
    np.testing.assert_equal(vars(found), vars(continue_tokens(twin, batch[0], 8)))
    np.testing.assert_equal(model.log_probs(batch[0]), before)


@pytest.mark.parametrize(
    ("keys", "stock"), [({"loops": 2}, "GPT2"), (ABACUS, "GPT2"), ({"loops": "1-2", "positions": "rotary"}, "GPTNeoX")]
)
def test_a_checkpoint_loads_with_our_call_and_never_in_stock_transformers(make, batch, keys, stock):
    model = make(**keys)
    model.save(FOLDER)
    with pytest.raises(ValueError, match="alchemy_gpt"):
        transformers.AutoModelForCausalLM.from_pretrained(FOLDER)
    with pytest.raises(KeyError, match="load_checkpoint"):
        getattr(transformers, f"{stock}Model").from_pretrained(FOLDER)

    tokens = batch[0].clip(0)
    module, _ = lab.load_checkpoint(FOLDER)
    np.testing.assert_allclose(
        module.residuals(torch.tensor(tokens))[-1][:, -1].detach(), model.residuals(tokens)[-1], atol=1e-4
    )


@pytest.mark.parametrize(
    "additions",
    [{}, {"loops": 2}, {"loops": [3, 2]}, {"abacus": {"atoms": [1], "max_offset": 16}}, {"abacus": {"atoms": []}}],
)
def test_a_checkpoint_with_additions_that_we_do_not_know_is_refused(make, additions):
    make(loops=2).save(FOLDER)
    path = FOLDER / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"alchemy": additions}))
    with pytest.raises(AlchemyError, match="cannot compute"):
        load_model(FOLDER)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"loops": "8-2"}, "did you mean 2-8"),
        ({"loops": "0-2"}, "within 1-256"),
        ({"loops": 2, "architecture": "llama"}, "only gpt2"),
        ({"loops": 2, "config": {"n_inner": 8}}, "no loops"),
        ({"loops": 2, "pretrained": "m"}, "brings its own"),
        ({"max_offset": 3}, "only abacus"),
        ({"atoms": "0-9"}, "only abacus"),
        (ABACUS | {"atoms": "9-0"}, "backwards"),
        (ABACUS | {"tokenizer": "bpe"}, "bpe may join"),
        (ABACUS | {"architecture": "llama"}, "only rotary"),
        (ABACUS | {"config": {"n_inner": 8}}, "no abacus"),
    ],
)
def test_keys_that_cannot_work_are_refused(keys, message):
    ((_, found),) = model_faults(keys)
    assert message in found


def test_settings_without_the_keys_are_stored_as_before_there_were_any():
    assert not {"loops", "atoms", "max_offset"} & ModelSettings.read({"loops": 1}).stored().keys()
    assert list(Decoding().stored()) == ["temperature", "top_k", "top_p", "max_new_tokens", "samples"]
    settings = ModelSettings.read(BOTH)
    assert ModelSettings.read(settings.stored()) == settings


@pytest.mark.parametrize(
    ("spec", "keys", "atoms"),
    [
        ({"chain": "F3", "elements": {"alphabet": "( )"}, "notation": {"transformation": "{name}"}}, {}, "( )"),
        ({"chain": "F3", "elements": {"alphabet": "10-12"}}, {"tokenizer": "characters"}, "0 1 2"),
        ({"task": {"name": "expressions", "modulus": 3}}, {}, "0 1 2"),
        ({"task": "expressions"}, {"atoms": "( )"}, "( )"),
    ],
)
def test_which_tokens_are_atoms(spec, keys, atoms):
    run = run_of(Loader().one(spec | {"size": 16, "model": {"positions": "abacus"} | keys}))
    assert run.model.atoms == tuple(atoms.split())


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (tiny(positions="abacus", tokenizer="characters", context=99), "A space ends a run"),
        (tiny(positions="abacus", atoms="0-9"), r"no two atoms \(0, 1"),
        (TINY | {"sweep": {"model.loops": [2, 1]}, "decoding": {"loops": 2}}, "no loops to change.*loops=1"),
        (tiny(loops=[2, 8]), "expected a whole number or a range such as 2-8, found"),
        (tiny(loops=2) | {"decoding": {"config": {"a": 1}}}, "only a plugin's"),
        (tiny(architecture="llama") | {"decoding": {"loops": 2}}, "no effect on the architecture llama"),
    ],
)
def test_what_would_have_no_effect_is_refused_before_training(spec, message):
    with pytest.raises(SpecError, match=message):
        lab.experiment(spec, output="out", workers=1)
    assert not list(Path().glob("out/runs/*"))


def test_a_sweep_of_the_loops_at_test_time_trains_one_model_with_all_else():
    stages = [
        {"until": 0.99, "optimizer": "muon"},
        {"objective": "grpo", "samples": 2, "steps": 2},
        {"objective": "self_label", "split": "more", "steps": 2},
    ]
    splits = TINY["splits"] | {"more": {"elements": {"alphabet": "A-F"}, "size": 8}}
    spec = tiny(positions="abacus", loops="1-3", conv=2, init=1)
    spec |= {"stages": stages, "splits": splits, "probes": ["steps"], "sweep": {"decoding.loops": [1, 9]}}
    done = lab.experiment(spec, output="out", workers=1)
    assert len(list(Path("out/runs").iterdir())) == 3
    assert {row["layer"] for row in read_csv("out/probes.csv")} == set("0123")

    def outputs(path):
        return [json.loads(line)["predict"] for line in Path(path).read_text().splitlines()]

    few, many = (Path("out", row["predictions"]) for row in done.rows if row["stage"] == 1)
    assert outputs(few) != outputs(many)
    lab.predict(many.parents[1], TINY, split="test", overrides={"decoding.loops": 9}, output="p.jsonl")
    assert outputs("p.jsonl") == outputs(many)


@architecture
class Repeating(torch.nn.Module):
    """It always writes one symbol."""

    def __init__(self, symbols):
        super().__init__()
        self.symbols = symbols
        self.bias = torch.nn.Parameter(torch.zeros(len(symbols)))

    def forward(self, tokens, symbol="<answer>", loops=1):
        logits = self.bias.repeat(*tokens.shape, 1)
        logits[:, :, self.symbols.index(symbol)] += 100
        logits[:, 3 + loops :, 0] += 200
        return logits


def test_a_plugin_gets_the_symbols_and_the_settings_of_a_test():
    spec = TINY | {"model": {"architecture": "Repeating"}, "decoding": {"config": {"symbol": "B"}, "loops": 3}}
    (row,) = lab.experiment(spec, output="out", workers=1, plugins=[Repeating]).rows
    assert json.loads(Path("out", row["predictions"]).read_text().splitlines()[0])["predict"] == "B B"

    with pytest.raises(SpecError, match=r"decoding\.config\.sybmol: the forward method"):
        lab.experiment(spec | {"decoding": {"config": {"sybmol": "B"}}}, output="other", plugins=[Repeating])
    with pytest.raises(SpecError, match="use adamw"):
        lab.train(spec | {"training": {"optimizer": "muon"}}, output="m", plugins=[Repeating])


def test_a_plugins_symbols_grow_with_a_stage_and_its_own_parameter_stays_its_own(make):
    @architecture
    def own(vocabulary, symbols=7):
        return torch.nn.Sequential(torch.nn.Embedding(vocabulary, symbols), torch.nn.Linear(symbols, vocabulary))

    keys = {"registry": load_plugins([Repeating, own]), "layers": 4, "heads": 4}
    model = make(["<answer>"], architecture="Repeating", **keys).with_symbols(["Z"], 0)
    assert model.module.symbols[2:] == ["<answer>", "Z"]
    assert make(architecture="own", **keys).module[0].embedding_dim == 7
    assert make(architecture="own", config={"symbols": 3}, **keys).module[0].embedding_dim == 3
