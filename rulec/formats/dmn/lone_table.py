"""One DMN decision table of constants, with its faults kept for `check` to show.

    UNIQUE    `when` branches, which must not overlap
    FIRST     an `if` chain
    PRIORITY  an `if` chain, sorted by the order of the allowed outputs
    ANY       an `if` chain, once overlapping rules are proved to agree; otherwise `when`
              branches that overlap only where they disagree

Rule 3 of the table is the leaf R3, wherever it ends up.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

from rulec.formats.dmn.columns import (
    Column,
    Definitions,
    declare_input,
    declare_output,
    listed_values,
    own,
    rule_entries,
    rule_remarks,
    stray_values,
    text_of,
)
from rulec.formats.read.assembling import (
    Rule,
    as_real,
    assemble,
    at,
    named_values,
    refuse_empty_text,
    rule_block,
)
from rulec.formats.read.conforming import TRUE, both, conform, negation
from rulec.formats.shared.unary_tests import parse_literal, parse_tests
from rulec.geometry.describing import describe_box
from rulec.geometry.lowering import lower
from rulec.geometry.paths import Block
from rulec.geometry.regions import EVERYWHERE
from rulec.language.parser import parse_condition
from rulec.spec.conditions import Condition, Constant, atoms
from rulec.spec.diagnostics import SpecError
from rulec.spec.model import (
    DEFAULT_OUTPUT,
    ROOT,
    Assume,
    Decision,
    Leaf,
    Node,
)
from rulec.spec.printer import show_condition
from rulec.spec.types import Value, Variable
from rulec.support.errors import FormatError
from rulec.support.prose import listed

SINGLE_HIT = ("UNIQUE", "FIRST", "PRIORITY", "ANY")


def read_table(
    document: Element, path: Path, owner: Element, table: Element, defaults: bool
) -> Decision:
    policy = table.get("hitPolicy", "UNIQUE")
    definitions = Definitions(document, path)
    inputs = [definitions.input(each) for each in table.findall("input")]
    heads = table.findall("output")
    if not heads:
        raise FormatError("the table has no output")
    outputs = [
        definitions.output(head, _output_name(head, owner, heads), owner, len(heads) == 1)
        for head in heads
    ]
    notes = [*definitions.notes, *_input_notes(inputs, document)]
    variables, assumptions, rules = _read_rules(table.findall("rule"), inputs, outputs, notes)
    with at("the default output"):
        default = Leaf(tuple(_outcome(head.find("defaultOutputEntry")) for head in heads))
    leaves = [*(leaf for _, leaf, _ in rules), default]
    results = [
        declare_output(column, [leaf.values[position] for leaf in leaves])
        for position, column in enumerate(outputs)
    ]
    notes += _output_notes(outputs, leaves)
    if policy == "PRIORITY" and any(listed_values(each.allowed) for each in outputs):
        rules = _by_priority(rules, outputs)
    elif policy == "PRIORITY":
        notes.append("No output lists its values by priority, so rules that overlap must agree.")
        policy = "ANY"
    spec = assemble(rule_block(rules, False, default), variables, results, assumptions=assumptions)
    spec = _with_own_assumption(spec, own(table, "assume"))

    ordered = policy != "UNIQUE"
    if policy == "ANY" and rules:
        kept, ordered = settle_agreement(spec, rules)
        names = {leaf.name for _, leaf, _ in kept}
        if needless := [leaf.name for _, leaf, _ in rules if leaf.name not in names]:
            notes.append(
                f"Left out, since earlier rules give the same answers: {listed(needless)}."
            )
        rules = kept
    otherwise = None
    has_default = defaults and any(value is not None for value in default.values)
    if has_default and not rules:
        otherwise = default
    elif has_default and (uncovered := _uncovered(spec)):
        otherwise = default
        notes.append(
            f"The rules leave a gap, which gets the default output: none takes {uncovered}, for "
            "one. To have `check` list it all, import with --no-defaults."
        )
    if otherwise is None and rules and rules[-1][0] == TRUE and (ordered or len(rules) == 1):
        *rules, (_, otherwise, _) = rules
    return replace(spec, nodes=_nodes(rules, ordered, otherwise), header=tuple(notes))


def _output_name(head: Element, owner: Element, heads: Sequence[Element]) -> str:
    fallback = (owner.get("name") or DEFAULT_OUTPUT) if len(heads) == 1 else ""
    return own(head, "name") or head.get("name") or head.get("label") or fallback


def _outcome(entry: Element | None) -> Value | None:
    text = text_of(entry)
    value = None if text in ("", "-") else parse_literal(text)
    return as_real(value) if isinstance(value, Decimal) else value


def _read_rules(
    rows: Sequence[Element], inputs: Sequence[Column], outputs: Sequence[Column], notes: list[str]
) -> tuple[list[Variable], list[Condition], list[Rule]]:
    tests: list[list[Condition]] = [[] for _ in inputs]
    parsed: dict[tuple[str, str], Condition] = {}
    leaves = []
    for number, row in enumerate(rows, 1):
        cells, results = rule_entries(row, number, len(inputs), len(outputs))
        for column, cell, found in zip(inputs, cells, tests, strict=True):
            key = text_of(cell), column.name
            if key not in parsed:
                with at(f"rule {number}, {column.name}"):
                    parsed[key] = parse_tests(*key)
                    refuse_empty_text(x for atom in atoms(parsed[key]) for x in named_values(atom))
            found.append(parsed[key])
        with at(f"rule {number}"):
            leaves.append(Leaf(tuple(map(_outcome, results)), f"R{number}"))

    by_name: dict[str, list[int]] = {}
    for position, column in enumerate(inputs):
        by_name.setdefault(column.name, []).append(position)
    declared = {
        name: declare_input(
            [inputs[x] for x in shared], [test for x in shared for test in tests[x]]
        )
        for name, shared in by_name.items()
    }
    conformed = cache(lambda test, name: conform(test, declared[name][0]))
    outside = cache(lambda test, name: stray_values(test, declared[name][0]))
    rules: list[Rule] = []
    straying: dict[str, None] = {}
    for position, (row, leaf) in enumerate(zip(rows, leaves, strict=True)):
        remarks = [rule_remarks(row)]
        parts = []
        for column, found in zip(inputs, tests, strict=True):
            if isinstance(found[position], Constant):
                continue
            with at(f"rule {position + 1}"):
                parts.append(conformed(found[position], column.name))
            if strays := outside(found[position], column.name):
                remarks.append(f"{column.name} is not allowed to be {listed(strays, 5, 'or')}")
                straying[f"R{position + 1}"] = None
        rules.append((both(*parts), leaf, " ".join(" ".join(remarks).split())))
    if straying:
        notes.append(f"An entry is outside its input's allowed values in {listed([*straying])}.")
    assumptions = [assumed for _, assumed in declared.values() if assumed != TRUE]
    return [variable for variable, _ in declared.values()], assumptions, rules


def _input_notes(inputs: Sequence[Column], document: Element) -> list[str]:
    known = {each.get("name") for each in document}
    computed = [x.name for x in inputs if x.name not in known and re.search(r"[-+*/(<>=]", x.name)]
    if not computed:
        return []
    return [f"Each of these expressions is an input, for the data to supply: {listed(computed)}."]


def _output_notes(outputs: Sequence[Column], leaves: Sequence[Leaf]) -> list[str]:
    notes = []
    for position, column in enumerate(outputs):
        allowed = {None, *listed_values(column.allowed)}
        strays = [
            leaf.name or "the default" for leaf in leaves if leaf.values[position] not in allowed
        ]
        if len(allowed) > 1 and strays:
            notes.append(f"{column.name} is outside its allowed values in {listed(strays)}.")
    return notes


def _by_priority(rules: list[Rule], outputs: Sequence[Column]) -> list[Rule]:
    ranks = [{x: rank for rank, x in enumerate(listed_values(each.allowed))} for each in outputs]

    def priority(rule: Rule) -> list[int]:
        pairs = zip(ranks, rule[1].values, strict=True)
        return [len(rank) if value is None else rank.get(value, len(rank)) for rank, value in pairs]

    return sorted(rules, key=priority)


def _with_own_assumption(spec: Decision, text: str | None) -> Decision:
    if text is None:
        return spec
    try:
        return replace(spec, assumptions=(*spec.assumptions, Assume(parse_condition(text, spec))))
    except SpecError as error:
        raise FormatError(f"rulec:assume cannot be read: {error.findings[0].message}") from None


def _block(spec: Decision) -> Block:
    program = lower(spec)
    return Block(program, program.search(), ROOT, program.assumed or EVERYWHERE)


def settle_agreement(spec: Decision, rules: list[Rule]) -> tuple[list[Rule], bool]:
    """The rules of an ANY table that add anything, and whether they are ordered."""
    alike: dict[object, dict[Condition, Rule]] = {}
    for rule in rules:
        alike.setdefault(rule[1].values, {}).setdefault(rule[0], rule)
    adding = [_adding(spec, list(each.values())) for each in alike.values()]
    kept = {rule[1].name for each in adding for rule in each}
    rules = [rule for rule in rules if rule[1].name in kept]

    block = _block(replace(spec, nodes=rule_block(rules, ordered=False)))
    search, live = block.search, block.live

    def overlaps(agreeing: bool) -> Iterator[tuple[int, int]]:
        for first, second in map(sorted, block.pairs()):
            if (rules[first][1].values == rules[second][1].values) == agreeing:
                shared = search.intersect(block.entering, live[first], live[second])
                if search.find(shared) is not None:
                    yield first, second

    if len(alike) == 1 or not any(overlaps(agreeing=False)):
        return rules, True
    outside: list[list[Condition]] = [[] for _ in rules]
    for first, second in sorted(overlaps(agreeing=True)):
        outside[second].append(negation(rules[first][0]))
    return [
        (both(condition, *others), leaf, comment)
        for (condition, leaf, comment), others in zip(rules, outside, strict=True)
    ], False


def _adding(spec: Decision, rules: list[Rule]) -> list[Rule]:
    """Without those that the earlier ones cover. One that takes nothing is a fault, and stays."""
    if len(rules) == 1:
        return rules
    block = _block(replace(spec, nodes=rule_block(rules, ordered=True)))
    search = block.search
    reached = {node for node, region in block.regions() if search.find(region) is not None}
    return [
        rule
        for node, rule in enumerate(rules)
        if node in reached
        or search.find(search.intersect(block.entering, block.live.get(node))) is None
    ]


def _uncovered(spec: Decision) -> str | None:
    """Some inputs that no rule takes."""
    block = _block(spec)
    box = block.search.find(block.leftover)
    return None if box is None else show_condition(describe_box(box, block.program.axes))


def _nodes(rules: Sequence[Rule], ordered: bool, otherwise: Leaf | None) -> tuple[Node, ...]:
    """A leaf that is still in its rule's place needs no name."""
    nodes = rule_block(rules, ordered, otherwise)
    leaves = [node.leaf for node in nodes if node.leaf]
    if all(leaf.name in (None, f"R{number}") for number, leaf in enumerate(leaves, 1)):
        leaves = [replace(leaf, name=None) for leaf in leaves]
    else:
        leaves = [replace(leaf, name=leaf.name or "default") for leaf in leaves]
    return tuple(replace(node, leaf=leaf) for node, leaf in zip(nodes, leaves, strict=True))
