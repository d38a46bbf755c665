"""Numbers, words and text: each row is read by itself, and compared by the kind of its own truth."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alchemy_core import Problem, Reward, is_right, load, score, task

pytestmark = pytest.mark.usefixtures("one_process")


def verdict(output, label, prompt="", **options):
    answers = score([output], [label], [prompt], **options)["answers"]
    return next(name for name, count in answers.items() if count)


def test_worked_labels_are_right_against_themselves():
    labels = ["9 * 2 = 18\n#### 18", "So the result is 4 in all.\n#### 4", "2 - 5 = -3\n#### -3"]
    assert score(labels, labels)["accuracy"] == 1
    assert score(["\\boxed{18}", "The answer is 4.", "Answer: 3"], labels)["answers"]["right"] == 2


def test_a_negative_label_does_not_change_how_another_row_is_read():
    assert score(["The answer is -8.", "The answer is 13."], ["-7", "12"])["answers"]["wrong"] == 2


@pytest.mark.parametrize(
    ("label", "output", "expected"),
    [
        ("62", "62 62", "wrong"),
        ("62", "6 2", "wrong"),
        ("12", "1-2", "wrong"),
        ("29", "\\boxed{29.00}", "right"),
        ("2,125", "\\boxed{2125}", "right"),
        ("2125", "So it is $\\boxed{\\$2{,}125}$.", "right"),
        ("2125", "\\boxed{2\\,125 \\text{ square feet}}", "right"),
        ("0.5", "The answer is \\frac{1}{2}.", "right"),
        ("0.5", "Answer: .50", "right"),
        ("-3", "The answer is \u22123.", "right"),
        ("3", "<answer> -3", "wrong"),
        ("9", "The answer is 9 mod 11", "right"),
        ("9", "\\boxed{9 \\pmod{11}}", "right"),
        ("18", "Therefore, the answer (arabic numerals) is 18 dollars.", "right"),
        ("2", "The answer is 2 million.", "unreadable"),
        ("5", "Answer: 5x", "unreadable"),
        ("3", "The answer is 3 or 4.", "unreadable"),
        ("3", "I do not know.", "unreadable"),
        ("0110", "Answer: 110", "wrong"),
        ("110", "Answer: 0110", "wrong"),
        ("1/2", "\\boxed{\\dfrac{1}{2}}", "right"),
        ("1/2", "<answer>2/4</answer>", "wrong"),
        ("1 2\n3 4", "1 2\n3 4", "right"),
        ("1 2\n3 4", "Rotated:\n```\n1  2 \r\n3 4\n```\nI hope that helps!", "right"),
        ("1 2\n3 4", "The answer is:\n\n1 2\n3 4\n\nIt was 4 3\n2 1 before.", "right"),
        ("1 2 3\n4 5 6", "<answer>1 2\n3 4\n5 6</answer>", "wrong"),
        ("(a + b) * 2", "<answer>(a+b)*2</answer>", "right"),
        ("(a + b) * 2", "<answer>a+b*2</answer>", "wrong"),
        ("12 3", "Answer: 1 23", "wrong"),
        ("(B)", "So the answer is (B).", "right"),
        ("(B)", "**Answer: B**", "right"),
        ("(B)", "The correct answer is **(B) heptagon**.", "right"),
        ("(B)", "The answer is (B) 12/25/1937.", "right"),
        ("(B)", "The answer is option (B).", "right"),
        ("(B)", "Answer: B) heptagon", "right"),
        ("(B)", "(B) heptagon", "right"),
        ("(B)", "Answer: (B) or C", "unreadable"),
        ("(B)", "Answer: (B) is wrong", "unreadable"),
        ("(B)", "\\boxed{\\text{(C)}}", "wrong"),
        ("(B)", "The answer is (B) or (C).", "unreadable"),
        ("(B)", "(A) a circle\n(B) a heptagon", "unreadable"),
        ("(A)", "Answer: A circle cannot be.", "unreadable"),
        ("B", "The answer is (B) heptagon", "right"),
        ("B", "The correct answer is **B) heptagon**.", "right"),
        ("B", "The answer is option B.", "right"),
        ("B", "(B) heptagon", "right"),
        ("B", "The answer is (C) heptagon", "wrong"),
        ("B", "The answer is (B) C", "wrong"),
        ("B", "The answer is bc", "wrong"),
        ("B", "The answer is (B) or (C).", "unreadable"),
        ("B", "Answer: (B) is wrong", "unreadable"),
        ("B", "(A) circle\n(B) heptagon", "unreadable"),
        ("A", "Answer: A circle cannot be.", "unreadable"),
        ("apple because since zoo", "The answer is apple because since zoo.", "right"),
        ("apple since zoo", "Sorted, we get apple since zoo.", "right"),
        ("apple since zoo", "The answer is apple since zoo because I sorted them.", "right"),
        ("apple since zoo", "The answer is apple since zoo, since that is their order.", "right"),
        ("apple since zoo", "The answer is apple since yak.", "wrong"),
        ("apple zoo", "The answer is apple zoo since that is their order.", "right"),
        ("No (wet), because it rains", "The answer is No (wet), because it rains.", "right"),
        ("No", "Answer: No, Jerry lies.", "right"),
        ("Yes", "Answer: Yes\n\nI hope this answer is enough!", "right"),
        ("True", "Answer: True\n\nThe answer is based on operator precedence.", "right"),
        ("No", "Answer: No\n\nThe answer is clear.", "right"),
        ("7", "\\boxed{2\\frac{1}{3}}", "wrong"),
        ("1.5", "\\boxed{1\\frac{1}{2}}", "right"),
        ("\\frac{11}{2}", "\\boxed{1\\frac{1}{2}}", "wrong"),
        ("2", "\\boxed{2 xy}", "unreadable"),
        ("18", "The answer is 18 trillion.", "unreadable"),
        ("18", "The answer is 18 thirds.", "unreadable"),
        ("18", "The answer is 18 point five.", "unreadable"),
        ("18", "The answer is 18 points!", "right"),
        ("18", "The answer is 18!", "right"),
        ("4", "\\boxed{4!}", "unreadable"),
        ("24", "\\boxed{2(4)}", "unreadable"),
        ("18", "$x=\\boxed{17}$ or $x=\\boxed{18}$", "unreadable"),
        ("18", "I don't think the answer is 18.", "unreadable"),
        ("17", "The answer is 17. I don't think the answer is 18.", "right"),
        ("18", "\\boxed{18}\n\nWait, let me double-check: 16 - 3 - 4 = 9. Yes, it holds.", "right"),
        ("19", "\\boxed{18}\n\nWait, let me check: 16 + 3 = 19. So the answer is 19.", "right"),
        ("0", "Ok. <think>Perhaps <answer>0</answer>, but", "unreadable"),
        ("x-3", "\\boxed{x - 3}", "right"),
        ("6-5i", "\\boxed{6 - 5i}", "right"),
        ("a-b", "\\boxed{ab}", "wrong"),
        ("x^2+1", "\\boxed{x^{2}+1}", "right"),
        ("90^\\circ", "\\boxed{90^{\\circ}}", "right"),
        ("(1, 2)", "\\boxed{\\left(1,2\\right)}", "right"),
        ("12/25/1937", "The answer is 12/25/1937 (Christmas).", "right"),
        ("Mercury (planet)", "The answer is Mercury (planet).", "right"),
        ("apple banana", "The answer is apple banana (sorted alphabetically).", "right"),
        ("aBcD", "<answer>abcd</answer>", "wrong"),
        ("Paris", "The answer is **paris**, the capital of France.", "right"),
        ("Paris", "First we get Paris.\nSo we get Rome.", "wrong"),
        ("valid", "So the answer is valid.", "right"),
        ("yes", "The answer is yes. The answer is correct.", "right"),
        ("yes", "The answer is yes or no.", "unreadable"),
        ("and in or zoo", "The answer is and in or zoo.", "right"),
        ("O P Q N", "Answer: O P Q N\nI think the answer is fine.", "right"),
        ("O P Q N", "Answer: O P Q N\nI think the answer is plausible.", "right"),
    ],
)
def test_a_label_shows_its_own_kind(label, output, expected):
    assert verdict(output, label) == expected


def test_a_letter_is_an_option_only_where_the_alphabet_is_unknown():
    output = "The answer is (B) heptagon"
    assert is_right(output, "B")
    assert not is_right(output, "B", [{"alphabet": "ABC"}])
    assert verdict(output, "B", spec={"elements": {"alphabet": "A-Z", "length": 1}, "chain": "F1"}) != "right"


@given(st.text(min_size=1).filter(lambda text: text.strip() and "<answer>" not in text))
def test_any_label_is_right_against_itself(label):
    assert is_right(label, label)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("a = 3 <think> d = 10", "unreadable"),
        ("a = 3 <answer> d = 10", "unreadable"),
        ("a = 3 <think> c = 10 <answer> 1 0", "wrong"),
        ("We have a = 3, so c = 10", "right"),
        ("\\boxed{10 \\pmod{11}}", "right"),
    ],
)
def test_no_guess_is_made_in_an_output_with_the_notations_markers(output, expected):
    prompt = "a = 3 ; d = a + 7 ; c = a + 7 ; c ? [variables] <think>"
    assert verdict(output, "", prompt, spec={"task": "variables", "size": 1}) == expected


@pytest.mark.parametrize("output", ["\\boxed{o \\to m \\to n \\to d}", "The path is o -> m -> n -> d.", "Answer: OMND"])
def test_a_path_as_models_write_it(output):
    prompt = "g e , o l , o m , m n , l g , n d ; o d ? [paths] <think>"
    assert verdict(output, "", prompt, spec={"task": "paths", "size": 1}) == "right"


@task
def any_multiple(rng):
    """Name a multiple of the number, below 1000."""
    number = rng.randint(2, 9)
    return Problem(str(number), answer=str(number * rng.randint(1, 99)), accepts=lambda text: int(text) % number == 0)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("<answer>2520</answer>", "right"),
        ("The answer is 2,520.", "right"),
        ("\\boxed{2520}", "right"),
        ("\\boxed{2521}", "wrong"),
        ("<answer>many</answer>", "unreadable"),
        ("I do not know.", "unreadable"),
        ("<think>Perhaps <answer>2520</answer>, but let me check", "unreadable"),
    ],
)
def test_accepts_replaces_the_comparison_and_never_the_reading(output, expected):
    spec = {"task": "any_multiple", "size": 50}
    record = load(spec, plugins=[any_multiple])[0]
    assert verdict(output, record["output"], record["input"], spec=spec, plugins=[any_multiple]) == expected


def test_a_record_may_show_any_answer_that_its_task_accepts():
    spec = {"task": "any_multiple", "size": 50}
    records = load(spec, plugins=[any_multiple])[:]
    assert len({record["input"] for record in records}) < len({record["output"] for record in records})
    prompts, outputs = ([record[name] for record in records] for name in ("input", "output"))
    assert Reward(spec, plugins=[any_multiple])(prompts, outputs, output=outputs) == [1] * 50


def test_a_lenient_judge_is_not_given_alternatives():
    pytest.importorskip("reasoning_gym")
    spec = {"task": {"name": "reasoning_gym", "dataset": "fraction_simplification"}, "size": 1}
    (record,) = load(spec)
    outputs = [f"The answer is {record['answer']}{rest}" for rest in (".", " or 1/2.")]
    found = [verdict(output, record["output"], record["input"], spec=spec) for output in outputs]
    assert found == ["right", "unreadable"]


def test_the_replies_of_reasoning_gym_are_read_like_any_others():
    pytest.importorskip("reasoning_gym")
    for dataset in ("chain_sum", "prime_factorization"):
        spec = {"task": {"name": "reasoning_gym", "dataset": dataset}, "size": 1}
        (record,) = load(spec)
        answer = record["answer"]
        outputs = [f"\\boxed{{{answer}}}", f"The answer is {answer}.", "I do not know."]
        outputs.append(f"<think>Perhaps <answer>{answer}</answer>, but let me check")
        found = [verdict(output, record["output"], record["input"], spec=spec) for output in outputs]
        assert found == ["right", "right", "unreadable", "unreadable"]
