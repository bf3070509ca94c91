import re
from html.parser import HTMLParser

import numpy as np
import pytest

import rulec
from benchmarks.tables import chain_text

HOSTILE = '</script><img src=x onerror=\\"alert(1)\\"> & $x$'
MARKED_UP = f"""# <b>{HOSTILE}
input `<i>x`: real
input c: category
when `<i>x` < 1 and c = "{HOSTILE}" -> "{HOSTILE}" as `<u>'"`
when `<i>x` > 1 -> b
require c = "{HOSTILE}" -> outcome = b
"""


class Page(HTMLParser):
    """The tags of a page, and the text of each of its parts that has an id."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.parts, self._part = set(), [], {}, "head"
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag in ("section", "aside", "header", "script"):
            self._part = dict(attributes).get("id", tag)
        self.handle_data("|" if tag in ("td", "th") else "")

    def handle_data(self, data):
        self.parts[self._part] = self.parts.get(self._part, "") + data


def test_a_report_has_every_part(cli, examples, penguins, tmp_path, species):
    species.save("new.rules")
    rulec.prune(species, leaves=2).save("old.rules")
    data = "--data", penguins, "--target", "species"
    done = cli("report", "new.rules", *data, "--against", "old.rules", "-o", "page.html")
    assert done.returncode == 0, done.stderr
    parts = Page((tmp_path / "page.html").read_text()).parts
    assert {"changes", "tree", "regions", "fit", "rules", "source"} <= parts.keys()
    assert "passes" in parts["header"] and "old.rules" in parts["changes"]
    assert parts["source"].removeprefix("Source") == str(species).replace("\n", "")


def test_each_leaf_has_its_fit_even_where_some_rows_get_no_answer():
    spec = rulec.parse("when x < 1 -> 10\nwhen x > 1 -> 20")
    parts = Page(rulec.report(spec, {"x": [0, 0, 1, 2, 2], "t": [4, 6, 9, 20, 40]}, "t")).parts
    assert "|R1|1|x < 1|10|2 (50%)|5|0.50|R2|2|x > 1|20|2 (50%)|30|1.50" in parts["rules"]
    assert "No answer for 1 row" in parts["fit"] and "|RSS|452|" in parts["fit"]


def test_rows_whose_target_is_still_blank_are_counted():
    spec = rulec.learn({"x": [1, 2, 3, 4], "t": [1, 1, 5, 5]}, "t", min_leaf=1, prune="none")
    data = {"x": [1, 2, 4], "t": [None] * 3}
    assert "2 (67%)" in Page(rulec.report(spec, data)).parts["rules"]
    with pytest.raises(rulec.DataError):
        rulec.report(spec, data, "t")


def test_findings_and_claims_get_their_verdicts():
    spec = rulec.parse(
        "assume x > 0\nif x < 1 -> 1\nelif x < 0.5 -> 2\nelif x > 1 -> 3\n"
        "example x = 2 -> 3\nrequire x > 1 -> outcome = 1\n"
    )
    parts = Page(rulec.report(spec)).parts
    assert "fails 3 errors" in parts["header"]
    assert "error: gap 1 no branch takes x = 1" in parts["findings"]
    assert re.findall(r"\|(\w+)\|(\d)\|", parts["claims"]) == [
        ("assumed", "1"),
        ("proved", "5"),
        ("false", "6"),
    ]
    assert "|R2|3|never reached|2" in parts["rules"]


def test_an_undecided_check_is_never_shown_as_a_pass():
    parts = Page(
        rulec.report(rulec.parse(chain_text(50) + "example x = 0 -> 0"), max_steps=5)
    ).parts
    assert "undecided" in parts["header"] and "passes" not in parts["header"]
    assert "not proved" in parts["claims"]


@pytest.mark.parametrize("text", ["-> 1", "assume x < 0 and x > 1\nif x < 1 -> 1\nelse -> 2"])
def test_a_spec_with_nothing_to_draw_still_gets_a_page(text):
    assert "R1" in Page(rulec.report(rulec.parse(text))).parts["rules"]


def test_users_text_stays_text_and_nothing_is_fetched():
    spec, other = rulec.parse(MARKED_UP), rulec.parse(MARKED_UP.replace("> 1", "> 2"))
    shown = spec, rulec.check(spec), rulec.diff(spec, rulec.parse(MARKED_UP.replace("< 1", "< 0")))
    data = {"<i>x": [0, 5], "c": [HOSTILE.replace("\\", ""), "q"], "t": ["<img>", "b"]}
    for text in (
        rulec.report(spec, data, "t", against=other),
        *(each._repr_html_() for each in shown),
    ):
        page = Page(text)
        assert not page.tags & {"img", "u", "link", "iframe"}
        assert "<img src=x" in "".join(page.parts.values())
        assert not any(name.startswith("on") or name == "src" for name, _ in page.attributes)
        assert all(
            value.startswith(("#", "data:")) for name, value in page.attributes if "href" in name
        )
        assert "://" not in text


def test_no_row_can_be_read_from_a_report_unless_asked():
    """Moving rows within their bins changes nothing, even the least and the greatest."""
    spec = rulec.parse("when x <= 50 and y <= 50 -> 1\nwhen x > 50 -> 2")
    x, y = np.random.default_rng(0).uniform(0, 100, (2, 200))
    x[:3], y[:3] = [0, 100, 12.3456], [0, 100, 98.7654]
    moved = x.copy()
    moved[:3] += [0.01, -0.01, 0.01]

    def page(x, **options):
        data = {"x": x, "y": y, "name": ["Confidential"] * 200}
        return rulec.report(spec, data, against=rulec.parse("when x > -5 -> 2"), **options)

    assert page(x) == page(moved) and "Confidential" not in page(x)
    assert page(x, show_rows=True) != page(moved, show_rows=True)


def test_the_target_of_a_row_that_is_alone_is_withheld():
    new, old = (rulec.parse(f"if x < {cut} -> 10\nelse -> 20") for cut in (1, 0))
    data = {"x": [0.5, 2, 3, 4], "t": [7.25, 20, 30, 40]}
    hidden, shown = (
        Page(rulec.report(new, data, "t", against=old, show_rows=show_rows)).parts
        for show_rows in (False, True)
    )
    for part in "tree", "rules", "changes":
        assert "7.25" in shown[part] and "7.25" not in hidden[part]
    assert "|1 (25%)|||R2" in hidden["rules"] and "mean 30" in hidden["tree"]


def test_a_namesake_of_the_output_that_cannot_be_its_target_is_passed_over(caplog):
    spec = rulec.parse("output grade: real\nif x < 1 -> 10\nelse -> 20")
    assert "Fit" in rulec.report(spec, {"x": [0, 2], "grade": ["A", "B"]})
    assert "grade is not taken for the target" in caplog.text


def test_a_report_names_no_folder_and_never_overwrites_its_input(cli, examples, tmp_path):
    assert str(examples) not in cli("report", examples / "flawed.rules").stdout
    (tmp_path / "a.rules").write_text("-> 1\n")
    done = cli("report", "a.rules", "-o", "./a.rules")
    assert done.returncode == 2 and (tmp_path / "a.rules").read_text() == "-> 1\n"


def test_notebooks_show_the_start_of_a_long_spec_and_own_up():
    text = "".join(Page(rulec.parse(chain_text(1_000))._repr_html_()).parts.values())
    assert "elif x <= 299" in text and "elif x <= 300" not in text
    assert "first 300 of 1,001 lines" in text


def test_probabilities_are_compared_with_the_event_that_refit_recorded(caplog):
    data = {"x": [1, 2, 3, 4, 8, 9], "status": ["bad", "good", "good", "good", "bad", "bad"]}
    spec = rulec.refit(rulec.parse("if x < 5 -> 0.1\nelse -> 0.9"), data, "status", event="bad")
    assert "compared with status" in rulec.report(spec, data)
    assert "not taken for the target" not in caplog.text


def test_a_report_is_never_written_under_the_name_of_another_format(cli, examples, tmp_path):
    done = cli("report", examples / "flawed.rules", "-o", "x.pdf")
    assert done.returncode == 2 and "x.html" in done.stderr and not list(tmp_path.iterdir())


def test_no_rate_around_a_lone_row_gives_its_target_away():
    spec, data = (
        rulec.parse("if x < 1 -> 10\nelse -> 20"),
        {"x": [0, 2, 3, 4], "t": [6, 20, 30, 40]},
    )
    assert "mean 24" not in Page(rulec.report(spec, data, "t")).parts["tree"]
    assert "mean 24" in Page(rulec.report(spec, data, "t", show_rows=True)).parts["tree"]


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("ok", "bad")])
def test_a_tree_learned_for_an_event_has_its_fit_and_its_rates(classes):
    no, yes = classes
    data = {"x": [0] * 20 + [1] * 20, "t": [yes] * 15 + [no] * 24 + [yes]}
    spec = rulec.learn(data, "t", event=yes, prune="none")
    parts = Page(rulec.report(spec, data)).parts
    assert "|error rate|0.15|" in parts["fit"] and "|75.0%|" in parts["rules"]
