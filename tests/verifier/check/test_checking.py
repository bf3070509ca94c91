"""What `check` finds in particular specs: the slips that other checkers get wrong, and warnings."""

import json
import random
import re
from datetime import date
from itertools import permutations

import pytest

import rulec
from rulec.language.parser import parse_condition
from rulec.verifier.check import overlaps
from rulec.verifier.check.report import shape
from tests import oracle


def check(*lines, **options):
    return rulec.check(rulec.parse("\n".join(lines)), **options)


def found(*lines):
    return [(finding.kind, finding.region) for finding in check(*lines).findings]


def kinds(*lines):
    return [kind for kind, _ in found(*lines)]


def test_a_leap_day_is_a_gap():
    rest = "when day >= 2028-03-01 -> b"
    (gap,) = check("input day: date", "when day <= 2028-02-28 -> a", rest).findings
    assert (gap.region, gap.witness) == ("day = 2028-02-29", {"day": date(2028, 2, 29)})
    assert not found("input day: date", "when day <= 2028-02-29 -> a", rest)


def test_nothing_lies_between_neighbouring_integers():
    bands = "when n <= 4 -> a", "when n >= 5 -> b"
    assert not found("input n: integer", *bands)
    (gap,) = check(*bands).findings
    assert (gap.region, gap.witness) == ("4 < n < 5", {"n": 4.5})
    assert "`input n: integer`" in gap.help[1]


def test_no_input_lies_between_neighbouring_floats():
    assert not found("when x <= 1 -> a", "when x >= 1.0000000000000002 -> b")
    (gap,) = check("when x <= 1 -> a", "when x >= 1.0000000000000004 -> b").findings
    assert gap.witness == {"x": 1.0000000000000002}


def test_integers_are_exact_past_the_reach_of_floats():
    (gap,) = check(f"when x <= {2**53} -> a", f"when x >= {2**53 + 2} -> b").findings
    assert gap.witness == {"x": 2**53 + 1}


@pytest.mark.parametrize("bound", ["1e300", "-1e300", "1e19", "1e-320"])
def test_witnesses_of_extreme_gaps_are_inside_them(bound):
    (gap,) = check(f"when x <= {bound} -> a").findings
    assert float(bound) < gap.witness["x"] < float("inf")


@pytest.mark.parametrize("keyword", ["when", "elif"])
def test_sides_of_an_or_that_overlap_do_not_make_up_for_a_gap(keyword):
    """Counted side by side, these conditions have as many cells as the whole space."""
    conditions = ["a and b or a and c", "not a and b", "not (a or b) and c", "a and not (b or c)"]
    lines = [f"{keyword} n = {n} and ({each}) -> 1" for n in range(4) for each in conditions]
    text = "\n".join(lines).removeprefix("el")
    assert found("input n: integer in [0, 3]", *(f"input {x}: boolean" for x in "abc"), text) == [
        ("gap", "not a and not b and not c")
    ]
    assert kinds(*(f"when {each} -> 1" for each in conditions)) == ["gap"]


def test_monotone_on_a_long_first_match_list_is_not_searched_pair_by_pair():
    tiers = [f"{'elif' if k else 'if'} x <= {k} and y <= {k} -> {k}" for k in range(500)]
    claim = "monotone outcome increasing in x"
    assert check(*tiers, "else -> 500", claim, max_steps=200_000).proved
    assert kinds(*tiers, "else -> 498", claim) == ["monotone"]


def test_scattered_sets_are_paid_for_by_the_run():
    def steps(order):
        labels = [f"l{number}" for number in range(40)]
        halves = [", ".join(labels[start::2]) for start in (0, 1)]
        declared = [f"input {name}: {{{', '.join(order(labels))}}}" for name in "xy"]
        rows = [
            f"when x in {{{one}}} and y in {{{other}}} -> 1" for one in halves for other in halves
        ]
        return check(*declared, *rows).steps

    assert steps(list) > 3 * steps(lambda labels: labels[::2] + labels[1::2])


def test_the_declaration_that_a_finding_offers_mends_it():
    for rules in (
        ["when sex = f -> 1", "when sex = m -> 2"],
        ["if x is missing -> 1", "elif x > 0 -> 2", "else -> 3"],
    ):
        (finding,) = check(*rules).findings
        declaration = re.search("`(input .*)`", " ".join(finding.help))[1]
        assert not found(declaration, *rules)


def test_an_open_label_set_turns_no_check_off():
    assert found("when colour not in {red, blue} -> a", "when colour = red -> b") == [
        ("gap", "colour = blue")
    ]
    assert found(
        "when city = Oslo and kg < 5 -> a",
        "when city = Oslo and kg > 5 -> b",
        "when city != Oslo -> c",
    ) == [("gap", "city = Oslo and kg = 5")]


def test_the_witness_for_any_other_label_is_not_a_named_one():
    (gap,) = check("when kind in {other, other_2} -> a").findings
    assert gap.witness == {"kind": "other_3"}


def test_missing_is_a_value_like_any_other():
    assert found(
        "input insured: boolean",
        "input income: real or missing",
        "when insured and income is missing -> a",
        "when not insured -> b",
    ) == [("gap", "insured and income is not missing")]


def test_branches_that_cover_another_together_are_named():
    (dead,) = check("if t < 30 -> a", "elif t >= 30 -> b", "elif t in [25, 35] -> c").findings
    assert (dead.kind, dead.line, dead.lines) == ("unreachable", 3, [1, 2, 3])


def test_a_partition_that_is_no_tree_passes():
    assert not found(
        "when member and age <= 40 -> a",
        "when not member and age >= 40 -> b",
        "when member and age > 40 -> c",
        "when not member and age < 40 -> d",
    )
    assert not found(
        "when x <= 2 and y <= 1 -> a",
        "when x > 2 and y <= 2 -> b",
        "when x > 1 and y > 2 -> c",
        "when x <= 1 and y > 1 -> d",
        "when 1 < x <= 2 and 1 < y <= 2 -> e",
    )


def test_sixty_independent_inputs_take_few_steps():
    chain = check(*(f"{'elif' if i else 'if'} x{i} > 0 -> {i}" for i in range(60)))
    (gap,) = chain.findings
    assert gap.region == " and ".join(f"x{i} <= 0" for i in range(60))
    table = check(*(f"when x{i} > 0 -> {i}" for i in range(60)))
    assert [each.kind for each in table.findings] == ["gap", *["overlap"] * 1770]
    assert max(chain.steps, table.steps) < 50_000


def test_a_product_of_sums_is_never_expanded():
    product = " and ".join(f"(a{i} > 0 or b{i} > 0)" for i in range(60))
    assert not found(f"when {product} -> a", f"when not ({product}) -> b")
    (gap,) = check(f"when {product} -> a").findings
    assert not found(f"when {product} -> a", f"when {gap.region} -> b")


def test_a_gap_is_not_cut_up_by_what_surrounds_it():
    assert found("assume not (a and b)", "when age < 65 -> 1") == [
        ("gap", "age >= 65 and (not a or not b)")
    ]


def test_nothing_is_reported_beneath_a_dead_branch():
    assert kinds("when x < 1 and x > 2:", "    when y < 1 -> a", "else -> b") == ["empty"]


def test_overlaps_past_the_cap_are_owned_up_to(monkeypatch):
    monkeypatch.setattr(overlaps, "MAX_OVERLAPS", 50)
    report = check(*["when x < 1 -> a"] * 500, "else -> b")
    assert len(report.findings) == 50
    assert "only the first 50" in str(report)
    assert report.as_json()["notes"] == report.notes != []


def hard_chain(inputs=150):
    rng = random.Random(0)
    rules = [
        " and ".join(f"{rng.choice(['', 'not '])}v{at}" for at in rng.sample(range(inputs), 3))
        for _ in range(int(4.26 * inputs))
    ]
    return "\n".join(f"    {'elif' if at else 'if'} {rule} -> 1" for at, rule in enumerate(rules))


def test_running_out_of_work_is_undecided_and_keeps_earlier_findings(cli, tmp_path):
    text = f"when x < 1 -> 0\nwhen x > 1:\n{hard_chain()}\n"
    report = check(text, max_steps=200_000)
    assert [(each.kind, each.line) for each in report.findings] == [("gap", 1), ("undecided", 3)]
    assert not report.ok
    assert report.steps == check(text, max_steps=200_000).steps
    (tmp_path / "hard.rules").write_text(text)
    assert cli("check", "hard.rules", "--max-steps", 200_000).returncode == 3


@pytest.mark.parametrize("limit", [1, 10, 100, 1000])
def test_no_limit_turns_a_fault_into_a_pass(limit):
    assert not check(
        *(f"when {2 * k} <= x <= {2 * k + 2} -> 1" for k in range(50)), max_steps=limit
    ).ok


def test_steps_grow_with_the_size_of_a_chain():
    def steps(arms):
        return check(
            "if x <= 0 -> 0", *(f"elif x <= {k} -> 1" for k in range(1, arms)), "else -> 2"
        ).steps

    assert steps(2000) < 12 * steps(200)


def test_depth_1000_needs_no_recursion():
    down = [f"{' ' * at}if x{at} > 0:" for at in range(1000)]
    up = [f"{' ' * at}else -> 0" for at in reversed(range(1000))]
    assert "depth 1,000" in check(*down, f"{' ' * 1000}-> 1", *up).summary


def test_the_three_ways_to_write_a_tree_have_its_shape(examples):
    assert shape(rulec.load(examples / "textbook.rules")) == (4, 3, 3)
    assert shape(rulec.parse("when x < 1 -> a\nwhen x = 1 -> b\nelse -> c")) == (3, 1, 1)
    assert shape(rulec.parse("-> a")) == (1, 0, 0)


class TestWarnings:
    BANDS = "if hr <= 106 -> 1", "elif hr >= 107 -> 3", "else -> 0"

    def test_sliver_passes_unless_strict(self):
        assert found(*self.BANDS) == [("sliver", "106 < hr < 107")]
        assert check(*self.BANDS).ok
        assert not check(*self.BANDS, strict=True).ok

    def test_a_wide_hole_or_one_between_codes_is_no_sliver(self):
        assert not found("if hr <= 100 -> 1", "elif hr >= 120 -> 3", "else -> 0")
        assert not found("when code = 1 -> a", "when code = 2 -> b", "else -> c")

    @pytest.mark.parametrize("for_men", [("<= 106", "> 106"), ("<= 106.5", "> 106.5")])
    def test_a_sliver_is_found_whatever_other_rows_end_near_it(self, for_men):
        women = [f"when sex = f and hr {band} -> 1" for band in ("<= 106", ">= 107")]
        men = [f"when sex = m and hr {band} -> 1" for band in for_men]
        for rows in permutations(women + men):
            assert found(*rows, "else -> 0") == [("sliver", "106 < hr < 107 and sex = f")]

    def test_a_sliver_is_reported_whole(self):
        rows = "if hr >= 107 -> 3", "elif hr <= 106 and ill -> 1", "elif hr <= 106 -> 2"
        assert found(*rows, "else -> 0") == [("sliver", "106 < hr < 107")]

    def test_a_hole_that_a_band_reaches_into_is_no_sliver(self):
        assert not found("if x <= 1 -> a", "elif x <= 1.5 -> b", "elif x >= 2 -> c", "else -> d")

    def test_slivers_of_a_long_table_take_work_in_proportion(self):
        rows = [
            f"when s = {s} and {2 * k} <= x <= {2 * k + 1} -> 1" for k in range(300) for s in "fm"
        ]
        report = check(*rows, "else -> 0", max_steps=100_000)
        assert [each.kind for each in report.findings] == ["sliver"] * 299

    def test_a_misspelt_claim_is_not_called_proved(self):
        tree = "if age < 65 -> accept", "else -> decline"
        assert kinds(*tree, "require age >= 60 -> outcome != acept") == ["vacuous"]
        assert not kinds(*tree, "require age >= 60 -> outcome != refer")
        report = check("if age < 65 -> 2", "else -> 1", "monotone outcome increasing in agee")
        assert [each.help for each in report.findings] == [("did you mean age?",)]
        assert not report.proved

    def test_redundant(self):
        inner = "    else -> b", "else -> c"
        assert kinds("if x > 4:", "    if x > 2 and y < 1 -> a", *inner) == ["redundant"]
        assert kinds("if x > 4 or z:", "    if (x > 4 or z) and y < 1 -> a", *inner) == [
            "redundant"
        ]

    def test_both_ends_of_a_band_are_not_redundant(self):
        for band in "4 < x <= 7", "x > 4 and x <= 7":
            assert not found("if x > 4:", f"    if {band} -> a", "    else -> b", "else -> c")
        assert not found("if x < 30 -> a", "elif x >= 30 -> b")

    def test_blank(self):
        declared = "input x: real or missing"
        assert found(declared, "if x < 1 -> a", "else -> b") == [("blank", "x is missing")]
        assert kinds(declared, "when x < 1 -> a", "when not (x < 1) -> b") == ["blank"]

    def test_a_written_is_missing_silences_blank(self):
        declared = "input x: real or missing"
        assert not found(declared, "if x is not missing and x < 1 -> a", "else -> b")
        assert not found(
            declared, "if x < 1 -> a", "else:", "  if x is missing -> b", "  else -> c"
        )

    def test_vacuous(self):
        assert kinds("assume x > 0", "-> a", "example x = 0 -> a") == ["vacuous"]

    def test_stale(self, examples):
        text = str(
            rulec.learn(examples / "penguins.csv", "species", inputs=["body_mass_g"], max_depth=1)
        )
        assert not found(text)
        assert kinds(
            text.replace("body_mass_g <= ", "body_mass_g <= 1").replace(
                "body_mass_g > ", "body_mass_g > 1"
            )
        ) == ["stale"]


def test_an_example_on_a_rounded_input_is_rounded_first():
    spec = "input bmi: decimal(1) rounded", "when bmi <= 24.9 -> a", "when bmi >= 25 -> b"
    assert not found(*spec, "example bmi = 24.96 -> b")
    (wrong,) = check(*spec, "example bmi = 24.96 -> a").findings
    assert wrong.witness == {"bmi": 24.96}


def test_an_example_in_a_gap_is_false():
    assert kinds("when x < 1 -> a", "example x = 2 -> a") == ["gap", "example"]


def test_no_answer_on_purpose_fails_a_comparison_and_is_skipped_by_monotone():
    tree = "if x < 1 -> 1", "elif x < 2 -> missing"
    assert kinds(*tree, "else -> 2", "require true -> outcome != 5") == ["require"]
    assert not found(*tree, "else -> 2", "monotone outcome increasing in x")
    assert kinds(*tree, "else -> 0", "monotone outcome increasing in x") == ["monotone"]


def test_check_wants_a_spec():
    with pytest.raises(rulec.RulecError, match=r"rulec\.load"):
        rulec.check("bands.rules")


def test_published_tables(cases):
    expected = json.loads((cases / "published" / "expected.json").read_text())
    for name, case in expected.items():
        spec = rulec.load(cases / "published" / name)
        report = rulec.check(spec, strict=True)
        assert (report.ok, sorted({each.kind for each in report.findings})) == (
            case["ok"],
            case["kinds"],
        )
        for kind in "gap", "overlap":
            regions = [
                parse_condition(each.region, spec) for each in report.findings if each.kind == kind
            ]
            for point in case[f"{kind}_points"]:
                row = oracle.snap_row(spec, point)
                assert any(oracle.holds(each, row, oracle.types_of(spec)) for each in regions)
        for scored in case["scored"]:
            got = rulec.predict(spec, {input: [value] for input, value in scored["row"].items()})
            first = {output: got[output][0] for output in got} if isinstance(got, dict) else got[0]
            assert first == scored["outcome"]


def test_an_outcome_that_rounds_past_its_bounds_is_still_held_to_a_claim():
    assert kinds("output p: float32 in [0, 1)", "-> 0.9999999999", "require true -> p < 0.5") == [
        "require"
    ]


@pytest.mark.parametrize("assumed", ["", "assume b > 0"])
def test_monotone_in_a_declared_input_that_no_branch_tests_is_vacuous(assumed):
    lines = ["input a: real", "input b: real", assumed, "if a > 0 -> 1", "else -> 0"]
    report = check(*lines, "monotone outcome increasing in b")
    assert ([each.kind for each in report.findings], report.proved) == (["vacuous"], [])
