"""Making a split, and growing a whole subtree in one call."""

from __future__ import annotations

from rulec.learner.cart.search import AS_SORTED, arrange, search
from rulec.learner.work import (
    BARE,
    BLANK,
    BLANKS,
    BLANKS_LEFT,
    BLANKS_RIGHT,
    FOR_EACH_NODE,
    HIGH_ROW,
    INPUT,
    LOW_ROW,
    POSITION,
    TIE,
    Entries,
    Floats,
    Ints,
    Node,
    Scratch,
    Split,
    Totals,
    Work,
    as_int64,
    by_loss,
    helper,
    is_tallied,
    sorted_before,
)
from rulec.support.compiling import kernel

total = by_loss("total")


@helper
def may_split(work: Work, node: Node) -> bool:
    return node.end - node.start >= 2 * work.min_leaf and node.depth < work.max_depth


@kernel(**FOR_EACH_NODE)
def sum_up(work: Work, scratch: Scratch, node: Node) -> Totals:
    totals: Totals = total(work, scratch, node)
    return totals


@helper
def _move(values: Floats, moved: Ints, node: Node, spare: Floats) -> None:
    for position in range(node.start & POSITION, node.end):
        spare[(moved[position] - node.start) & POSITION] = values[position]
    for position in range(node.start & POSITION, node.end):
        values[position] = spare[(position - node.start) & POSITION]


@helper
def _row_beside_cut(work: Work, nearest: int, furthest: int) -> int:
    only_blanks = nearest >> 32 == BLANK and furthest >> 32 == BLANK
    return -1 if only_blanks else work.rows[nearest & POSITION]


@helper
def _mark_sorted(work: Work, scratch: Scratch, node: Node, totals: Totals, split: Split) -> None:
    moved = work.moved
    sequence = entries = work.entries[sorted_before(work, split.input), node.start : node.end]
    if split.arrangement != AS_SORTED:
        arrange(work, scratch, entries, node, totals, split.arrangement)
        sequence = scratch.sequence[: len(entries)]
    for place in range(len(sequence)):
        moved[sequence[place] & POSITION] = place < split.size

    record = work.splits[node.start + split.size]
    record[LOW_ROW] = _row_beside_cut(work, sequence[split.size - 1], sequence[0])
    record[HIGH_ROW] = _row_beside_cut(work, sequence[split.size], sequence[len(sequence) - 1])
    last = entries[len(entries) - 1]
    if last >> 32 == BLANK:
        record[BLANKS] = BLANKS_LEFT if moved[last & POSITION] else BLANKS_RIGHT


@helper
def _mark_tallied(work: Work, node: Node, split: Split) -> None:
    column, low, high = work.tallied_before[split.input] & POSITION, 0, BLANK << 32
    for position in range(node.start & POSITION, node.end):
        row = work.rows[position] & POSITION
        code = as_int64(work.codes[row, column])
        goes_left = code <= split.arrangement
        work.moved[position] = goes_left
        entry = code << 32 | row
        low, high = max(low, entry * goes_left), min(high, entry | goes_left << 62)
    record = work.splits[node.start + split.size]
    record[LOW_ROW], record[HIGH_ROW] = low & POSITION, high & POSITION


@kernel(**FOR_EACH_NODE)
def divide(
    work: Work, scratch: Scratch, node: Node, totals: Totals, split: Split
) -> tuple[Node, Node]:
    """Record the split and move the rows to their children. `partition` moves the entries."""
    moved, middle = work.moved, node.start + split.size
    work.links[node.link] = middle
    work.gains[middle] = split.gain if split.gain > TIE * totals.loss else 0.0
    work.splits[middle, INPUT] = split.input
    # Either notes in `moved` whether each row goes left, and records what lies beside the cut.
    if is_tallied(work, split.input):
        _mark_tallied(work, node, split)
    else:
        _mark_sorted(work, scratch, node, totals, split)

    # Rows for the right wait in `sequence`, and their targets in the spent residuals.
    rows, y, waiting = work.rows, work.y, work.residual[node.start :]
    left, right = node.start, 0
    for position in range(node.start & POSITION, node.end):
        goes_left, row, target = moved[position], rows[position], y[position]
        moved[position] = middle + right + goes_left * (left - middle - right)
        rows[left & POSITION] = scratch.sequence[right & POSITION] = row
        y[left & POSITION] = waiting[right & POSITION] = target
        left += goes_left
        right += 1 - goes_left
    rows, y = rows[middle:], y[middle:]
    for place in range(right):
        rows[place], y[place] = scratch.sequence[place], waiting[place]
    if len(work.weight):
        _move(work.weight, moved, node, scratch.spare)

    # Beneath a monotone split, each side's values must stay on their own side of a fence.
    direction, fence = work.direction[split.input], (split.left_value + split.right_value) / 2
    floor, ceiling, depth = node.floor, node.ceiling, node.depth + 1
    left_floor, right_ceiling = (fence, fence) if direction < 0 else (floor, ceiling)
    left_ceiling, right_floor = (fence, fence) if direction > 0 else (ceiling, floor)
    return (
        Node(node.start, middle, depth, 2 * middle, left_floor, left_ceiling),
        Node(middle, node.end, depth, 2 * middle + 1, right_floor, right_ceiling),
    )


@kernel(**BARE)
def partition(
    entries: Entries, moved: Ints, spare: Entries, start: int, middle: int, end: int
) -> None:
    """Give each child its rows in each input's order: a stable partition, free of branches."""
    for column in range(len(entries)):
        order = entries[column, start:end]
        left = 0
        for place in range(len(order)):
            position = moved[order[place] & POSITION] & POSITION
            entry = order[place] & ~POSITION | position
            order[left & POSITION] = entry
            spare[(place - left) & POSITION] = entry
            left += position < middle
        right = order[left:]
        for place in range(len(right)):
            right[place] = spare[place]


@kernel(**BARE)
def grow_subtree(work: Work, scratch: Scratch, node: Node, once: bool) -> tuple[Node, Node]:
    """With `once`, stop at the first split. Returns its children, or else one node twice."""
    pending, waiting = scratch.pending, 0
    while True:
        if may_split(work, node):
            totals = sum_up(work, scratch, node)
            if totals.loss > 0:
                split = search(work, scratch, node, totals, as_int64(0), len(work.direction))
                if split.input >= 0:
                    node, right = divide(work, scratch, node, totals, split)
                    if may_split(work, node) or may_split(work, right):
                        spare = scratch.sequence
                        partition(work.entries, work.moved, spare, node.start, node.end, right.end)
                        saved = pending[waiting]
                        saved[0], saved[1], saved[2], saved[3], saved[4], saved[5] = right
                        waiting += 1
                    if once:
                        return node, right
                    continue
        if waiting == 0:
            return node, node
        waiting -= 1
        saved = pending[waiting]
        node = Node(int(saved[0]), int(saved[1]), int(saved[2]), int(saved[3]), saved[4], saved[5])
