"""Counting the rows that fell to `else` because it `takes blanks and new labels`.

A row has fallen if it holds such a value in an input that a branch which it passed over tests.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rulec.data.convert.cells import Array, Mask
from rulec.data.convert.columns import Column
from rulec.geometry.lowering import Program
from rulec.geometry.regions import EVERYWHERE, tested_axes
from rulec.spec.blanks import written_inputs
from rulec.spec.model import ROOT, Keyword, Spec
from rulec.spec.printer import show_name
from rulec.support.prose import counted, listed


class Fallen(NamedTuple):
    rows: int = 0
    inputs: frozenset[str] = frozenset()
    is_sure: bool = True  # if not, these rows hold such a value, but may have met no test of it

    def plus(self, other: Fallen) -> Fallen:
        return Fallen(self.rows + other.rows, self.inputs | other.inputs, other.is_sure)

    def report(self, total: int) -> None:
        if self.rows:
            names = listed(sorted(map(show_name, self.inputs)), last="or")
            what = f"a blank or a new label in {names}"
            what = f"went to `else` for {what}" if self.is_sure else f"had {what}, left to `else`"
            logging.getLogger("rulec").warning(f"{self.rows:,} of {counted(total, 'row')} {what}")


def written_blanks(spec: Spec) -> set[str]:
    """The inputs in which a blank is an ordinary value, as they are declared `or missing`."""
    return {each.name for each in written_inputs(spec) if each.type.missing}


def strange(column: Column, blank_is_written: bool) -> Mask:
    """The rows with a value that only the statement lets in."""
    found = np.zeros(len(column), np.bool_) if blank_is_written else column.blanks()
    if column.type.labels and len(column.labels) > len(column.type.labels):
        return np.asarray(found | (column.values >= len(column.type.labels)))
    return found


def passed_over(program: Program) -> Array:
    """For each leaf, and then for no leaf, a bit for each tested input in words of 64."""
    spec, bit = program.spec, {axis: 1 << at for at, axis in enumerate(program.tested)}
    passed = {ROOT: 0}
    for parent, block in spec.blocks.items():
        earlier = 0
        for node in block:
            own = program.conditions[node] or EVERYWHERE
            wanted = sum(bit[axis] for axis in own.box)  # a branch that takes the value by name
            is_when = spec.nodes[node].keyword is Keyword.WHEN
            passed[node] = passed[parent] | (0 if is_when else earlier & ~wanted)
            earlier |= sum(bit[axis] for axis in tested_axes(own))
    size = 8 * (len(bit) // 64 + 1)
    rows = [*(passed[node].to_bytes(size, "little") for node in spec.leaves), bytes(size)]
    return np.frombuffer(b"".join(rows), "<u8").reshape(len(rows), -1).copy()


def count_fallen(spec: Spec, passed: Array, columns: Iterable[Column], leaves: Array) -> Fallen:
    """The kernel counts the same as it walks. `columns` are the tested ones, in order."""
    fell, names, written = np.zeros(len(leaves), np.bool_), set(), written_blanks(spec)
    for at, column in enumerate(columns):
        rows = np.flatnonzero(strange(column, column.name in written))
        words = passed[np.maximum(leaves[rows], -1), at // 64]
        if len(rows := rows[words & np.uint64(1 << at % 64) > 0]):
            fell[rows] = True
            names.add(column.name)
    return Fallen(int(np.count_nonzero(fell)), frozenset(names))
