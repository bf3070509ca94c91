"""A spec as JSON that a few lines in any language can walk. docs/exporting.md has the format."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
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
    spec, tests = program.spec, Tests(program)
    chosen = answers(spec, output)
    outcomes = {node: {each.name: each.values[node] for each in chosen} for node in spec.leaves}
    lists = {
        "inputs": [variable(each.name, each.type) for each in spec.inputs],
        "outputs": [variable(each.name, each.type) for each in chosen],
        "demands": demands(tests),
        "nodes": nodes_of(program, tests, outcomes),
    }
    return document(VERSION, {"branches": spec.blocks[ROOT]}, lists)


def nodes_of(program: Program, tests: Tests, outcomes: Mapping[int, Json]) -> list[Json]:
    spec, nodes = program.spec, []
    for index, node in enumerate(spec.nodes):
        entry: Json = {"test": tests.regions([program.conditions[index]])}
        if node.condition is not None:
            entry["text"] = show_condition(node.condition)
        if node.leaf is None:
            entry["branches"] = spec.blocks[index]
        else:
            entry |= {"leaf": spec.leaf_names[index], "outcome": outcomes[index]}
        if stats := node.leaf and node.leaf.stats:
            known = {"n": stats.n, "sd": stats.sd, "counts": stats.counts or None}
            entry["stats"] = {key: value for key, value in known.items() if value is not None}
        nodes.append(entry)
    return nodes


def demands(tests: Tests) -> list[Json]:
    return [
        {"test": test, "reason": f"{axis.name} {otherwise}" if axis else otherwise}
        for test, axis, otherwise in tests.demands()
    ]


def document(version: int, short: Json, lists: Mapping[str, Sequence[Json]]) -> str:
    """One entry on each line, so that a change to the spec makes a small diff."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain).encode
    members = [f'"format": "rulec", "version": {version}']
    members += [f'"{key}": {encode(value)}' for key, value in short.items()]
    for key, entries in lists.items():
        members.append(f'"{key}": [' + ",".join(f"\n  {encode(each)}" for each in entries) + "]")
    return "{" + ",\n ".join(members) + "}\n"


def _plain(value: Decimal | date) -> object:
    return value.isoformat() if isinstance(value, date) else as_datum(value)


def variable(name: str, type: Type) -> Json:
    labels = {"labels": type.labels} if type.labels else {}
    return {"name": name, "kind": type.kind.value, "type": show_type(type), **labels}


class Tests(Target[Json]):
    def subject(self, name: str) -> Json:
        return {"input": name}

    def compare(self, axis: NumberAxis, operator: Operator, limit: Limit) -> Json:
        value = float(limit) if isinstance(limit, Decimal) else limit
        return {"op": operator, **self.subject(axis.name), "value": value}

    def among(self, axis: LabelAxis, labels: Sequence[Value], negated: bool) -> Json:
        return {"op": "not in" if negated else "in", **self.subject(axis.name), "value": labels}

    def is_missing(self, axis: Axis, negated: bool = False) -> Json:
        return {"op": "present" if negated else "missing", **self.subject(axis.name)}

    def on_grid(self, axis: NumberAxis) -> Json:
        return {"op": "places", **self.subject(axis.name), "value": axis.type.places}

    def every(self, parts: list[Json]) -> Json:
        return parts[0] if len(parts) == 1 else {"op": "all", "tests": parts}

    def some(self, parts: list[Json]) -> Json:
        return parts[0] if len(parts) == 1 else {"op": "any", "tests": parts}
