"""A spec as JSON that a few lines in any language can walk. docs/exporting.md has the format."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from rulec.formats.write.answers import answers
from rulec.formats.write.targets import Limit, Target
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.lowering import Program
from rulec.geometry.witnesses import as_datum
from rulec.spec.conditions import Operator
from rulec.spec.model import ROOT
from rulec.spec.printer import show_condition, show_type
from rulec.spec.types import Type, Value

VERSION = 1
Json = dict[str, Any]


def write_json(program: Program, *, output: str | None = None) -> str:
    spec, tests = program.spec, _Tests(program)
    chosen = answers(spec, output)
    nodes = []
    for index, node in enumerate(spec.nodes):
        entry: Json = {"test": tests.regions([program.conditions[index]])}
        if node.condition is not None:
            entry["text"] = show_condition(node.condition)
        if node.leaf is None:
            entry["branches"] = spec.blocks[index]
        else:
            entry["leaf"] = spec.leaf_names[index]
            entry["outcome"] = {each.name: each.values[index] for each in chosen}
        if stats := node.leaf and node.leaf.stats:
            known = {"n": stats.n, "sd": stats.sd, "counts": stats.counts or None}
            entry["stats"] = {key: value for key, value in known.items() if value is not None}
        nodes.append(entry)
    lists = {
        "inputs": [_variable(each.name, each.type) for each in spec.inputs],
        "outputs": [_variable(each.name, each.type) for each in chosen],
        "demands": [
            {"test": test, "reason": f"{axis.name} {otherwise}" if axis else otherwise}
            for test, axis, otherwise in tests.demands()
        ],
        "nodes": nodes,
    }
    # One entry on each line, so that a change to the spec makes a small diff.
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain).encode
    members = [f'"format": "rulec", "version": {VERSION}', f'"branches": {spec.blocks[ROOT]}']
    for key, entries in lists.items():
        members.append(f'"{key}": [' + ",".join(f"\n  {encode(each)}" for each in entries) + "]")
    return "{" + ",\n ".join(members) + "}\n"


def _plain(value: Decimal | date) -> object:
    return value.isoformat() if isinstance(value, date) else as_datum(value)


def _variable(name: str, type: Type) -> Json:
    return {"name": name, "kind": type.kind.value, "type": show_type(type)}


class _Tests(Target[Json]):
    def compare(self, axis: NumberAxis, operator: Operator, limit: Limit) -> Json:
        value = float(limit) if isinstance(limit, Decimal) else limit
        return {"op": operator, "input": axis.name, "value": value}

    def among(self, axis: LabelAxis, labels: Sequence[Value], negated: bool) -> Json:
        return {"op": "not in" if negated else "in", "input": axis.name, "value": labels}

    def is_missing(self, axis: Axis, negated: bool = False) -> Json:
        return {"op": "present" if negated else "missing", "input": axis.name}

    def on_grid(self, axis: NumberAxis) -> Json:
        return {"op": "places", "input": axis.name, "value": axis.type.places}

    def every(self, parts: list[Json]) -> Json:
        return parts[0] if len(parts) == 1 else {"op": "all", "tests": parts}

    def some(self, parts: list[Json]) -> Json:
        return parts[0] if len(parts) == 1 else {"op": "any", "tests": parts}
