"""The report in headless Chromium, with clicks and keys."""

import csv
import re
import shutil
from pathlib import Path

import pytest

import alchemy_core
from helpers import read_rows, write_rows
from report_pages import outputs_in

pytestmark = pytest.mark.clients
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

SPEC = {"chains": {"depth": "2-3", "of": ["F1", "F2"]}, "size": 120}
HOSTILE = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'> & \"' \\ {{ 7 * 7 }} 🙂"


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "these tests need Chromium on the PATH"
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Open a file. No page may raise an error, break its policy, or ask for anything but itself."""
    contexts, faults = [], []

    def call(path, address="", **options):
        contexts.append(chromium.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        url = Path(path).resolve().as_uri()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(url + address)
        return page

    yield call
    for context in contexts:
        context.close()
    assert faults == []


def settle(page):
    """Wait until the outputs of the address are drawn, and return their number."""
    page.wait_for_selector("#cards[data-address]", state="attached")
    expect(page.locator("#cards")).to_have_attribute("data-address", page.evaluate("location.hash"))
    return int(re.sub(r"\D", "", page.locator("#count").inner_text()) or 0)


def choose(page, title, value):
    page.get_by_label(title, exact=True).select_option(value)
    return settle(page)


@pytest.fixture
def scored(alchemy):
    """Two models. One errs in the first step of every third record, and the other in every fourth answer."""
    records = list(alchemy_core.load(SPEC))
    for name, every in (("steps", 3), ("answers", 4)):
        rows = []
        for number, record in enumerate(records):
            words = record["output"].split()
            for place in ([1, -1] if name == "steps" else [-1]) * (number % every == 0):
                words[place] = "A" if words[place] != "A" else "B"
            rows.append({"prompt": record["input"], "predict": " ".join(words), "label": record["output"]})
        write_rows(f"{name}.jsonl", rows)
    alchemy("score steps.jsonl answers.jsonl --report r.html")
    return records


def test_a_click_on_a_point_opens_its_outputs_and_back_returns(visit, scored):
    page = visit("r.html")
    point = page.locator('svg a[href="#outputs?model=steps.jsonl&depth=3"]').first
    point.click()
    deep = [number for number, record in enumerate(scored) if record["transformation"].count("[") == 3]
    assert settle(page) == len(deep)
    assert choose(page, "Verdict", "wrong") == sum(number % 3 == 0 for number in deep)
    expect(page.locator("#results-view")).to_be_hidden()

    page.go_back()
    page.go_back()
    expect(point).to_be_visible()
    expect(page.locator("#outputs-view")).to_be_hidden()


def test_filters_combine_and_a_shared_link_gives_the_same_outputs(visit, scored):
    page = visit("r.html")
    page.get_by_role("link", name="Outputs", exact=True).click()
    assert settle(page) == 240
    assert choose(page, "Kind of error", "only_reasoning_right") == 30
    assert choose(page, "Kind of error", "") == 240
    assert choose(page, "First wrong step", "1") == 40
    expect(page.get_by_label("Model", exact=True).locator("option")).to_have_text(["Any", "steps.jsonl (40)"])

    page.get_by_role("link", name="Next").first.click()
    settle(page)
    expect(page.locator("article")).to_have_count(15)
    shared = visit("r.html", page.evaluate("location.hash"))
    assert settle(shared) == 40
    assert shared.locator("#cards").inner_text() == page.locator("#cards").inner_text()
    expect(shared.get_by_label("First wrong step")).to_have_value("1")

    shared.get_by_role("link", name="Clear the filters").click()
    assert settle(shared) == 240
    assert settle(visit("r.html", "#outputs?no_such_key=1")) == 0


def test_an_output_shows_its_steps_with_the_first_wrong_token(visit, scored):
    page = visit("r.html", "#outputs?model=steps.jsonl")
    settle(page)
    page.get_by_role("link", name="record 1", exact=True).click()
    assert settle(page) == 1

    record, written = scored[0], read_rows("steps.jsonl")[0]["predict"]
    expect(page.locator(".problem")).to_have_text(record["input"])
    assert " ".join(page.locator(".steps td:nth-child(2) .text").all_inner_texts()) == record["output"]
    assert " ".join(page.locator(".steps td:nth-child(3) .text").all_inner_texts()) == written
    expect(page.locator(".first-wrong mark")).to_have_text([record["output"].split()[1], written.split()[1]])
    expect(page.locator(".answer")).to_contain_text(f"{written[-7:]} in the form that was asked for")


def test_two_models_stand_side_by_side_on_one_problem(visit, scored):
    page = visit("r.html", "#outputs?verdict=wrong")
    settle(page)
    assert choose(page, "Beside", "answers.jsonl") == 40
    assert choose(page, "Its verdict", "right") == 30
    for pair in page.locator("article").all():
        left, right = pair.locator(".problem").all_inner_texts()
        assert (left, pair.locator(".verdict").all_inner_texts()) == (right, ["Wrong", "Right"])


def test_the_keyboard_alone_reaches_a_point_a_filter_and_the_search(visit, scored):
    page = visit("r.html")
    expect(page.locator("#parts")).to_be_visible()
    for _ in range(3):  # past the two parts of the report
        page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('svg') !== null")
    page.keyboard.press("Enter")
    at_point = settle(page)
    assert 0 < at_point < 120

    page.keyboard.press("/")
    page.keyboard.press("Tab")
    page.keyboard.press("Home")
    assert settle(page) == 2 * at_point
    expect(page.get_by_label("Model", exact=True)).to_be_focused()

    page.get_by_role("link", name="Clear the filters").press("Enter")
    settle(page)
    page.keyboard.press("/")
    page.keyboard.type(scored[7]["input"].lower().replace(" ", "  "))
    expect(page.locator("#count")).to_have_text("2 outputs")
    expect(page.locator("mark.found").first).to_have_text(scored[7]["input"])


def test_replies_and_names_stay_text(visit, alchemy):
    name = "<img src=x onerror=alert(1)>&#=?.jsonl"
    prompt, truth = f"{HOSTILE}\nWhat?", f"{HOSTILE} 1 <answer> 1"
    rows = [
        {"id": HOSTILE, "prompt": prompt, "predict": f"{HOSTILE} 2 <answer> 2", "label": truth},
        {"id": "b", "prompt": "Why?", "predict": "", "label": "1", "error": HOSTILE},
    ]
    write_rows(name, rows)
    write_rows("other.jsonl", rows)
    alchemy(["score", name, "other.jsonl", "--report", "r.html"], 1)

    page = visit("r.html")
    page.locator("svg a").first.click()
    assert settle(page) == 2
    expect(page.locator("article h3").first).to_contain_text(name)
    expect(page.locator(".steps td").last).to_have_text(rows[0]["predict"])
    expect(page.locator(".steps mark")).to_have_text(["1", "2"])
    expect(page.locator("article").last).to_contain_text(HOSTILE)

    page.get_by_role("searchbox").fill("\\ {{ 7 * 7")
    expect(page.locator("mark.found").first).to_have_text("\\ {{ 7 * 7")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


@pytest.mark.parametrize("address", ["", "#outputs?beside=answers.jsonl"])
def test_a_narrow_dark_window_has_light_text_and_does_not_scroll_sideways(visit, scored, address):
    page = visit("r.html", address, viewport={"width": 360, "height": 700}, color_scheme="dark")
    if address:
        settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    def lightness(selector, property):
        colour = page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{property}")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    assert lightness("body", "backgroundColor") < 50
    assert min(lightness("h1", "color"), lightness("svg text", "fill")) > 200


def test_a_long_reply_opens_at_its_end_and_scrolls_by_keyboard(visit, alchemy):
    reply = "Let me think about it.\n" * 2000 + "The answer is **N O**."
    write_rows("p.jsonl", [{"prompt": "Rules.\nA B [F1] <answer>", "predict": reply, "label": ""}])
    alchemy("score p.jsonl --report r.html")
    page = visit("r.html", "#outputs?")
    settle(page)
    box = page.locator(".steps .text[tabindex]")
    assert box.evaluate("node => node.scrollHeight - node.scrollTop - node.clientHeight") <= 1
    box.press("Home")
    expect(box).to_have_js_property("scrollTop", 0)


def test_an_experiments_bars_open_what_they_count_and_an_intervention_is_marked(visit, alchemy, write):
    pytest.importorskip("torch")
    spec = """
    seeds: [0, 1]
    task: {name: variables, steps: 2, distractors: 0, operations: [+], modulus: 5, names: 6}
    splits:
      train: {task: {part: [0.0, 0.8]}, size: 2000}
      test: {task: {part: [0.9, 1.0]}, size: 60}
    sweep: {template: [cot, no_cot]}
    model: {layers: 2}
    training: {steps: 300, lr: 6e-3}
    interventions: [slip]
    labels: {template=cot: With <steps>}
    """
    alchemy(f"experiment {write('s.yaml', spec)} --output out --workers 1")
    with Path("out/results.csv").open(encoding="utf-8") as file:
        with_steps = [row for row in csv.DictReader(file) if row["variant"] == "template=cot"]

    page = visit("out/report.html")
    page.locator("svg a", has_text="With <steps>").first.click(position={"x": 2, "y": 2})
    assert settle(page) == 120
    assert choose(page, "Verdict", "right") == round(sum(60 * float(row["accuracy"]) for row in with_steps))
    choose(page, "Beside", "template=no_cot")
    left, right = page.locator("article").first.locator(".problem").all_inner_texts()
    assert right == left.replace("<think>", "<answer>")

    page.get_by_role("link", name="Results").click()
    page.locator('svg a[href*="intervention=slip"][href*="outcome=follows_edit"]').first.press("Enter")
    followed = [one for one in outputs_in("out/report.html") if one.get("outcome") == "follows_edit"]
    assert settle(page) == len(followed) > 0
    for card in page.locator("article").all():
        before, after = (text.split() for text in card.locator(".steps").first.locator(".text").all_inner_texts())
        replaced, planted = next(pair for pair in zip(before, after, strict=False) if pair[0] != pair[1])
        expect(card.locator("mark.replaced, mark.planted-token")).to_have_text([replaced, planted])
