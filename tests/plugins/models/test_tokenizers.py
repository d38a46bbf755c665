import copy
import json
from pathlib import Path

import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

import alchemy_core
from alchemy_core import DataError
from alchemy_core.lab.models.backends import load_model
from alchemy_core.lab.models.builtin_tokenizers import new_tokenizer, read_our_tokenizer
from alchemy_core.utils.arrays.rows import to_lists
from alchemy_models.pytorch.transformers_model import TransformersTokenizer
from helpers import ROOT

WORDS = st.sampled_from(["A", "B", "é", "[F1]", "<think>", "<unk>"])
SPACES = st.sampled_from([" ", "  ", "\n", "\n\n", " \n\t"])


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    """Each kind as it is read from its files, by us and by `transformers`."""
    records = alchemy_core.load(ROOT / "tests/stored/release/lab.yaml", "train")
    made = {}
    for kind in ("symbols", "characters", "bpe"):
        folder = tmp_path_factory.mktemp(kind)
        new_tokenizer(kind, [*records.symbols, "é"], records).save(folder)
        made[kind] = read_our_tokenizer(folder), transformers.AutoTokenizer.from_pretrained(folder)
    return made


@pytest.mark.parametrize("kind", ["symbols", "characters", "bpe"])
@given(lines=st.lists(st.lists(st.tuples(WORDS, st.just(" ") | SPACES), max_size=5), min_size=1, max_size=3))
def test_transformers_reads_and_writes_as_we_do(kinds, kind, lines):
    ours, theirs = kinds[kind]
    texts = ["".join(word + space for word, space in line).removesuffix(" ") for line in lines]
    tokens = ours.encode(texts)
    assert to_lists(tokens) == theirs(texts)["input_ids"]
    assert ours.decode(tokens) == [theirs.decode(row) for row in to_lists(tokens)]


@pytest.mark.parametrize("kind", ["characters", "bpe"])
@given(prompt=st.text("AB é\n\t,.", min_size=1), output=st.text("AB é\n\t,.").map(str.strip))
def test_spaces_and_line_breaks_come_back(kinds, kind, prompt, output):
    tokenizer, _ = kinds[kind]
    tokens, (length,) = tokenizer.records([prompt], [output or "A"])
    assert tokens[0, :length].tolist() == tokenizer.encode([prompt])[0].tolist()
    assert tokenizer.decode(tokens[:, length:-1]) == [f" {output or 'A'}"]
    assert tokens[0, -1] == tokenizer.end


@pytest.mark.parametrize("kind", ["symbols", "characters"])
def test_a_symbol_without_a_token_is_refused(kinds, kind):
    with pytest.raises(DataError, match='no token for "字"'):
        kinds[kind][0].encode(["A B", "A 字"])
    with pytest.raises(DataError, match="no token"):
        kinds[kind][0].encode(["字<unk>"])


def test_a_chat_template_that_was_added_is_used(make):
    make().save(Path("m"))
    config = Path("m/tokenizer_config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"chat_template": "A {{ messages[0].content }} B"}))
    assert load_model("m").tokenizer.chat([{"role": "user", "content": "C"}]) == "A C B"


@pytest.mark.parametrize("kind", ["symbols", "characters", "bpe"])
def test_the_files_have_the_keys_that_transformers_4_needs(kinds, kind):
    ours, theirs = kinds[kind]
    theirs = copy.deepcopy(theirs)
    theirs.add_special_tokens({"extra_special_tokens": ["<tool>"]})
    for name, tokenizer in (("ours", ours), ("theirs", TransformersTokenizer(theirs))):
        Path(name).mkdir()
        tokenizer.save(Path(name))
        config = json.loads(Path(name, "tokenizer_config.json").read_text())
        assert config["tokenizer_class"] == "PreTrainedTokenizerFast"
        assert config.get("add_prefix_space", False) == (kind == "bpe")
        assert not isinstance(config.get("extra_special_tokens"), list)
    assert "<tool>" in transformers.AutoTokenizer.from_pretrained("theirs").all_special_tokens
