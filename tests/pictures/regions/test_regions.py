import random
from collections import Counter
from datetime import date
from itertools import product
from textwrap import indent

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgb

import rulec
from benchmarks.tables import chain_text, damaged, partition, table_text, tree_text
from rulec.pictures.draw.figures import Shapes
from rulec.pictures.draw.palette import FAULT_COLOURS, HATCHES
from rulec.pictures.regions.outlines import outline
from rulec.spec.types import Kind
from tests import oracle
from tests.pictures.looking import collisions, drawn_at, pixels, svg_words, words
from tests.random_specs import random_text

GRID = "when x <= 4 -> 1\nwhen x > 4 and y <= 10 -> 2\nwhen x > 4 and y > 10 -> 3\n"
# Whole numbers and labels have cells wide enough to look into.
WIDE_TYPES = ["integer in [-2, 4]", "integer in [0, 3] or missing", "{a, b, c, d}", "boolean"]


def place_of(ax, side, type, value):
    if value is None:
        return (ax.get_xlim, ax.get_ylim)[side]()[1] - 0.2
    if type.kind is Kind.INTEGER:
        return float(value)
    return (int(value) if type.kind is Kind.BOOLEAN else type.labels.index(value)) + 0.5


def expected_at(spec, row):
    if not oracle.assumed(spec, row):
        return {".."}
    nodes = oracle.reached(spec, row)
    takers = [len(oracle.taking(spec, node, row)) for node in nodes if node in spec.blocks]
    faults = {HATCHES["overlap" if count else "gap"] for count in takers if count != 1}
    return {node for node in nodes if node in spec.leaves} | faults


def points(ax):
    dots = [each for each in ax.collections if type(each) is PathCollection]
    return np.concatenate([each.get_offsets() for each in dots])


@pytest.mark.parametrize("seed", range(30))
def test_every_point_of_a_slice_shows_what_the_oracle_says(seed):
    rng = random.Random(seed)
    inputs = {name: rng.choice(WIDE_TYPES) for name in "xy"} | {"z": "decimal(1) in [-1, 3]"}
    spec = rulec.parse(random_text(seed, inputs=inputs))
    types = oracle.types_of(spec)
    rows = oracle.all_rows(spec)
    z = next((row["z"] for row in rows if oracle.assumed(spec, row)), None)
    if z is None:
        return
    ax = rulec.plot_regions(spec, x="x", y="y", at={"z": float(z)}, spacing="linear")
    looked = 0
    for row in (row for row in rows if row["z"] == z):
        x, y = (place_of(ax, side, types[name], row[name]) for side, name in enumerate("xy"))
        if ax.viewLim.contains(x, y):
            assert set(drawn_at(ax, (x, y))) == expected_at(spec, row), row
            looked += 1
    assert looked


@pytest.mark.parametrize("seed", range(20))
def test_any_spec_can_be_drawn(seed):
    spec = rulec.parse(random_text(seed + 100, assume=False))
    assert svg_words(rulec.plot_regions(spec).figure)


@pytest.mark.parametrize("seed", range(20))
def test_outlines_enclose_their_cells_and_have_no_inner_walls(seed):
    rng = random.Random(seed)
    cells = {cell for cell in product(range(5), repeat=2) if rng.random() < 0.6}
    loops = outline([(x, x + 1, y, y + 1) for x, y in cells])
    sides = [(loop[at - 1], loop[at]) for loop in loops for at in range(len(loop))]
    steps = (1, 0), (-1, 0), (0, 1), (0, -1)
    exposed = sum((x + dx, y + dy) not in cells for x, y in cells for dx, dy in steps)
    assert sum(a * d - b * c for (a, b), (c, d) in sides) == 2 * len(cells)
    assert sum(abs(a - c) + abs(b - d) for (a, b), (c, d) in sides) == exposed


@pytest.mark.parametrize(
    ("text", "kind", "region"),
    [
        ("when x < 1 -> a\nwhen x > 1 -> b", "gap", "x = 1"),
        ("when x <= 1 -> a\nwhen x >= 1 -> b", "overlap", "x = 1"),
        ("when x != 1 -> a\nwhen x = 1 and y != 2 -> b", "gap", "x = 1 and y = 2"),
        (
            "when x <= 1 and y <= 2 -> a\nwhen x >= 1 and y >= 2 -> b\nelse -> c",
            "overlap",
            "x = 1 and y = 2",
        ),
    ],
)
def test_a_fault_that_is_one_line_or_point_is_visible_and_named(text, kind, region):
    ax = rulec.plot_regions(rulec.parse(text))
    assert f"{kind} 1" in words(ax)
    assert f"{kind} 1: {region}" in svg_words(ax.figure)
    for each in ax.texts:
        each.set_alpha(0)
        each.set_bbox(None)
    seen = pixels(ax.figure)
    x, y = ax.transData.transform((1, 2 if "y" in region else 0.2)).astype(int)
    near = seen[len(seen) - y - 9 : len(seen) - y + 9, x - 9 : x + 9]
    assert (abs(near - 255 * np.array(to_rgb(FAULT_COLOURS[kind]))).max(axis=2) < 40).sum() > 15


def test_steps_have_closed_and_open_ends():
    ax = rulec.plot_regions(rulec.parse("if x <= 4 -> 1\nelif x < 7 -> 2\nelse -> 3"))
    dots = ax.collections[-1]
    is_open = (dots.get_facecolors()[:, :3] == 1).all(axis=1)
    ends = dict(zip(map(tuple, dots.get_offsets().tolist()), is_open, strict=True))
    assert ends == {(4, 1): False, (4, 2): True, (7, 2): True, (7, 3): False}


def test_the_default_slice_goes_through_a_fault_and_owns_up_to_the_rest():
    spec = rulec.parse(
        "when z = a:\n" + "".join(f"    {line}\n" for line in GRID.splitlines())
        + "when z = b:\n    when x < 1 -> 1\nelse:\n    when y > 1 -> 1\n"
    )  # fmt: skip
    ax = rulec.plot_regions(spec, x="x", y="y")
    assert ax.get_title("left") == "at z = b\nnot in this slice: 1 gap"
    assert "2 gaps" in rulec.plot_regions(spec, x="x", y="y", at={"z": "a"}).get_title("left")


def test_the_default_axes_are_those_that_bound_a_fault():
    spec = rulec.parse("when z < 0:\n    when w < 0 -> 9\nelse:\n" + indent(GRID, "    "))
    ax = rulec.plot_regions(spec)
    assert {ax.get_xlabel(), ax.get_ylabel()} == {"z", "w"}


def test_a_test_is_weighed_by_all_the_rows_that_it_is_asked_of():
    spec = rulec.parse(
        "if a < 1 -> 1 [n = 1]\nelif b < 1 -> 2 [n = 1]\n"
        "elif c < 1 -> 3 [n = 50]\nelse -> 4 [n = 50]"
    )
    ax = rulec.plot_regions(spec)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")


def test_a_name_is_in_the_middle_of_what_an_overlap_leaves():
    spec = rulec.parse(
        "input x: real in [0, 10]\ninput y: real in [0, 10]\n"
        "when x <= 8 and y <= 6 -> a\nwhen x > 4 and y <= 6 -> b\nwhen y > 6 -> c"
    )
    ax = rulec.plot_regions(spec)
    pixels(ax.figure)
    across = {text.get_text(): text.get_position()[0] for text in ax.texts}
    assert (across["a"], across["b"]) == pytest.approx((2, 9))


def test_the_colour_bar_owns_up_to_targets_beyond_it():
    def ends(targets):
        ax = rulec.plot_regions(rulec.parse(GRID), {"x": [1, 5], "y": [1, 1]}, targets)
        return len(ax.figure.axes[1].patches)

    assert [ends([1, 3]), ends([1, 9]), ends([-9, 9])] == [0, 1, 2]


def test_no_class_is_drawn_wholly_over_another():
    spec = rulec.parse("if x < 1 and y < 1 -> bad\nelse -> good")
    ax = rulec.plot_regions(spec, {"x": [0] * 100, "y": [0] * 100}, ["bad"] * 50 + ["good"] * 50)
    dots = ax.collections[-1]
    looks = zip(map(tuple, dots.get_facecolors()), map(len, dots.get_paths()), strict=True)
    on_top = Counter(list(looks)[-40:])
    assert len(on_top) == len({shape for _, shape in on_top}) == 2 and min(on_top.values()) > 10


@pytest.mark.parametrize("axes", [{}, {"x": "state", "y": "job"}])
def test_fifty_labels_all_have_ticks_and_millions_are_written_out(axes):
    states = [f"state{number}" for number in range(50)]
    spec = rulec.parse(
        f"input state: {{{', '.join(states)}}}\ninput job: {{a, b}}\n"
        "if state = state7 and job = a -> 1e6\nelse -> 3e6"
    )
    ax = rulec.plot_regions(spec, **axes)
    assert ax.get_ylabel() == axes.get("y", "state")
    assert {*states, "2,000,000"} <= set(svg_words(ax.figure))


def test_branches_with_no_region_are_owned_up_to():
    spec = rulec.parse("if x < 150 -> 1\nelif x < 100 -> 2\nelif x < 50 -> 3\nelse -> 0")
    assert rulec.plot_regions(spec).get_title("left") == "never reached: lines 2 and 3"


def test_rows_are_drawn_where_they_are_even_in_a_gap():
    spec = rulec.parse("when x < 4 -> 1\nwhen x > 4 and y > 0 -> 2")
    ax = rulec.plot_regions(spec, {"x": [1, 4, 90], "y": [5, 6, -70], "t": [1, 2, 1]}, "t")
    assert sorted(points(ax).tolist()) == [[1, 5], [4, 6], [90, -70]]
    assert ax.get_xlim()[1] > 90 and ax.get_ylim()[0] < -70


def test_dates_and_blanks_have_their_places(caplog):
    spec = rulec.parse(
        "input day: date or missing\ninput n: integer\n"
        "if day < 2024-05-06 -> a\nelif day is missing -> b\nelif n > 0 -> c\nelse -> d"
    )
    data = {"day": [date(2024, 5, 5), date(2024, 5, 6), None, None], "n": [3, 3, 3, None]}
    ax = rulec.plot_regions(spec, data)
    assert [drawn_at(ax, point) for point in points(ax)] == [[0], [2], [1]]
    assert "not drawn: 1 row" in caplog.text
    assert {"2024-05-06", "missing"} <= set(svg_words(ax.figure))


def test_a_learned_spec_finds_its_own_target(species, penguins):
    ax = rulec.plot_regions(species, penguins)
    assert {"Adelie", "Chinstrap", "Gentoo"} <= set(svg_words(ax.figure))
    assert len(points(ax)) >= 342


@pytest.mark.parametrize(
    "text", [tree_text(60, 2), table_text(damaged(partition(60, 2))), chain_text(60)], ids=len
)
def test_no_names_overlap_at_sixty_leaves(text):
    ax = rulec.plot_regions(rulec.parse(text))
    assert not collisions(ax)
    assert len(words(ax)) >= 2


def test_uneven_cuts_are_spaced_evenly_and_the_axis_says_so():
    spec = rulec.parse(
        "if x < 1 -> 0\nelif x < 10 -> 1\nelif x < 100 -> 2\nelif x < 1e5 -> 3\nelse -> 4"
    )
    assert rulec.plot_regions(spec).get_xlabel() == "x (not to scale)"
    assert rulec.plot_regions(spec, spacing="linear").get_xlabel() == "x"


@pytest.mark.parametrize(
    "text",
    [
        "if x < -1e308 -> -1e308\nelif x < 1e308 -> 0\nelse -> 1e308",
        "input x: integer\nif x < 9007199254740993 -> 1\nelif x < 9007199254740995 -> 2\nelse -> 3",
        "if x < 1e-320 -> 1e-320\nelif x < 2e-320 -> 0\nelse -> 2e-320",
        "if d < 0001-01-03 -> 2020-01-01\nelif d < 9999-12-30 -> 2021-01-01\nelse -> missing",
        "input x: real in [1, 1]\ninput y: real\nif x = 1 and y > 0 -> true\nelse -> false",
        "input x: real\n-> missing",
    ],
)
def test_extreme_values_still_give_each_leaf_an_area(text):
    spec = rulec.parse(text)
    ax = rulec.plot_regions(spec)
    pixels(ax.figure)
    paths = [
        path for each in ax.collections if isinstance(each, Shapes) for path in each.get_paths()
    ]
    assert len(paths) == len(spec.leaves)
    assert all(path.get_extents(ax.transData).size.min() > 2 for path in paths)


def test_a_diff_hatches_just_what_changed():
    old, new = rulec.parse(GRID), rulec.parse(GRID.replace("10", "12"))
    ax = rulec.plot_diff(old, new)
    assert [HATCHES["change"] in drawn_at(ax, (5, y)) for y in (9.9, 11, 12.1)] == [0, 1, 0]
    assert drawn_at(ax, (3, 11)) == [0]
    assert "1: 3 → 2" in words(ax)
    assert "same outcome" in rulec.plot_diff(old, old).get_title("left")


def test_a_diff_matches_outputs_by_name():
    old, new = (
        rulec.parse("if x < 2 -> b = 7\nelse -> b = 8"),
        rulec.parse("if x < 1 -> a = 0, b = 7\nelse -> a = 1, b = 8"),
    )
    for pair in (old, new), (new, old):
        low, high = rulec.plot_diff(*pair, output="b").get_ylim()
        assert 6 < low < 7 and 8 < high < 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "xx"}, "no input 'xx'; did you mean x"),
        ({"x": "x", "y": "x"}, "only one of"),
        ({"x": "x", "at": {"x": 1}}, "only one of"),
        ({"at": {"y": "tall"}}, "is not a number"),
        ({"at": {"y": None}}, "outside its type"),
        ({"at": {"x": 1, "y": 1}}, "no input is left"),
        ({"output": "price"}, "no output"),
        ({"target": "t"}, "needs data"),
        ({"spacing": "log"}, "linear or even"),
        ({"ax": 3}, "Axes"),
        ({"data": {"x": [1], "y": [1]}, "target": [1, 2]}, "2 values, but the data has 1 row"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.plot_regions(rulec.parse(GRID), **options)


def test_blanks_that_only_fall_to_else_get_a_strip_just_if_the_data_has_some():
    spec = rulec.learn({"x": [1, 2, 3, 4], "t": [1, 1, 5, 5]}, "t", min_leaf=1, prune="none")
    for last, has_strip in (4, False), (None, True):
        figure = rulec.plot_regions(spec, {"x": [1, last], "t": [1, 5]}).figure
        assert ("missing" in svg_words(figure)) == has_strip
