import pytest

from alchemy_core.lab.tuning.spec_text import edited_text, fresh_text
from alchemy_core.spec import Loader, Places, overridden, parse, read_spec, shipped_specs

SETTINGS = {"model.conv": 4, "training.lr": 0.006, "training.steps": 4000}


def with_settings(text, settings):
    written = overridden(parse(text, Places("spec")), settings, Loader().registry)
    return edited_text(text, written.document)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("chain: F1  # one", "chain: F1  # one\nmodel: {conv: 4}\ntraining: {lr: 0.006, steps: 4000}\n"),
        (
            "model: {}\ntraining: {lr: 1e-3,  clip: 2, }  # why\n",
            "model: {conv: 4}\ntraining: {lr: 0.006,  clip: 2, steps: 4000, }  # why\n",
        ),
        (
            "training:\n    epochs: 3  # three\n    lr: '1'  # é\n    trackers:\n    - wandb\n\n# End\n",
            "training:\n    lr: 0.006  # é\n    trackers:\n    - wandb\n    steps: 4000\nmodel: {conv: 4}\n\n# End\n",
        ),
        ("model:\ntraining: {epochs: 3}\n", "model: {conv: 4}\ntraining: {lr: 0.006, steps: 4000}\n"),
        (
            "finetune: &f {lr: 1}\ntraining:\n  <<: *f\n  clip: 2\n",
            "finetune: &f {lr: 1}\ntraining:\n  <<: *f\n  clip: 2\n  lr: 0.006\n  steps: 4000\nmodel: {conv: 4}\n",
        ),
    ],
)
def test_only_the_changed_values_are_rewritten(before, after):
    assert with_settings(before, SETTINGS) == after


def test_a_value_that_an_alias_shares_is_not_changed_in_place():
    assert with_settings("training: &t {lr: 1}\nfinetune: *t\n", SETTINGS) is None


def test_the_shipped_specs_keep_their_comments():
    for path in sorted(shipped_specs().values())[::3]:
        text = path.read_text(encoding="utf-8")
        comments = [line.partition("# ")[2] for line in text.splitlines()]
        edited = with_settings(text, {"model.conv": 4, "training.until": 0.95})
        assert all(comment in edited for comment in comments), path

        document, _ = read_spec(path)
        assert parse(fresh_text(document), Places("fresh")) == document


def test_awkward_text_stays_text():
    document = {"labels": {"a: b": "# [x], 'y' \"z\" \\ \n", "-": "", "<<": "*é"}}
    assert parse(fresh_text(document), Places("fresh")) == document
