"""The report in real Chromium, offline, on file:// pages."""

import re
import shutil

import pytest

import rulec
from benchmarks.tables import tree_text
from tests.pictures.html.test_report import MARKED_UP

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
