"""The report in real Chromium, offline, on file:// pages."""

import re
import shutil
from math import hypot
from textwrap import indent

import numpy as np
import pytest

import rulec
from benchmarks.tables import chain_text, tree_text
from tests.pictures.html.test_report import MARKED_UP
from tests.pictures.test_steps import LOAN

pytestmark = pytest.mark.engines
SPEC = """if x <= 4 -> 10
else:
    if y <= 10 -> 9
    elif z = a -> -3
    else -> 100
"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium")
    assert path, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. Any error, dialog or request fails the test."""
    page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
    file, trouble = tmp_path / "report.html", []
    for event in "pageerror", "console", "dialog":
        page.on(event, lambda happening: trouble.append(happening))
    page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request))

    def show(text, **options):
        file.write_text(rulec.report(rulec.parse(text), **options), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert not trouble


def lines(page, kind):
    return [int(each.get_attribute("data-line")) for each in page.locator(f".line.{kind}").all()]


def leaves(page):
    return page.locator("#rules tbody tr:visible td:first-child").all_inner_texts()


@pytest.mark.parametrize("place", ["#tree a", "#regions a", "#rules tr", "#source .line"])
def test_clicking_a_leaf_anywhere_highlights_it_everywhere(show, place):
    page = show(SPEC, x="x", y="y")
    page.locator(f'{place}[data-nodes="2-3"]').click()
    assert (lines(page, "chosen"), lines(page, "above")) == ([3], [2])
    assert page.locator("tr.chosen td").first.inner_text() == "R2"
    for picture in "#tree", "#regions":
        ring, shape = (
            page.locator(f"{picture} {each}").bounding_box() for each in (".ring", "a.chosen")
        )
        assert ring == pytest.approx(shape, abs=8)
    assert "x > 4 and y <= 10" in page.inner_text("#choice")
    page.keyboard.press("Escape")
    assert not page.locator(".chosen, .ring").count() and page.is_hidden("#choice")


def test_a_leaf_outside_the_slice_is_outlined_where_it_would_be(show):
    page = show(SPEC, x="x", y="y", at={"z": "a"})
    page.click('#rules tr[data-nodes="4-5"]')
    ring, sibling = (
        page.locator(f"#regions {each}").bounding_box()
        for each in (".shadow", 'a[data-nodes="3-4"]')
    )
    assert ring == pytest.approx(sibling, abs=8)


def test_the_table_sorts_numbers_as_numbers_and_filters(show):
    page = show(SPEC)
    for order in ["R3", "R2", "R1", "R4"], ["R4", "R1", "R2", "R3"]:
        page.click("#rules th >> text=outcome")
        assert leaves(page) == order
    page.fill("input", "z = a")
    assert leaves(page) == ["R3"]


def test_a_deeply_indented_line_is_brought_into_view(show):
    steps = [f"{'    ' * at}if x{at} > 0 -> {at}\n{'    ' * at}else:\n" for at in range(30)]
    page = show("".join(steps) + "    " * 30 + "-> 0\n")
    page.click("#rules tbody tr:nth-child(30)")
    words = [each.bounding_box() for each in page.locator(".line.chosen span").all()]
    width = page.locator("#source").bounding_box()["width"]
    assert words and all(0 < word["x"] < width - word["width"] for word in words)


def test_it_prints_whole_and_within_the_page(show):
    page = show(tree_text(60))
    page.fill("input", "R59")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) > 2
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 670, "height": 900})
    assert len(leaves(page)) == 60 and page.is_hidden("nav")
    assert page.evaluate("document.documentElement.scrollWidth") <= 670


def test_2000_leaves_can_be_sorted_and_chosen(show):
    page = show(tree_text(2_000, 2))
    for _ in range(2):
        page.click("#rules th >> text=leaf")
    first = page.locator("#rules tbody tr").first
    first.click()
    assert first.locator("td").first.inner_text() == "R2000"
    assert page.locator("#tree .ring").count() == page.locator("#regions .ring").count() == 1
    assert 0 < page.locator(".line.chosen").bounding_box()["y"] < 900


def test_users_text_does_nothing(show):
    page = show(MARKED_UP)
    page.locator("#rules tbody tr").first.click()
    assert "<img src=x" in page.inner_text("#choice") and not page.locator("img").count()


def in_view(page, locator):
    """Whether it is wholly in the window, and clear of the bar."""
    box, bar = locator.bounding_box(), page.locator("#choice").bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= bar["y"] + 1


def printed(page):
    """The text of each sheet, the smallest type, and whether any letter is off the paper."""
    import pypdfium2

    texts, sizes, is_cut = [], [], False
    for sheet in pypdfium2.PdfDocument(page.pdf(format="A4", prefer_css_page_size=True)):
        letters = sheet.get_textpage()
        texts.append(" ".join(letters.get_text_range().split()))
        for piece in sheet.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT], max_depth=1):
            sizes.append(piece.get_font_size() * hypot(*piece.get_matrix().get()[:2]))
            is_cut |= piece.get_bounds()[2] > sheet.get_width() - 40
    return texts, min(sizes), is_cut


def test_the_leaf_with_the_worst_bad_rate_sorts_to_the_top(show):
    data = {"x": [0] * 4 + [2] * 4 + [9] * 2, "t": ["bad", *["good"] * 4, *["bad"] * 4, "good"]}
    page = show("if x < 1 -> accept\nelif x < 5 -> refer\nelse -> decline", data=data, target="t")
    for heading, order in ("good rate", ["R1", "R3", "R2"]), ("bad rate", ["R2", "R3", "R1"]):
        for _ in range(2):
            page.click(f"#rules th >> text={heading}")
        assert leaves(page) == order
    assert "75.0%" in page.locator("#rules tbody tr").first.inner_text()


def test_a_row_marks_its_path_and_brings_the_tree_into_view(show):
    page = show(SPEC)
    page.set_viewport_size({"width": 1400, "height": 500})
    page.click('#rules tr[data-nodes="3-4"]')
    taken = {each.get_attribute("data-path") for each in page.locator("#tree .taken").all()}
    assert taken == {"1-5", "3-5", "3-4"}
    width = "edge => getComputedStyle(edge).strokeWidth"
    assert page.locator(".taken path").first.evaluate(width) == "2.6px"
    assert in_view(page, page.locator("#tree .ring"))
    page.click("#choice >> text=table")
    assert in_view(page, page.locator("tr.chosen"))


def test_what_changed_is_at_the_top(show):
    page = show(SPEC.replace("else ->", "elif z = b ->"), against=rulec.parse(SPEC))
    assert page.locator("section h2").all_inner_texts()[:2] == ["Changes", "Findings"]
    assert page.locator("#changes tbody tr").first.bounding_box()["y"] < 400


def test_a_fold_that_hides_a_gap_says_so(show):
    text = "if y > 0 -> 0\nelse:\n" + indent(chain_text(200).rsplit("else", 1)[0], "    ")
    deep = "".join(f"{'    ' * at}if a{at} > 0 -> 1\n{'    ' * at}else:\n" for at in range(7))
    page = show(deep + indent(text, "    " * 7))
    assert page.locator("#tree svg text", has_text="holds a gap").count() == 1
    page.click("text=The tree unfolded")
    assert page.is_visible(".outline >> text=gap: no answer")


def test_an_else_says_what_it_is_the_rest_of(show):
    page = show("if x > 4:\n    if y < 1 -> 1\n    elif z = a -> 2\n    else -> 3\nelse -> 4")
    assert page.locator("#rules td .note").all_inner_texts() == [
        "else: the rest of x > 4, after y < 1, z = a",
        "else: the rest of all inputs, after x > 4",
    ]


def test_a_large_spec_prints_legibly_with_its_headings_and_every_column(show):
    random = np.random.default_rng(0)
    data = {f"x{at}": random.random(3_000) for at in range(3)}
    data["t"] = [f"kind{each:02}" for each in random.integers(0, 12, 3_000)]
    sheets, smallest, is_cut = printed(show(tree_text(150, 3), data=data, target="t"))
    assert smallest >= 5.5 and not is_cut
    tree = [text for text in sheets if re.search(r"→ \S+ R\d+ ·", text)]
    assert len(tree) > 1 and all(f" R{at} ·" in " ".join(tree) for at in range(1, 151))
    table = [text for text in sheets if re.search(r"\d\.\d% \d+\.\d%", text)]
    assert len(table) > 1 and all("where" in text and "kind11" in text for text in table)


def test_the_focus_stays_clear_of_the_bar_in_a_narrow_window(show):
    page = show(tree_text(30))
    page.set_viewport_size({"width": 380, "height": 600})
    page.locator("#rules tbody tr").first.focus()
    page.keyboard.press("Enter")
    for _ in range(14):
        page.keyboard.press("Tab")
        assert in_view(page, page.locator("tr:focus"))


@pytest.mark.parametrize(("name", "label"), [("גיל", "אדום"), ("العمر", "أحمر")])
def test_right_to_left_words_leave_a_condition_in_order(show, name, label):
    page = show(f"if {name} < 18 and {name}2 = {label} -> {label}\nelse -> b")
    lefts = """(element, pieces) => pieces.map((piece) => {
        const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
        while (!texts.nextNode().data.includes(piece));
        const range = new Range(), at = texts.currentNode.data.indexOf(piece);
        range.setStart(texts.currentNode, at);
        range.setEnd(texts.currentNode, at + 1);
        return range.getBoundingClientRect().left;
    })"""
    page.click("#rules tbody tr")
    for place in "#line-1", "#rules tbody code", "#choice code", "#tree svg text:has-text('18')":
        found = page.locator(place).first.evaluate(lefts, [name, "<", "18"])
        assert found == sorted(found), place


def test_a_witness_flows_through_the_steps_and_their_tables(show):
    page = show(LOAN)
    assert {"ltv", "score", "decision"} <= {*page.locator("#steps svg text").all_text_contents()}
    said = page.locator(".finding svg text").all_text_contents()
    assert said[said.index("decision") + 1] == "accept" and said[said.index("age") + 1] == "18"
    page.click(".finding summary")
    page.click("text=Mark them in the tables")
    marked = page.locator("tr.chosen b").all_inner_texts()
    assert marked == ["500", "40", "accept"] and in_view(page, page.locator("tr.chosen").first)
    page.locator('#steps a[href="#step-2"]').click()
    assert page.locator("h3:target").inner_text().startswith("decision")
    sheets, smallest, is_cut = printed(page)
    assert smallest >= 5.4 and not is_cut and "The branch that the witness" in " ".join(sheets)
