import itertools
import json
import random
from decimal import Decimal
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest

import rulec
from rulec.formats.shared.unary_tests import parse_tests
from rulec.language.parser import parse_condition
from tests import oracle
from tests.formats.foreign import answer, imported, kinds, sound


def table(rules, policy="UNIQUE", inputs=(("x", "number", ""),), output="", name="d"):
    """A decision; each rule is its entries with ` | ` between them, and the output's last."""

    def entry(tag, text):
        return f"<{tag}><text>{escape(text)}</text></{tag}>"

    heads = [
        f'<input><inputExpression typeRef="{type}"><text>{escape(input)}</text></inputExpression>'
        f"{entry('inputValues', allowed)}</input>"
        for input, type, allowed in inputs
    ]
    rows = [
        f"<rule>{''.join(entry('inputEntry', x) for x in tests)}{entry('outputEntry', last)}</rule>"
        for *tests, last in (rule.split(" | ") for rule in rules)
    ]
    return (
        f'<decision name="{name}"><decisionTable hitPolicy="{policy}">{"".join(heads)}'
        f"<output>{output}</output>{''.join(rows)}</decisionTable></decision>"
    )


@pytest.fixture
def read(tmp_path):
    def read(*tables, **options):
        space = "https://www.omg.org/spec/DMN/20191111/MODEL/"
        text = f'<definitions xmlns="{space}">{"".join(tables)}</definitions>'
        return imported(tmp_path, "table.xml", text, **options)

    return read


def listed_cases(cases):
    for folder in (cases / "dmn").iterdir():
        for name, facts in json.loads((folder / "expected.json").read_text())["files"].items():
            if facts["hit_policy"] != "COLLECT":
                yield folder / name, facts


def test_the_conformance_kit(cases):
    def values(parent, tag):
        def value(element):
            text = element.findtext("{*}value")
            number = text.replace(".", "").isdecimal()
            return Decimal(text) if number else {"true": True, "false": False}.get(text, text)

        return {each.get("name"): value(each) for each in parent.iterfind(tag)}

    ran = 0
    for path in (cases / "dmn" / "tck").glob("*/*.dmn"):
        spec = rulec.import_file(path)
        for case in ElementTree.parse(next(path.parent.glob("*.xml"))).iterfind("{*}testCase"):
            leaf = spec.leaves[oracle.leaf_of(spec, values(case, "{*}inputNode"))]
            result = case.find("{*}resultNode")
            expected = values(result, "{*}expected/{*}component") or {
                result.get("name"): values(result, "{*}expected")[None]
            }
            assert dict(zip([x.name for x in spec.outputs], leaf.values, strict=True)) == expected
            ran += 1
    assert ran == 27


def test_gaps_are_the_published_sets_of_points(cases):
    for path, facts in listed_cases(cases):
        spec = rulec.import_file(path, defaults=False)
        assert rulec.parse(str(spec)) == spec
        gaps = [each.region for each in rulec.check(spec).findings if each.kind == "gap"]
        if "derived" in facts:
            assert bool(gaps) == facts["derived"]["has_gap"], path
        if (boxes := facts.get("asserted", {}).get("gaps")) is None:
            continue
        types, names = oracle.types_of(spec), [each["name"] for each in facts["inputs"]]
        found = [parse_condition(each, spec) for each in gaps]
        published = [list(map(parse_tests, box, names)) for box in boxes]
        for row in oracle.all_rows(spec):
            inside = any(all(oracle.holds(x, row, types) for x in box) for box in published)
            ours = any(oracle.holds(each, row, types) for each in found)
            assert ours == (inside or None in row.values()), (path, row)


def test_overlaps_and_masked_rules_are_the_published_ones(cases):
    for path, facts in listed_cases(cases):
        spec = rulec.parse(str(rulec.import_file(path)))
        rule_at = {spec.nodes[x].span.line: name for x, name in spec.leaf_names.items()}
        findings, asserted = rulec.check(spec).findings, facts.get("asserted", {})
        pairs = facts.get("derived", {}).get("overlapping_pairs")
        pairs = pairs or [each["rules"] for each in asserted.get("overlaps", [])]
        must_not_overlap = facts["hit_policy"] == "UNIQUE" or (
            facts["hit_policy"] == "ANY" and "drools" in path.parts  # these disagree
        )
        found = [[rule_at[x] for x in each.lines] for each in findings if each.kind == "overlap"]
        assert found == [[f"R{x}" for x in pair] for pair in pairs if must_not_overlap], path
        dead = {rule_at[each.line] for each in findings if each.kind == "unreachable"}
        assert dead >= {f"R{each['rule']}" for each in asserted.get("masked", [])}, path


def test_collect_is_a_list(cases):
    spec = rulec.import_file(cases / "dmn" / "dmn-check" / "duplicate_collect.dmn")
    assert spec.steps[-1].is_list


def test_any_allows_overlaps_that_agree(read):
    spec = sound(read(table(["< 5 | 1", "< 3 | 1", "[4..9) | 1", ">= 9 | 2"], "ANY")))
    assert list(spec.leaf_names.values()) == ["R1", "R3", "R4"]


def test_any_shows_only_the_overlaps_that_disagree(read):
    spec = read(table(["< 5 | 1", "[4..9] | 1", ">= 9 | 2"], "ANY"))
    assert [(x.kind, x.region) for x in rulec.check(spec).findings] == [("overlap", "x = 9")]
    assert answer(spec, x=4.5) == 1


def test_priority_follows_the_order_of_the_outputs(read):
    order = '<outputValues><text>"high", "low"</text></outputValues>'
    spec = sound(read(table(['- | "low"', '> 5 | "high"'], "PRIORITY", output=order)))
    assert rulec.assign(spec, {"x": [1, 6]}).tolist() == ["R1", "R2"]


def test_a_default_is_an_else_only_where_rules_leave_room(read):
    default = "<defaultOutputEntry><text>0</text></defaultOutputEntry>"
    assert len(sound(read(table(["< 1 | 1", ">= 1 | 2"], output=default))).leaves) == 2
    partial = table(["< 1 | 1"], output=default)
    assert answer(sound(read(partial)), x=1) == 0
    assert "none takes x >= 1" in str(read(partial))
    assert kinds(read(partial, defaults=False)) == {"gap"}


def test_null_follows_feel(read):
    inputs = [("s", "string", '"a", "b", null'), ("n", "number", "")]
    rules = ['not("a") | - | 1', "- | not(< 5) | 2", "- | null | 3", "- | - | 4"]
    spec = read(table(rules, "FIRST", inputs))
    assert [answer(spec, s=None, n=0), answer(spec, s="a", n=None), answer(spec, s="a", n=5)] == [
        1,
        3,
        2,
    ]


def test_allowed_numbers_are_assumed(read):
    sound(read(table(["1 | 1", "[2..3] | 2"], inputs=[("x", "number", "1, 2, 3")])))


def test_a_label_that_is_not_allowed_leaves_an_empty_rule(read):
    rules = ['"a" | 1', '"B" | 2', '"b" | 3']
    assert kinds(read(table(rules, inputs=[("x", "string", '"a", "b"')]))) == {"empty"}


@pytest.mark.parametrize(
    ("column", "entry", "stray"),
    [(("x", "string", '"a"'), '"a", "B"', "B"), (("x", "number", "[0..9]"), "[0..99]", "99")],
)
def test_an_entry_partly_outside_the_allowed_values_is_noted(column, entry, stray, read):
    text = str(sound(read(table([f"{entry} | 1"], inputs=[column]))))
    assert "allowed values in R1" in text
    assert f"x is not allowed to be {stray}" in text


def test_allowed_values_from_an_imported_model(read, tmp_path):
    parts = (
        '<import namespace="urn:types" name="T"/>',
        table([">= 0 | 1"], inputs=[("x", "T.age", "")]),
    )
    assert "'T' is not in a .dmn file" in str(read(*parts))
    (tmp_path / "broken.dmn").write_text("<")
    (tmp_path / "types.dmn").write_text(
        '<definitions namespace="urn:types"><itemDefinition name="age"><typeRef>count</typeRef>'
        '</itemDefinition><itemDefinition name="count"><typeRef>number</typeRef>'
        "<allowedValues><text>>= 0</text></allowedValues></itemDefinition></definitions>"
    )
    assert "input x: real in [0, inf)" in str(sound(read(*parts)))


def test_lists_in_brackets_and_dates_in_parts(read):
    inputs = [("s", "string", '["a", "b..c", "d"]'), ("day", "date", "")]
    rules = ['["a", "b..c"] | (date(2019, 3, 31)..date(2019,6,30)] | 1', "- | - | 2"]
    text = str(sound(read(table(rules, "FIRST", inputs))))
    assert 's in {a, "b..c"} and 2019-03-31 < day <= 2019-06-30' in text


def test_an_integer_output_stays_whole(read):
    text = table(["- | 1"]).replace("<output>", '<output typeRef="integer">')
    assert "output d: integer" in str(read(text))


@pytest.mark.parametrize("policy", ["UNIQUE", "FIRST", "PRIORITY", "ANY"])
def test_random_tables_against_enumeration(policy, read):
    order = "<outputValues><text>2, 1</text></outputValues>"
    inputs = [(name, "integer", "[0..3]") for name in "xy"]
    for seed in range(25):
        rng = random.Random(seed)
        rules = [
            (*(sorted(rng.choices(range(4), k=2)) for _ in "xy"), rng.choice([1, 1, 1, 2]))
            for _ in range(rng.choice([3, 6, 16]))
        ]
        rows = [f"[{a}..{b}] | [{c}..{d}] | {result}" for (a, b), (c, d), result in rules]
        spec = read(table(rows, policy, inputs, order))
        faults = set()
        for x, y in itertools.product(range(4), repeat=2):
            hits = [result for (a, b), (c, d), result in rules if a <= x <= b and c <= y <= d]
            left = {"UNIQUE": hits, "FIRST": hits[:1], "PRIORITY": sorted(hits)[-1:]}
            results = left.get(policy, list(set(hits)))
            leaf = oracle.leaf_of(spec, {"x": Decimal(x), "y": Decimal(y)})
            found = None if leaf is None else spec.leaves[leaf].values[0]
            assert found == (results[0] if len(results) == 1 else None), seed
            if len(results) != 1:
                faults.add("overlap" if results else "gap")
        masked = {"unreachable"} if policy in ("FIRST", "PRIORITY") else set()
        assert kinds(spec) - masked - {"redundant"} == faults, seed


def test_an_integer_cut_is_whole(read):
    spec = read(table(["<= 7.5 | 1", "> 7.5 | 2"], inputs=[("n", "integer", "")]))
    assert "when n <= 7 " in str(sound(spec))


def test_one_of_several_decisions(read):
    tables = table(["- | 1"], name="first"), table(["- | 2"], name="second")
    with pytest.raises(rulec.OptionError, match="choose 'first' or 'second'"):
        read(*tables, decision="third")
    assert answer(read(*tables, decision="second"), x=0) == 2


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        (["< limit | 1"], "rule 1, x: 'limit' is not a plain"),
        (['< time("12:00:00") | 1'], "time or a duration"),
        (['"a" | 1'], "rule 1, x: it mixes a number with a label"),
        (["1 | 1", '2 | "a"'], "mixes"),
        (["1 | 2 | 3"], "one entry for each column"),
        ([], "no rules"),
    ],
)
def test_refusals(rules, cause, read):
    with pytest.raises(rulec.FormatError, match=cause):
        read(table(rules))


def test_priority_with_no_order_shows_the_overlaps_that_it_cannot_settle(read):
    sound(read(table(["< 5 | 1", ">= 5 | 2"], "PRIORITY")))
    assert kinds(read(table(["<= 5 | 1", ">= 5 | 2"], "PRIORITY"))) == {"overlap"}


def test_allowed_values_may_forbid_null(read):
    spec = sound(read(table(["< 5 | 1", ">= 5 | 2"], inputs=[("x", "number", "not(null)")])))
    assert (spec.inputs[0].type.missing, spec.assumptions) == (False, ())


def test_an_entry_in_another_language_is_refused(read):
    text = table(["true | 1"], inputs=[("x", "boolean", "")])
    with pytest.raises(rulec.FormatError, match="rule 1 is in 'juel'"):
        read(text.replace("<inputEntry>", '<inputEntry expressionLanguage="juel">'))
