import itertools
import subprocess
import sys

import pytest

import alchemy_core
import helpers
import oracle
from alchemy_core import PluginError, check_primitive, primitive
from alchemy_core.plugin.decorated import offered_by
from alchemy_plugins import primitives
from helpers import COMMAND, DESIGN_PLUGIN, install, make, plugin, read_rows
from oracle import LETTERS

MINE = "transformations: {G: {primitive: mine}}\nchain: [G, F1]\nelements: {length: 2}"


@pytest.mark.usefixtures("one_process")
def test_both_forms_with_a_length_that_changes(alchemy, write):
    write("mine.py", DESIGN_PLUGIN)
    transformations = {"D": {"primitive": "drop_repeats"}, "A": {"primitive": "affine", "a": 5, "b": 8}}
    chain = ["F2", "D", "A", "F2"]
    make(plugins=["mine.py"], transformations=transformations, chain=chain, elements={"length": 2})
    alchemy("run made.yaml --plugin mine.py")
    functions = oracle.PUBLISHED | {
        "D": lambda element: list(dict.fromkeys(element)),
        "A": lambda element: [LETTERS[(5 * LETTERS.index(atom) + 8) % 26] for atom in element],
    }
    assert read_rows("data/made.jsonl") == [
        oracle.record(e, chain, functions) for e in itertools.product(LETTERS, repeat=2)
    ]
    alchemy("validate data/made.jsonl --spec made.yaml --plugin mine.py")


@pytest.mark.parametrize(
    ("definition", "answer"),
    [
        ({"primitive": "affine_cipher", "a": -1, "b": -1}, "XZYYV"),
        ({"primitive": "vigenere", "key": [1, -1]}, "DZCAF"),
        ({"primitive": "running_sum"}, "CCDEI"),
        ({"primitive": "substitute", "table": {"A": "Z", "B": "A"}}, "CZAAE"),
        ({"primitive": "permute", "order": [4, 0, 1, 3, 2]}, "ECABB"),
        ({"primitive": "sort"}, "ABBCE"),
        ({"primitive": "swap_ends"}, "EABBC"),
        ({"primitive": "swap_neighbours"}, "ACBBE"),
        ({"primitive": "odd_first"}, "CBEAB"),
        ({"primitive": "mirror"}, "CABBEEBBAC"),
        ({"primitive": "repeat"}, "CABBECABBE"),
        ({"primitive": "echo"}, "CABBEE"),
        ({"primitive": "dedupe"}, "CABE"),
        ({"chain": ["F1", "F2"]}, "NOORP"),
    ],
)
def test_the_catalogue(definition, answer):
    (row,) = make(transformations={"G": definition}, chain="G", elements={"length": 5, "positions": list("CABBE")})
    assert (row["input"], row["output"]) == ("C A B B E [G] <answer>", " ".join(answer))


def test_seeded_tables_are_permutations_that_depend_on_the_seed():
    def answer(name, seed):
        elements = {"length": 26, "positions": LETTERS}
        return make(transformations={"G": {"primitive": name, "seed": seed}}, chain="G", elements=elements)[0]["answer"]

    answers = [answer(name, seed) for name in ("substitute", "permute") for seed in (1, 2)]
    assert len(set(answers)) == 4
    assert all(sorted(own.split()) == LETTERS for own in answers)


@pytest.mark.parametrize("built_in", offered_by(primitives), ids=lambda own: own.name)
def test_built_ins_keep_the_contract(built_in):
    assert check_primitive(built_in, alphabet="A-Z") > 100


@pytest.mark.usefixtures("one_process")
def test_parameters_become_a_schema(write):
    body = "@primitive\n"
    body += "def mine(e, a, *, mode: Literal['up', 'down'], at: list[int] = (0,), tag: str | None = None):"
    body += "\n    return [e[i] for i in at] + [tag] * (mode == 'up')"
    plugins = [write("p.py", plugin(body))]
    write("s.yaml", "transformations: {G: {primitive: mine, mode: up, at: [1, 1], tag: N}}\nchain: G")
    assert alchemy_core.load("s.yaml", plugins=plugins)[26 * 26]["answer"] == "B B N"
    with pytest.raises(alchemy_core.SpecError, match='did you mean "down"'):
        alchemy_core.load("s.yaml", plugins=plugins, overrides={"transformations.G.mode": "dwn"})


@pytest.mark.parametrize(
    ("body", "messages"),
    [
        (
            "@primitive\ndef mine(e, a):\n    return e if e != ['Q', 'Z'] else 1 / 0",
            ['"Q Z"', "ZeroDivisionError", "p.py:7"],
        ),
        ("@primitive\ndef mine(e, a):\n    return ['?']", ['"?", which is not an atom', "p.py:5"]),
        ("@primitive\ndef mine(e, a):\n    return [1]", ["atoms are strings"]),
        ("@primitive\ndef mine(e, a):\n    return ''.join(e)", ["not a list"]),
        ("@primitive\ndef mine(e, a):\n    e.reverse()", ["returned None", "`return`"]),
        ("@primitive\ndef mine(e, a):\n    return [x for x in e if x != 'Z']", ['"Z Z"', "empty element"]),
        ("@primitive\ndef mine(e, a):\n    raise SystemExit", ["SystemExit"]),
        ("@primitive(vectorized=True)\ndef mine(b, a):\n    return b - 1", ["index -1"]),
        ("@primitive(vectorized=True)\ndef mine(b, a):\n    return b / 2", ["float64"]),
        ("@primitive(vectorized=True)\ndef mine(b, a):\n    return b.sum(axis=1)", ["shape"]),
        ("@primitive(vectorized=True)\ndef mine(b, a):\n    b += 1\n    return b", ["read-only", "p.py:7"]),
        ("@primitive(vectorized=True)\ndef mine(b, a):\n    return np.roll(b, 1)", ["two answers"]),
        ("@primitive\ndef mine(e, a):\n    raise ParameterError('too short')", ["s.yaml:1", "too short"]),
        ("def mine(e, a):\n    return e", ["@primitive functions"]),
        ("@primitive\ndef mine(e, a, n=1):\n    return e", ["failed to import", "def mine(e, a, *, n=1)"]),
        ("@primitive\ndef mine(e, a): ...\n@hookimpl\ndef alchemy_primitivs(): ...", ["p.py", "alchemy_primitivs"]),
    ],
)
@pytest.mark.usefixtures("one_process")
def test_faults_name_the_plugin_and_write_nothing(alchemy, write, body, messages):
    write("p.py", plugin(body))
    write("s.yaml", MINE)
    err = alchemy("run F1 s.yaml --set elements.length=2 --plugin p.py", status=2).err
    assert [message for message in messages if message not in err] == []
    assert helpers.files() == ["p.py", "s.yaml"]


def test_entry_points_of_one_name_all_load_and_a_broken_one_only_warns(write):
    install("site", "first", DESIGN_PLUGIN)
    install("site", "broken", "import no_such_module")
    env = install("site", "second", plugin("@primitive\ndef mine(e, a):\n    print('noise')\n    return e"))
    write(
        "s.yaml", "transformations: {G: {primitive: mine}, H: {primitive: affine}}\nchain: G H\nelements: {length: 1}"
    )
    done = subprocess.run([*COMMAND, "run", "s.yaml", "-o", "-"], env=env, capture_output=True, text=True)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 26)
    assert "warning: the plugin broken" in done.stderr


def test_check_finds_the_smallest_failing_element():
    import itertools
    import random

    @primitive
    def picky(element, alphabet):
        return ["?"] if len(element) > 1 and "C" in element else element

    @primitive
    def moody(element, alphabet):
        return [random.choice(alphabet) for _ in range(40)]

    calls = itertools.count()

    @primitive
    def lucky(element, alphabet):
        return [alphabet[0 if next(calls) < 2 else 1]]

    @primitive
    def numeric(element, alphabet):
        return [str(9 - int(atom)) for atom in element]

    @primitive
    def meddling(element, alphabet):
        element.reverse()
        return element

    @primitive(vectorized=True)
    def nosy(batch, alphabet):
        return batch[::-1]

    for wrong, message in (
        (picky, '"(A C|C A)"'),
        (moody, "not deterministic"),
        (lucky, "not deterministic"),
        (numeric, "The alphabet was A, B.*ParameterError"),
        (meddling, "changes its input"),
        (nosy, "depends on its batch"),
    ):
        with pytest.raises(PluginError, match=message):
            check_primitive(wrong)


def test_check_passes_the_built_ins_in_a_second_process(alchemy):
    alchemy("plugins check substitute permute add bubble_sort append brackets --alphabet A-Z")


@pytest.mark.parametrize(
    "body",
    [
        "@primitive\ndef mine(e, a):\n    return list(set(e))",
        "N = random.getrandbits(60)\n@primitive(vectorized=True)\ndef mine(b, a):\n    return (N >> b) % len(a)",
    ],
)
def test_check_compares_with_a_second_process(alchemy, write, body):
    write("p.py", plugin(body))
    assert "mine differs between processes" in alchemy("plugins check mine --plugin p.py", status=1).out


@pytest.mark.parametrize("command", ["run s.yaml", "audit s.yaml", "export trl s.yaml --split test -o rows.jsonl"])
def test_no_command_uses_records_that_differ_between_processes(alchemy, write, command):
    write("p.py", plugin("@primitive\ndef mine(e, a):\n    return list(set(e))"))
    write("s.yaml", MINE + "\nsplits: {train: {}, test: {}}")
    assert "mine differs between processes" in alchemy(f"{command} --plugin p.py", status=2).err
    assert helpers.files() == ["p.py", "s.yaml"]


@pytest.mark.usefixtures("one_process")
def test_list_and_check_commands(alchemy, write):
    write("mine.py", DESIGN_PLUGIN)
    entry = alchemy("plugins list --plugin mine.py --json").json["primitives"][-2]
    assert (entry["origin"], entry["example"]) == ("mine.py", "C A B B A G E -> C A B G E")
    assert f"  reverse  [alchemy-core {alchemy_core.__version__}]" in alchemy("plugins list").out
    assert "ok      affine" in alchemy("plugins check affine --plugin mine.py").out
    write("p.py", plugin("@primitive\ndef mine(e, a):\n    return e[1:]"))
    assert 'the element "A"' in alchemy("plugins check mine --plugin p.py", status=1).out


def test_the_new_package_passes_its_test(alchemy):
    alchemy("plugins new flip-front")
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"], cwd="flip-front", check=True)
    alchemy("plugins new flip-front", status=2)
    alchemy("plugins new ../up", status=2)
    alchemy("plugins new rot", status=2)
