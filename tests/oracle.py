"""A slow, plain reading of a Spec that shares no code with the product: the tests' oracle.

A row maps each input to an exact value: Decimal, date, bool, str, or None for missing.
"""

import itertools
import operator
from datetime import date, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal

import numpy as np

from rulec.spec.conditions import And, Compare, Constant, IsMissing, Member, Not, Or, Within, atoms
from rulec.spec.model import ROOT, Example, Keyword, Require
from rulec.spec.types import Kind

OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ROUNDINGS = {"nearest": ROUND_HALF_UP, "down": ROUND_FLOOR, "up": ROUND_CEILING}


def exact(value):
    """The exact value that a piece of data stands for."""
    if isinstance(value, (float, np.floating)):
        return None if np.isnan(value) else Decimal(str(value))
    if isinstance(value, (int, np.integer)) and not isinstance(value, bool):
        return Decimal(int(value))
    return value


def snapped(type, value):
    if value is not None and type.rounding:
        if value.is_finite() and abs(value) < 10**6:  # float noise is not off the grid
            nearest = round(value, type.places)
            steps = abs(nearest).scaleb(type.places)
            noise = Decimal(1).scaleb(max(-9, steps.adjusted() - 13 if steps else -9) - type.places)
            value = nearest if abs(value - nearest) <= noise else value
        return value.quantize(Decimal(1).scaleb(-type.places), ROUNDINGS[type.rounding])
    if value is not None and type.kind is Kind.FLOAT32:
        return exact(np.float32(float(value)))
    return value


def inside(interval, value, key=lambda value: value):
    low, high, low_closed, high_closed = interval
    above = low is None or key(low) < key(value) or (low_closed and low == value)
    return above and (high is None or key(value) < key(high) or (high_closed and high == value))


def in_type(type, value):
    """For a value that is already snapped."""
    if value is None:
        return type.missing
    if type.kind in (Kind.LABELS, Kind.ORDERED):
        return value in type.labels
    if type.is_number and not value.is_finite():
        return False
    if type.kind in (Kind.INTEGER, Kind.DECIMAL):
        ticks = value.scaleb(type.places)
        if ticks != ticks.to_integral_value():
            return False
    return type.bounds is None or inside(type.bounds, value)


def holds(condition, row, types):
    match condition:
        case Constant(value):
            return value
        case Not(part):
            return not holds(part, row, types)
        case And(parts):
            return all(holds(part, row, types) for part in parts)
        case Or(parts):
            return any(holds(part, row, types) for part in parts)
        case IsMissing(name, negated):
            return (row[name] is None) != negated
    value, type = row[condition.name], types[condition.name]
    if value is None:
        return False
    key = type.labels.index if type.kind is Kind.ORDERED else lambda value: value
    match condition:
        case Compare(_, "=" | "!=" as sign, other):
            return (value == other) == (sign == "=")
        case Compare(_, sign, other):
            return OPERATORS[sign](key(value), key(other))
        case Within(_, interval, negated):
            return inside(interval, value, key) != negated
        case Member(_, values, negated):
            return (value in values) != negated


def types_of(spec):
    return {each.name: each.type for each in spec.inputs}


def assumed(spec, row):
    return all(holds(each.condition, row, types_of(spec)) for each in spec.assumptions)


def matching(spec, parent, row):
    """The branches of a block whose own condition holds."""
    types = types_of(spec)
    return [
        index
        for index in spec.blocks[parent]
        if (condition := spec.nodes[index].condition) is not None and holds(condition, row, types)
    ]


def taking(spec, parent, row):
    """The branches of a block that take a row which enters it."""
    block, matches = spec.blocks[parent], matching(spec, parent, row)
    if not matches:
        return block[-1:] if spec.nodes[block[-1]].condition is None else []
    return matches[:1] if spec.nodes[block[0]].keyword is Keyword.IF else matches


def reached(spec, row):
    """Every node that a snapped row reaches, with ROOT."""
    found = [ROOT]
    for node in found:
        if node in spec.blocks:
            found.extend(taking(spec, node, row))
    return found


def names_tested(spec):
    conditions = [each.condition for each in (*spec.nodes, *spec.assumptions) if each.condition]
    return {atom.name for condition in conditions for atom in atoms(condition)}


def snap_row(spec, row):
    types = types_of(spec)
    return {name: snapped(types[name], exact(value)) for name, value in row.items()}


def leaf_of(spec, row):
    """The node of the one leaf that answers a raw row, or None if scoring must refuse it."""
    row, types = snap_row(spec, row), types_of(spec)
    if not all(in_type(types[name], row[name]) for name in names_tested(spec)):
        return None
    leaves = [node for node in reached(spec, row) if node in spec.leaves]
    return leaves[0] if len(leaves) == 1 and assumed(spec, row) else None


def named_values(specs, name):
    conditions = [
        each.condition
        for spec in specs
        for each in (*spec.nodes, *spec.assumptions)
        if each.condition
    ]
    values = set()
    for claim in (claim for spec in specs for claim in spec.claims):
        if isinstance(claim, Example):
            values.update(value for input, value in claim.inputs if input == name)
        elif condition := claim.condition if isinstance(claim, Require) else claim.where:
            conditions.append(condition)
    for atom in (atom for condition in conditions for atom in atoms(condition)):
        if atom.name == name and not isinstance(atom, IsMissing):
            ends = atom.interval[:2] if isinstance(atom, Within) else getattr(atom, "values", None)
            values.update(ends or [atom.value])
    for bounds in (types_of(spec)[name].bounds for spec in specs):
        values.update(bounds[:2] if bounds else ())
    return values - {None}


def probes(type, named):
    """Values of a type at, between and beyond all the named ones."""
    if type.kind is Kind.BOOLEAN:
        values = {False, True}
    elif type.is_label:
        values = {*type.labels, *named, "unnamed"}
    elif type.kind is Kind.DATE:
        values = {
            day + timedelta(step) for day in named or [date(2020, 1, 1)] for step in (-1, 0, 1)
        }
    elif type.kind in (Kind.INTEGER, Kind.DECIMAL):
        unit = Decimal(1).scaleb(-type.places)
        values = {
            each.quantize(unit) + step * unit for each in named or [unit] for step in (-1, 0, 1)
        }
    else:
        ends = sorted(named or [Decimal(0)])
        between = [(low + high) / 2 for low, high in itertools.pairwise(ends)]
        values = {snapped(type, each) for each in (ends[0] - 1, *ends, *between, ends[-1] + 1)}
    return [value for value in [*sorted(values), None] if in_type(type, value)]


def all_rows(spec, *others):
    """A row from every cell of the first spec's space, cut by the values that any spec names."""
    names = [each.name for each in spec.inputs]
    axes = [probes(each.type, named_values((spec, *others), each.name)) for each in spec.inputs]
    return [dict(zip(names, values, strict=True)) for values in itertools.product(*axes)]
