"""Pictures and reports of specs with steps."""

import re

import pytest

import rulec
from rulec.pictures.graph.layers import Layers
from tests.pictures.html.test_report import Page
from tests.pictures.looking import collisions, words

LOAN = """input age: integer in [18, 80]
input amount: integer in [1, 100]
input price: integer in [1, 100]
input owner: boolean
let ltv = 100 * amount / price
let score = sum of
    -> 500
    if owner -> 40
    if ltv <= 60 and age > 18 -> 30
output decision =
    when score > 600 -> special
    when 540 <= score <= 600 -> accept
    when score in {500, 530} -> refer
require age = 18 -> decision != accept
"""
ROWS = {
    "age": [30, 30, 30, 30, 17],
    "amount": [50, 50, 90, 90, 1],
    "price": [100] * 5,
    "owner": [True, False, False, False, True],
    "status": ["good", "good", "bad", "good", "bad"],
}
ROW = {"age": 30, "amount": 1, "price": 3, "owner": False}


@pytest.fixture(scope="module")
def loan():
    return rulec.parse(LOAN)


def beneath(ax, name):
    said = words(ax)
    return said[said.index(name, 1) + 1]


def test_the_graph_marks_the_step_at_fault_or_shows_a_rows_values(loan):
    ax = rulec.plot_steps(loan)
    assert (beneath(ax, "decision"), beneath(ax, "score")) == ("1 error", "sum of 3 terms")
    assert not collisions(ax)
    ax = rulec.plot_steps(loan, row=ROW)
    assert [beneath(ax, it) for it in ("ltv", "score", "decision")] == ["33.3333…", "530", "refer"]


def test_an_edge_runs_from_left_to_right_and_behind_no_box():
    uses = {"c": ["a", "b"], "d": ["c"], "e": ["a", "d"], "f": ["b", "e", "c"]}
    layers = Layers(dict.fromkeys("abcdef", (40, 20)), uses)
    for (used, user), points in layers.edges.items():
        assert points == sorted(points, key=lambda point: point[0])
        assert (points[0][1], points[-1][1]) == (layers.boxes[used].y, layers.boxes[user].y)
        for (left, y), (right, _) in zip(points[1::2], points[2::2], strict=False):
            assert all(abs(it.y - y) > 10 for it in layers.boxes.values() if left < it.x < right)


def test_a_block_has_the_faults_of_the_whole_spec_and_not_its_own(loan):
    said = words(rulec.plot_tree(loan, step="decision"))
    assert "never reached" in said and "gap: no answer" not in said
    assert not any("gap" in each for each in words(rulec.plot_regions(loan, step="decision")))
    holed = rulec.parse(LOAN.replace("{500, 530}", "{500}"))
    assert "gap: no answer" in words(rulec.plot_tree(holed, step="decision"))
    assert "gap 1" in words(rulec.plot_regions(holed, step="decision"))


def test_a_sum_has_a_panel_for_each_term_with_its_rows_and_rates(loan):
    ax = rulec.plot_tree(loan, ROWS, "status", row=ROW)
    said = set(words(ax))
    assert {"the sum of 2 terms, and 500", "term 2: owner", "1 row (25%) · 0% bad"} <= said
    assert not any("gap" in each for each in said) and not collisions(ax)


def test_a_scorecard_has_a_panel_for_each_table_that_it_adds():
    spec = rulec.parse(
        "input x: real\ninput y: real\nlet a =\n    if x < 1 -> 5\n    else -> -5\n"
        "let b =\n    if y < 2 -> 1\n    else -> 10\noutput score = 100 + a - b\n"
    )
    ax = rulec.plot_tree(spec)
    assert {"= 100 + a - b", "a: x", "minus b: y"} <= set(words(ax))
    bars = [path for it in ax.collections if it.stretches for path in it.get_paths()]
    lengths = [path.vertices[1, 0] - path.vertices[0, 0] for path in bars]
    assert [5 * each / lengths[0] for each in lengths] == pytest.approx([5, -5, 1, 10])


def test_regions_of_a_block_show_the_rows_by_the_values_that_it_tests(loan):
    ax = rulec.plot_regions(loan, ROWS, step="score", term=3, x="ltv", y="age")
    (dots,) = (each for each in ax.collections if len(each.get_offsets()) == 4)
    assert dots.get_offsets()[:, 0].tolist() == pytest.approx([50, 50, 90, 90])
    eased = rulec.parse(LOAN.replace("<= 60 and", "<= 70 and"))
    assert any(
        it.startswith(("1:", "change"))
        for it in words(rulec.plot_diff(loan, eased, step="score", term=3))
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": "scor"}, "did you mean score"),
        ({"step": "ltv"}, "ltv is not a block"),
        ({"step": "score", "term": 4}, "from 1 to 3"),
        ({"step": "decision", "term": 1}, "has terms"),
        ({"row": {"age": 30}}, "needs amount, price and owner"),
        ({"direction": "down"}, "for one tree"),
    ],
)
def test_bad_choices_are_named(loan, options, message):
    with pytest.raises(rulec.OptionError, match=message):
        rulec.plot_tree(loan, **options)


@pytest.mark.parametrize(
    ("arguments", "sign"),
    [
        ([], "outputs are blue"),
        (["--step", "score"], "term 3"),
        (["--step", "decision"], "line 11"),
    ],
)
def test_the_command_draws_the_graph_unless_a_step_is_named(cli, loan, tmp_path, arguments, sign):
    loan.save("a.rules")
    assert cli("plot", "a.rules", *arguments, "-o", "a.svg").returncode == 0
    assert sign in (tmp_path / "a.svg").read_text()


def test_the_report_has_each_steps_table_the_fit_and_the_changes(loan):
    old = rulec.parse(LOAN.replace("-> 40", "-> 0"))
    parts = Page(rulec.report(loan, ROWS, "status", against=old, output="score")).parts
    assert "|R3|13|score in {500, 530}|refer|3 (75%)|33.3%|66.7%" in parts["rules"]
    assert "|term 2, R1|8|owner|40|1 (25%)|||" in parts["rules"]
    assert "never reached" in parts["rules"] and "ltv = 100 * amount / price" in parts["rules"]
    assert "No answer for 1 row" in parts["fit"] and "AUC" in parts["fit"]
    assert "|refer|accept|1" in parts["changes"]
    assert "decision = accept" in "".join(Page(rulec.diff(old, loan)._repr_html_()).parts.values())


def test_of_an_ensemble_the_first_terms_are_shown_and_the_rest_owned_up_to():
    term = "    if x < {0}:\n        if y < 1 -> 1\n        else -> 2\n    else -> 0\n"
    text = "input x: real\ninput y: real\noutput s = sum of\n" + "".join(
        map(term.format, range(300))
    )
    parts = Page(rulec.report(rulec.parse(text))).parts
    assert "The first 600 of 900 leaves" in parts["rules"] and "are drawn" in parts["steps"]


def test_every_outside_policy_gets_a_report(cases):
    for name in "cha2ds2vasc", "income_tax_mistyped":
        spec = rulec.load(cases / "steps" / f"{name}.rules")
        parts = Page(rulec.report(spec)).parts
        assert all(
            step.name in parts["steps"] and step.name in parts["rules"] for step in spec.steps
        )


@pytest.mark.parametrize("form", ["sum", "scorecard"])
@pytest.mark.parametrize(("good", "bad"), [("good", "bad"), (0, 1)])
def test_a_learned_form_shows_each_bands_rate_with_or_without_its_data(form, good, bad):
    data = {"x": [0] * 100 + [1] * 200, "t": [bad] * 50 + [good] * 230 + [bad] * 20}
    spec = rulec.learn(data, "t", form=form, event=bad)
    for ax in rulec.plot_tree(spec), rulec.plot_tree(spec, data):
        rates = [re.search(r"· (\d+)% (class )?(bad|1)$", each) for each in words(ax)]
        assert sorted(each[1] for each in rates if each) == ["10", "50"]
    assert "AUC" in Page(rulec.report(spec, data)).parts["fit"]


def test_the_bars_of_a_tariff_start_from_one():
    spec = rulec.parse(
        "input x: real\nlet a =\n    if x < 1 -> 2\n    else -> 1\n"
        "let b =\n    if x < 2 -> 0.5\n    else -> 3\noutput premium = 100 * a * b\n"
    )
    bars = [
        path for it in rulec.plot_tree(spec).collections if it.stretches for path in it.get_paths()
    ]
    lengths = [path.vertices[1, 0] - path.vertices[0, 0] for path in bars]
    assert [each / lengths[0] for each in lengths] == pytest.approx([1, 0, -0.5, 2])
