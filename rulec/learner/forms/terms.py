"""The shape of a sum: its terms are blocks of bands, and a band is a leaf or another block."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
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

    def neighbours(self) -> Iterable[tuple[Band, Band]]:
        """The pairs of bands that could be one."""
        pairs, blanks = pairwise(self.bands), self.blanks
        return [*pairs, *((band, blanks) for band in self.bands)] if blanks else pairs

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
    blocks: list[Block]


def design_of(terms: Sequence[Block], slots: int) -> Design:
    matrix, signs, inputs, blocks = np.zeros((slots, slots)), [0], list[int](), list[Block]()
    matrix[EVERYTHING, 0] = 1

    def lay(block: Block, above: list[float], start: int) -> None:
        """`above` is the row of the band that holds the block, from the term's first unknown."""
        blocks.append(block)
        weights, steps = [band.weight for band in block.bands], len(block.bands) - 1
        first, present = len(signs) - start, sum(weights)
        above = above + [0.0] * (first - len(above))
        row, beyond = above.copy(), present
        for weight in weights[:-1]:
            beyond -= weight
            row.append(-beyond / (present or 1))
        signs.extend([block.direction] * steps)
        inputs.extend([block.input] * (steps + bool(block.blanks)))
        if block.blanks:  # their step is from the average of the other bands
            share = block.blanks.weight / (block.blanks.weight + present or 1)
            signs.append(0)
            row.append(-share)
            place(block.blanks, [*above, *[0.0] * steps, 1 - share], start)
        for at, band in enumerate(block.bands):
            if at:
                row[first + at - 1] += 1
            place(band, row, start)

    def place(band: Band, row: list[float], start: int) -> None:
        if band.block:
            lay(band.block, row, start)
        else:
            matrix[band.slot, start : start + len(row)] = row

    for term in terms:
        lay(term, [], len(signs))
    return Design(matrix[:, : len(signs)].copy(), np.array(signs, np.float64), inputs, blocks)


def order_labels(blocks: Sequence[Block], values: Floats) -> None:
    for block in blocks:
        if block.is_labels and len(block.bands) > 2 and block.is_flat:
            block.bands.sort(key=lambda band: values[band.slot])
