"""What all losses share. Each loss is a kind of `Work`, so numba compiles only the one in use.

A loss has these methods:
- `total` sums a node up;
- `sweep` notes the loss of the first 1, 2, 3, ... rows of an arrangement, from one end;
- `subsets` notes the loss of every subset of a few labels. It finds each one's weight in
  `sides[1, 0]`, and may use the rest of `sides[1]`;
- `scale` bounds the gain of one cut and `gain` prices it, if it is scanned by its residuals;
- `join` makes a split's loss of its two children's;
- `scan` finds the best cut of an arrangement. `scan_by_sweeps` serves any loss, and
  `scan_residuals`, which seldom divides, those that the sum of squares bounds.

A noted loss may leave out any sum over its rows, since that cancels in the gain.

The absolute, minimax and error-rate losses are often flat over many cuts. Taking the first of
them would peel off one leaf at a time, so those ties go to the least squared error or Gini.
"""

from __future__ import annotations

from math import log

from rulec.learner.work import (
    LOSS,
    POSITION,
    TIE,
    TIE_BREAK,
    VALUE,
    Entries,
    Floats,
    Node,
    Scan,
    Scratch,
    Split,
    Totals,
    Work,
    by_loss,
    helper,
    weight_at,
)

sweep = by_loss("sweep")
join = by_loss("join")
scale = by_loss("scale")
exact_gain = by_loss("gain")


def add(work: Work, left: float, right: float) -> float:
    return left + right


@helper
def log_ratio(share: float, expected: float) -> float:
    return share * log(share / expected) if share > 0 else 0.0


@helper
def position_at(sequence: Entries, side: int, count: int) -> int:
    """The row after the first `count` from the left (side 0) or the right (side 1)."""
    entry: int = sequence[(len(sequence) - 1 - count if side else count) & POSITION]
    return entry & POSITION


@helper
def is_monotone(margin: float, node: Node, direction: int, left: float, right: float) -> bool:
    """Whether children with these outcomes keep every monotone constraint."""
    return (
        node.floor + margin < min(left, right)
        and max(left, right) < node.ceiling - margin
        and (direction == 0 or direction * (right - left) > 4 * margin)
    )


@helper
def beats(best: Split, gain: float, tie_break: float, tie: float) -> bool:
    if gain > best.gain + tie:
        return True
    return gain >= best.gain - tie and tie_break > best.tie_break + TIE * abs(best.tie_break)


@helper
def set_residuals(work: Work, node: Node) -> Totals:
    """Fill `work.residual`. The loss returned is the sum of squares."""
    y, weight, residual = work.y, work.weight, work.residual
    # Measuring from the first target keeps the differences between large, close ones.
    origin, total, offset = y[node.start], 0.0, 0.0
    for position in range(node.start & POSITION, node.end):
        total += weight_at(weight, position)
        offset += weight_at(weight, position) * (y[position] - origin)
    offset /= total
    squares = 0.0
    for position in range(node.start & POSITION, node.end):
        difference = y[position] - origin - offset
        residual[position] = weight_at(weight, position) * difference
        squares += residual[position] * difference
    return Totals(total, squares, origin + offset, 0)


@helper
def squares_to_beat(work: Work, totals: Totals, best: Split) -> float:
    """If the residuals on the left add up to s, the sum of squares gains s² × weight / (left ×
    right weight). So a cut can beat the best only if s² is over this × left × right weight."""
    factor: float = scale(work, totals) * totals.weight
    return (best.gain + TIE * totals.loss) / factor


@helper
def price_cut(
    work: Work,
    node: Node,
    totals: Totals,
    scan: Scan,
    best: Split,
    size: int,
    total: float,
    left: float,
) -> Split:
    """The better of `best` and the cut after `size` rows, with this total residual and weight."""
    right = totals.weight - left
    low, high = totals.mean + total / left, totals.mean - total / right
    bound = scale(work, totals) * totals.weight * (total * total / (left * right))
    gain = exact_gain(work, bound, totals.mean, left, low, right, high)
    if (
        gain > best.gain + TIE * totals.loss
        and right > 0
        and is_monotone(work.margin, node, scan.direction, low, high)
    ):
        return Split(gain, 0.0, scan.input, scan.arrangement, size, low, high)
    return best


@helper
def scan_residuals(
    work: Work,
    scratch: Scratch,
    sequence: Entries,
    node: Node,
    totals: Totals,
    scan: Scan,
    best: Split,
) -> Split:
    """The best cut, for a loss with a `scale`. Only a cut that may beat the best is priced."""
    residual, weight = work.residual, work.weight
    to_beat = squares_to_beat(work, totals, best)
    total = left = 0.0
    for size in range(1, scan.first):
        total += residual[sequence[size - 1] & POSITION]
        left += weight_at(weight, sequence[size - 1] & POSITION)
    for size in range(max(scan.first, 1), scan.last + 1):
        entry = sequence[size - 1]
        total += residual[entry & POSITION]
        left += weight_at(weight, entry & POSITION)
        right = totals.weight - left
        if total * total > to_beat * (left * right) and entry >> 32 != sequence[size] >> 32:
            best = price_cut(work, node, totals, scan, best, size, total, left)
            to_beat = squares_to_beat(work, totals, best)
    return best


def scan_by_sweeps(
    work: Work,
    scratch: Scratch,
    sequence: Entries,
    node: Node,
    totals: Totals,
    scan: Scan,
    best: Split,
) -> Split:
    sides, count, tie = scratch.sides, len(sequence), TIE * totals.loss
    for side in range(2):
        sweep(work, scratch, sequence, node, totals, side)
    for size in range(max(scan.first, 1), scan.last + 1):
        rest = (count - size) & POSITION
        gain = sides[0, LOSS, count] - join(work, sides[0, LOSS, size], sides[1, LOSS, rest])
        if gain >= best.gain - tie and sequence[size - 1] >> 32 != sequence[size] >> 32:
            tie_break = sides[0, TIE_BREAK, size] + sides[1, TIE_BREAK, rest]
            low, high = sides[0, VALUE, size], sides[1, VALUE, rest]
            if beats(best, gain, tie_break, tie) and is_monotone(
                work.margin, node, scan.direction, low, high
            ):
                best = Split(gain, tie_break, scan.input, scan.arrangement, size, low, high)
    return best


@helper
def note(sides: Floats, side: int, place: int, loss: float, tie_break: float, value: float) -> None:
    sides[side, LOSS, place] = loss
    sides[side, TIE_BREAK, place] = tie_break
    sides[side, VALUE, place] = value


@helper
def add_group(sums: Floats, group: int, amount: float) -> None:
    """Extend the sums of all subsets of the earlier groups to the subsets that hold this one."""
    sums[0] = 0.0
    for subset in range(1 << group):
        sums[(subset + (1 << group)) & POSITION] = sums[subset] + amount


@helper
def sum_subsets(
    values: Floats, scratch: Scratch, sequence: Entries, groups: int, sums: Floats
) -> None:
    """Sum weights or residuals over each subset of the labels. Bit g stands for label g."""
    for group in range(groups):
        amount = 0.0
        for place in range(scratch.group_start[group], scratch.group_start[group + 1]):
            amount += weight_at(values, sequence[place] & POSITION)
        add_group(sums, group, amount)
