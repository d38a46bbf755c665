import string

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from alchemy_core import is_right
from alchemy_core.evaluate.judging.answers.atoms import atoms_kind
from alchemy_core.evaluate.judging.answers.extractor import ReadBy, extract
from alchemy_core.evaluate.judging.answers.phrases import COMMON_WORDS
from alchemy_core.records.reading.answer_forms import AnswerForm

LETTERS = tuple(string.ascii_uppercase)
ALPHABETS = [
    LETTERS,
    tuple("abcdef"),
    tuple("0123456789"),
    tuple("aAbB"),
    tuple("αβγδ"),
    tuple("甲乙丙丁"),
    ("red", "green", "blue"),
    tuple(map(str, range(100))),
    ("+", "@", "%", "x1"),
]
WRAPPINGS = [
    "{}",
    "<answer>{}</answer>",
    "<answer>\n{}\n</answer>\nI hope this helps!",
    "<answer> {}",
    "**Answer:** {}",
    "**Final answer: {}**",
    "### Final Answer\n\n{}",
    "\\boxed{{{}}}",
    "So we get $\\boxed{{\\text{{{}}}}}$.",
    "The result is {}.",
    "The final answer to your question is: `{}`",
    "It all comes to **{}**.",
    "Here it is:\n```text\n{}\n```",
    '{{"answer": "{}"}}',
    "#### {}",
    "The answer is [{}], because each atom moves.",
]
OPENINGS = ["", "Let me see. I will take a step at a time.\n\n", "<think>The answer is {}.</think>\n", "Step 1: {}\n\n"]


def read(text, alphabet=LETTERS, **options):
    form = AnswerForm(tuple(alphabet))
    found = extract(text, form, atoms_kind(form), **options)
    return found and found.answer


@st.composite
def spelled(draw, alphabet):
    """An element, and one way to write it."""
    atoms = draw(st.lists(st.sampled_from(alphabet), min_size=1, max_size=6))
    separators = [" ", ", ", ",", "-", " | ", "  ", " -> "]
    if all(len(atom) == 1 for atom in alphabet):
        separators.append("")
    text = draw(st.sampled_from(separators)).join(atoms)
    if len({atom.casefold() for atom in alphabet}) == len(alphabet):
        text = draw(st.sampled_from([text, text.lower(), text.upper()]))
    assume(text.lower() not in COMMON_WORDS)
    return " ".join(atoms), text


@pytest.mark.parametrize("alphabet", ALPHABETS, ids=lambda alphabet: alphabet[1])
@given(st.data(), st.sampled_from(OPENINGS), st.sampled_from(WRAPPINGS))
def test_any_wrapping_of_an_answer_reads_as_that_answer(alphabet, data, opening, wrapping):
    (answer, text), (_, earlier) = data.draw(spelled(alphabet)), data.draw(spelled(alphabet))
    assume(not (text.isalpha() and text.islower() and "Step" in opening))  # a word, unless it is as long as the step
    assert read(opening.format(earlier) + wrapping.format(text), alphabet) == answer


@given(st.permutations("OPQN"), st.sampled_from(WRAPPINGS), st.sampled_from(WRAPPINGS), st.sampled_from([" ", ""]))
def test_only_the_later_of_two_answers_counts(atoms, first, second, join):
    text = f"{first.format('O P Q N')}\n\nWait, that was a mistake.\n\n{second.format(join.join(atoms))}"
    assert is_right(text, "O P Q N") == (atoms == list("OPQN"))


@given(st.sampled_from(WRAPPINGS), st.sampled_from([" or ", ", ", " / ", ", or maybe ", " and "]), st.booleans())
def test_a_list_of_guesses_is_no_answer(wrapping, between, right_first):
    guesses = ["OPQN", "A B C D"] if right_first else ["A B C D", "OPQN"]
    assert read(wrapping.format(between.join(guesses))) is None


@pytest.mark.parametrize(
    "text",
    [
        "N O P Q [F2] <answer> O P Q N",
        "The result is o, p, q, n.",
        "The answer is O, P, Q, and N.",
        "The answer is O P Q N I think",
        "Answer: **O** **P** **Q** **N**",
        "\\[ \\boxed{O\\,P\\,Q\\,N} \\]",
        "\\boxed{\\text{O} \\quad \\text{P} \\quad \\text{Q} \\quad \\text{N}}",
        "answer = ['O', 'P', 'Q', 'N']",
        "<answer>\nO\nP\nQ\nN\n</answer>",
        "<answer>The element becomes O P Q N</answer>",
        "<answer>OPQN</answer> I applied **F1** to `A B C D`.",
        "<answer>OPQN</answer><|im_end|>",
        "<answer>OPQN</answer>\nAs asked, it is between <answer> and </answer>.",
        "The answer is OPQN. The answer is correct.",
        "The answer is **OPQN**, not **ABCD**.",
        "The answer is O P Q N, or OPQN without spaces.",
        "Answer: OPQN\nExplanation: step 1 gives N O P Q, which is then shifted.",
        "Answer: OPQN\n\nthanks",
        "The result is O P Q N after applying F1 to A B C D.",
        "The result is OPQN. I started from ABCD.",
        "After step 1 the answer is NOPQ. Step 2 gives OPQN.",
        "ABCD -> NOPQ -> OPQN",
        "1. NOPQ\n2. OPQN\nDONE",
        "OPQN is the final answer, I believe.",
        "Answer: ABCD. Wait, actually it is **OPQN**.",
        "THE ANSWER IS OPQN",
        "It's O P Q N.",
        "<answer>OPQN</answer> <answer>O P Q N</answer>",
        "Result: NOPQ\nResult: OPQN",
        "Here it is:\n```text\nO P Q N\n```",
        "ABCD\nNOPQ\nOPQN\nAnswer: OPQN",
        "The answer is OPQN. One may think of ABCD, but that is wrong.",
        "After both steps we have O P Q N, so that is it.",
    ],
)
def test_answers_as_models_write_them(text):
    assert read(text) == "O P Q N"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I cannot help with that.",
        "The answer is unknown.",
        "The answer is not O P Q N.",
        "Answer: OPQN. No, the answer is not that.",
        "N O P Q [F2] <think> O P Q N",
        "<answer> O P Q N [F2] <think> A B",
        "<think>The answer is OPQN.",
        "<think>The answer is \\boxed{OPQN}.</think>",
        "Step 1 gives OPQN.\n<answer>I don't know</answer>",
        "\\boxed{ABCD} or \\boxed{OPQN}",
        "\\boxed{ABCD}, \\boxed{OPQN}",
        "<answer>ABCD</answer> or <answer>OPQN</answer>",
        "<answer>ABCD\nOPQN</answer>",
        "<answer>ABCD</answer><answer>OPQN</answer>",
        "<answer>A B C D</answer>\n<answer>O P Q N</answer>\n<answer>O P Q N</answer>",
        "<answer> A B C D <answer> O P Q N",
        "$\\boxed{ABCD}$ $\\boxed{OPQN}$",
        "Answer: ABCD\nAnswer: OPQN",
        "A B C D\nO P Q N",
        "**ABCD**\n\n**NOPQ**\n\n**OPQN**",
        "Is the answer OPQN?",
        "<answer> OPQN#B",
        "<answer> O%PQN",
        "The result is OPQN. Hmm, wait, that is wrong. I don't know.",
        "It is either ABCD or OPQN.",
        "Maybe ABCD, maybe NOPQ, maybe OPQN.",
        "It could be ABCD. It could be OPQN.",
        "`ABCD` `OPQN`",
        "It cannot be OPQN.",
        "- ABCD\n- OPQN",
        "A) ABCD\nB) OPQN",
        "Possible answers:\n1. ABCD\n2. NOPQ\n3. OPQN",
        "Answer: OPQN A",
        "Is it **OPQN**?",
        "That gives OPQN. " + "But there is far more to do. " * 50,
    ],
)
def test_outputs_without_an_answer(text):
    assert read(text) is None


@pytest.mark.parametrize(
    ("text", "alphabet", "expected"),
    [
        ("Answer: A B X C", "ABC", "A B X C"),
        ("Answer: red green purple.", ("red", "green"), "red green purple"),
        ("<answer> gives1.z", ("gives", "1.", "z"), "gives 1. z"),
        ("The answer is red since because red, since it moved.", ("red", "since", "because"), "red since because red"),
        ("The answer is red red since nothing moves.", ("red", "since"), "red red"),
        ("Here it is:\n+ - +", "+-", "+ - +"),
        ("Here it is:\n* + -", "+-", "+ -"),
        ("Answer: 1 11", ("1", "11"), "1 11"),
        ("Answer: 111", ("1", "11"), None),
        ("Answer: 0110", ("01", "10"), "01 10"),
        ("Answer: ab", "aAbB", "a b"),
        ("Answer: 3\n\n1. First we add.", "0123", "3"),
        ("Answer: 3 (1 + 2)", "0123", "3"),
    ],
)
def test_the_alphabet_decides_what_is_an_atom(text, alphabet, expected):
    assert read(text, alphabet) == expected


def test_a_cut_off_output_counts_only_with_a_marked_answer():
    assert read("The result is OPQN. Next we", cut_off=True) is None
    assert read("<answer>OPQN</answer> Let me expl", cut_off=True) == "O P Q N"


def test_a_notation_adds_its_own_marks():
    form = AnswerForm(LETTERS, "+", "{reasoning} so: {answer}")
    assert extract("N+O then so: o+p", form, atoms_kind(form)) == ("o+p", "O P", ReadBy.DECLARED)


def test_an_element_longer_than_the_closing_lines_is_read_whole():
    element = " ".join(LETTERS * 150)
    assert read(f"Here goes.\n{element}") == element
