"""The shape of a sum: its terms are blocks of bands, and a band is a leaf or another block."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rulec.learner.work import Floats, Ints

EVERYTHING = 0  # the slot of the base, which every row has


@dataclass(eq=False, slots=True)
class Band:
    rows: Ints  # positions in the sample
    weight: float
    slot: int  # while it is a leaf, its place in the arrays by leaf
    block: Block | None = None


@dataclass(eq=False, slots=True)
class Block:
    """Bands of one input: in its order or, for labels, in that of their values."""

    input: int
    is_labels: bool
    direction: int  # as in `Work`. If it is monotone, its bands are all leaves
    bands: list[Band] = field(default_factory=list)
    blanks: Band | None = None  # if they have a band to themselves

    @property
    def all_bands(self) -> list[Band]:
        return [self.blanks, *self.bands] if self.blanks else self.bands

    @property
    def is_flat(self) -> bool:
        return not any(band.block for band in self.all_bands)

    def blocks(self) -> Iterator[Block]:
        yield self
        for band in self.all_bands:
            if band.block:
                yield from band.block.blocks()

    def leaves(self) -> list[Band]:
        return [band for block in self.blocks() for band in block.all_bands if not band.block]


class Design(NamedTuple):
    """The unknowns are the base, and for each split the height of the step that it makes.

    Shrinking a height draws a band towards its neighbour, and a monotone input only has to keep
    the signs of its heights. Every block averages 0 over its rows, so the base is the average.
    """

    matrix: Floats  # [slot, unknown]: the leaves' values are this times the unknowns
    signs: Floats  # by unknown: the sign that it must have, or 0
    inputs: list[int]  # by height


def design_of(terms: Sequence[Block], slots: int) -> Design:
    size = 1 + sum(len(block.all_bands) - 1 for term in terms for block in term.blocks())
    matrix, signs, inputs = np.zeros((slots, size)), [0], list[int]()
    matrix[EVERYTHING, 0] = 1

    def lay(block: Block, above: list[float]) -> None:
        first, present = len(signs), sum(band.weight for band in block.bands)
        row, beyond, steps = above.copy(), present, len(block.bands) - 1
        for at, band in enumerate(block.bands[:-1]):
            beyond -= band.weight
            row[first + at] = -beyond / (present or 1)
        signs.extend([block.direction] * steps + [0] * bool(block.blanks))
        inputs.extend([block.input] * (len(signs) - first))
        if block.blanks:  # their step is from the average of the other bands
            share, own = block.blanks.weight / (block.blanks.weight + present or 1), above.copy()
            row[first + steps], own[first + steps] = -share, 1 - share
            place(block.blanks, own)
        for at, band in enumerate(block.bands):
            if at:
                row[first + at - 1] += 1
            place(band, row)

    def place(band: Band, row: list[float]) -> None:
        if band.block:
            lay(band.block, row)
        else:
            matrix[band.slot] = row

    for term in terms:
        lay(term, [0.0] * size)
    return Design(matrix, np.array(signs, np.float64), inputs)


def order_labels(terms: Sequence[Block], values: Floats) -> None:
    for block in (block for term in terms for block in term.blocks()):
        if block.is_labels and len(block.bands) > 2 and block.is_flat:
            block.bands.sort(key=lambda band: values[band.slot])
