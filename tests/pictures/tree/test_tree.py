import numpy as np
import pytest
from matplotlib.figure import Figure

import rulec
from benchmarks.tables import chain_text, labels_text, tree_text
from rulec.geometry.lowering import lower
from rulec.pictures.data.tallies import Tally
from rulec.pictures.tree.sketch import Sketch
from tests import oracle
from tests.pictures.looking import collisions, extents, pixels, svg_words, words
from tests.random_specs import random_text

LONG = "a rather long name for an input, as in a survey " * 2
SIXTY = {
    "tree": tree_text(60),
    "chain": chain_text(59),
    "long": tree_text(60).replace("x1", f"`{LONG}`").replace("-> 3", f'-> "{LONG.upper()}"'),
}


def twigs_of(spec, max_leaves=64, lit=()):
    twigs = [Sketch(lower(spec), lit, Tally(spec).leaves).draw(0, max_leaves, 20)]
    for twig in twigs:
        twigs += twig.twigs
    return twigs


@pytest.mark.parametrize(
    ("name", "direction"), [("tree", None), ("tree", "down"), ("chain", None), ("long", None)]
)
def test_sixty_leaves_are_all_shown_and_no_text_overlaps(name, direction):
    ax = rulec.plot_tree(rulec.parse(SIXTY[name]), direction=direction)
    assert {f"R{number}" for number in range(1, 61)} <= set(words(ax))
    assert not collisions(ax)


def test_text_scales_to_fit_a_given_axes(species):
    given = Figure(figsize=(5, 4), dpi=200).add_subplot()
    assert rulec.plot_tree(species, ax=given) is given
    assert not collisions(given)
    assert all(
        given.bbox.contains(*corner) for _, box in extents(given) for corner in box.corners()
    )


@pytest.mark.parametrize("label", ["Zürich ≤ 5", "Москва"])
def test_a_png_has_ink_just_where_the_words_are(label):
    ax = rulec.plot_tree(rulec.parse(f'-> "{label}"'))
    box, inked = dict(extents(ax))[label], pixels(ax.figure)
    next(text for text in ax.texts if text.get_text() == label).set_visible(False)
    up, across = np.nonzero((inked != pixels(ax.figure)).any(axis=2)[::-1])
    assert (across.min(), across.max()) == pytest.approx((box.x0, box.x1), abs=4)
    assert (up.min(), up.max()) == pytest.approx((box.y0, box.y1), abs=6)


def test_edges_say_what_each_branch_takes():
    spec = rulec.parse("if x <= 1 -> a\nelif x <= 4 -> b\nelif y in {p, q} -> c\nelse -> d")
    said = set(words(rulec.plot_tree(spec)))
    assert {"x", "≤ 1", "1 < x ≤ 4", "> 4", "y", "p or q", "none of p, q"} <= said


def test_leaves_show_counts_and_shares():
    spec = rulec.parse(
        "if x < 1 -> no [counts = {no: 30, yes: 10}]\nelse -> yes [counts = {yes: 60}]"
    )
    assert {"40 rows (40%)", "75% no", "25% yes", "100% yes"} <= set(words(rulec.plot_tree(spec)))
    with_data = words(rulec.plot_tree(spec, {"x": [0, 2, 2, 2]}))
    assert {"1 row (25%)", "3 rows (75%)"} <= set(with_data) and "75% no" not in with_data


def test_leaves_show_what_the_data_observed():
    data = {"x": [0, 0, 0, 0, 0, 2], "t": ["no", "no", "yes", "other", None, "yes"]}
    said = words(rulec.plot_tree(rulec.parse("if x < 1 -> no\nelse -> yes"), data, "t"))
    assert {"5 rows (83%)", "50% no", "25% yes", "100% yes"} <= set(said)
    data = {"x": [0, 0, 2, 2], "claims": [1, 1, 6, 2], "years": [1, 7, 1, 1]}
    spec = rulec.learn(data, "claims", exposure="years", min_leaf=2, prune="none")
    assert {"mean 0.25", "mean 4"} <= set(words(rulec.plot_tree(spec, data)))
    assert rulec.plot_regions(spec).get_ylabel() == "claims per unit of years"


def test_labels_and_classes_cannot_be_misread():
    spec = rulec.parse('if c in {"a or b", d} -> 1 [counts = {0: 1, 1: 3}]\nelse -> 0')
    assert {'"a or b" or d', "75% class 1"} <= set(words(rulec.plot_tree(spec)))


@pytest.mark.parametrize("draw", ["plot_tree", "plot_regions", "report"])
def test_a_path_is_no_spec(draw):
    with pytest.raises(rulec.RulecError, match="expected a Spec"):
        getattr(rulec, draw)("loans.rules")


def test_a_denial_does_not_seem_to_deny_missing_too():
    spec = rulec.parse("input c: category or missing\nif c != a or c is missing -> 1\nelse -> 2")
    assert "missing or ≠ a" in words(rulec.plot_tree(spec))
    assert "c ≠ a or missing" in words(rulec.plot_tree(spec, direction="right"))


@pytest.mark.parametrize("seed", range(60))
def test_marks_agree_with_the_oracle(seed):
    spec = rulec.parse(random_text(seed, assume=False))
    visits = [(row, oracle.reached(spec, row)) for row in oracle.all_rows(spec)]
    reached = {node for _, nodes in visits for node in nodes}
    takers = [
        oracle.taking(spec, node, row)
        for row, nodes in visits
        for node in nodes
        if node in spec.blocks
    ]
    twigs = twigs_of(spec)
    for twig in twigs:
        if twig.kind == "leaf":
            assert (twig.fault == "never reached") == (twig.start not in reached)
    assert {twig.start for twig in twigs if twig.kind == "leaf"} >= reached & spec.leaves.keys()
    overlapping = {node for nodes in takers if len(nodes) > 1 for node in nodes}
    assert {twig.start for twig in twigs if twig.fault == "overlap"} == overlapping
    assert any(twig.kind == "gap" for twig in twigs) == ([] in takers)


@pytest.mark.parametrize("text", [tree_text(3_000), chain_text(3_000), labels_text(3_000)], ids=len)
def test_folding_keeps_to_the_limit_and_loses_no_leaf(text):
    spec = rulec.parse(text)
    ends = sorted((twig.start, twig.stop) for twig in twigs_of(spec, 20) if not twig.twigs)
    assert len(ends) == 20
    assert sum(start <= node < stop for start, stop in ends for node in spec.leaves) == len(
        spec.leaves
    )


def test_a_highlighted_path_is_unfolded():
    spec = rulec.parse(chain_text(3_000))
    assert "R2501" in words(rulec.plot_tree(spec, row={"x": 2499.5}, max_leaves=5))
    spec = rulec.parse(tree_text(3_000, 2))
    row = {"x0": 0.123, "x1": 0.789}
    name = spec.leaf_names[oracle.leaf_of(spec, row)]
    assert name in words(rulec.plot_tree(spec, row=row, max_leaves=5))
    assert name not in words(rulec.plot_tree(spec, max_leaves=5))


def test_a_folded_part_says_how_to_open_it():
    spec = rulec.parse(chain_text(9))
    assert "from line 4" in words(rulec.plot_tree(spec, max_leaves=4))
    opened = words(rulec.plot_tree(spec, from_line=4))
    assert {"R4", "R10"} <= set(opened) and "R3" not in opened


def test_depth_1000_is_folded():
    lines = [f"{' ' * at}if x{at} > 0 -> {at}\n{' ' * at}else:\n" for at in range(1_000)]
    spec = rulec.parse("".join(lines) + " " * 1_000 + "-> 0\n")
    assert "981 leaves" in words(rulec.plot_tree(spec))


@pytest.mark.parametrize("draw", ["plot_tree", "plot_regions"])
def test_users_text_stays_text(draw):
    spec = rulec.parse(
        "input `$x^$ <b>`: {\"$a_{$\", \"_b\\\\$\"}\ninput y: real\noutput `$\\\\no$`: category\n"
        'if `$x^$ <b>` = "$a_{$" -> "$5 <= $10"\nelif y > 0 -> "_\\u0001&"\nelse -> "値"\n'
    )  # fmt: skip
    said = svg_words(getattr(rulec, draw)(spec).figure)
    assert {"$x^$ <b>", "$a_{$", "_b\\$", "$5 <= $10", "_\\x01&", "値"} <= set(said)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_leaves": 1}, "max_leaves"),
        ({"max_depth": 0}, "max_depth"),
        ({"direction": "up"}, "down or right"),
        ({"from_line": 99}, "line 99"),
        ({"row": [1]}, "dict"),
        ({"row": {"x": -1}}, "assume"),
        ({"colour": "red"}, "no option"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.plot_tree(rulec.parse("assume x > 0\nif x < 1 -> a\nelse -> b"), **options)


def test_forks_give_their_rate_and_darker_is_likelier():
    spec = rulec.parse(
        "output status: {good, bad}\nif x < 1 -> good [10% bad of 100]\n"
        "elif y < 1 -> good [20% bad of 50]\nelse -> good [40% bad of 50]"
    )
    ax = rulec.plot_tree(spec)
    said = words(ax)
    assert said[0] == "status" and "200 training rows" in said[1]
    assert [said[said.index(name) + 1] for name in "xy"] == ["20% bad", "30% bad"]
    (leaves,) = (it for it in ax.collections if it.stretches and it.role == "nodes")
    light = leaves.get_facecolors().sum(axis=1)
    assert light[0] > light[1] > light[2]


def test_a_fold_is_marked_only_if_it_holds_a_fault():
    text = (
        "if a > 0:\n    if x < 1 -> 1\n    elif x > 1 -> 2\nelse:\n    if x < 1 -> 1\n    else -> 2"
    )
    said = words(rulec.plot_tree(rulec.parse(text), max_depth=1))
    assert said.count("holds a gap") == 1 and said.index("holds a gap") < said.index("from line 2")


def test_the_blanks_that_else_takes_are_mentioned_once(species):
    said = words(rulec.plot_tree(species))
    assert "blanks and new labels" in " ".join(said[1:3])
    assert not any("none of" in each for each in said)
