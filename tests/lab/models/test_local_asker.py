import json
from pathlib import Path

import numpy as np
import pytest

from alchemy_core import DataError
from alchemy_core.evaluate.predictions.asker import Questions
from alchemy_core.lab.models.backends import load_model, new_model
from alchemy_core.lab.models.local_asker import LocalAsker
from alchemy_core.lab.models.model import Optimizer
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.spec.settings.evaluation import Decoding
from alchemy_core.utils.parallel import no_progress

pytest.importorskip("torch")

LESSONS = {"A": "B C\nD\n\nE", "B": "C D"}


@pytest.fixture(scope="module")
def taught():
    """A model by characters, and one by symbols, that know the lessons."""
    from alchemy_core.lab.models.builtin_tokenizers import character_tokenizer, symbol_tokenizer

    made = {}
    for kind, tokenizer in (("characters", character_tokenizer("ABCDE \n")), ("symbols", symbol_tokenizer("ABCDE"))):
        made[kind] = new_model(ModelSettings.read({"layers": 1, "context": 48}), tokenizer, 0)
        tokens, _ = tokenizer.records(list(LESSONS), list(LESSONS.values()))
        trainer = made[kind].trainer(Optimizer())
        for _ in range(100):
            trainer.step(tokens, np.ones(tokens.shape), 0.005)
    return made


def ask(model, prompts, labels=None, *, begun=None, indices=None, samples=1, **decoding):
    """The texts, and whether each was cut off."""
    questions = Questions(
        prompts, labels or ["A B C D"] * len(prompts), np.array(indices or range(len(prompts))), begun
    )
    replies = LocalAsker(model, Decoding(**decoding)).ask(questions, samples, no_progress)
    return [reply.predict for reply in replies], [reply.finish_reason == "length" for reply in replies]


def with_chat_template(model, template):
    model.save(Path("m"))
    config = Path("m/tokenizer_config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"chat_template": template}))
    return load_model("m")


def test_our_models_write_up_to_their_end_token(taught):
    assert ask(taught["characters"], ["A", "B"]) == (list(LESSONS.values()), [False, False])


def test_an_output_that_meets_its_limit_is_flagged(taught):
    assert ask(taught["symbols"], ["A", "B"], max_new_tokens=3) == (["B C D", "C D"], [True, False])


@pytest.mark.parametrize(("kind", "rest"), [("symbols", " D E"), ("characters", "\nD\n\nE")])
def test_a_begun_output_and_its_rest_join_to_the_whole(taught, kind, rest):
    assert ask(taught[kind], ["A", "B"], begun=["B C", ""])[0] == [rest, "C D"]


def test_a_begun_output_goes_on_under_a_chat_template(taught):
    model = with_chat_template(taught["characters"], "{{ messages[0].content }} ")
    assert ask(model, [[{"role": "user", "content": "A"}]], begun=["B"])[0] == [" C\nD\n\nE"]


@pytest.mark.parametrize(("label", "output"), [("A A", "B C"), ("A\nA", "B C\nD"), ("A\n\nA", LESSONS["A"])])
def test_other_models_end_with_their_line_or_paragraph(taught, label, output):
    foreign = with_chat_template(taught["characters"], "unused")
    assert ask(foreign, ["A"], [label]) == ([output], [False])


def test_a_records_samples_go_by_its_index_however_many_are_drawn(taught):
    many, _ = ask(taught["symbols"], ["A", "B"], ["A", "A"], indices=[5, 7], samples=20, temperature=9)
    assert ask(taught["symbols"], ["B"], ["A"], indices=[7], samples=3, temperature=9)[0] == many[20:23]
    assert len(set(many)) > 10


def test_a_record_that_cannot_fit_is_refused(taught):
    with pytest.raises(DataError, match="needs 52 tokens"):
        ask(taught["symbols"], ["A"], ["B " * 50])
