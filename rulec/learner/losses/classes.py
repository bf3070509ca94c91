"""The kernels that the losses of classification share. Each adds its `impurity`.

Each node numbers its own classes afresh, so that the many small nodes never loop over classes that
they do not hold. Where two remain, y is 0 or 1, a mean is a share, and weight × Gini is twice the
sum of squares.
"""

from __future__ import annotations

from math import log

from rulec.learner.cart.scanning import (
    add,
    add_group,
    note,
    position_at,
    scan_by_sweeps,
    set_residuals,
)
from rulec.learner.work import (
    LOSS,
    POSITION,
    TIE_BREAK,
    VALUE,
    Entries,
    Floats,
    Node,
    Scratch,
    Totals,
    Work,
    by_loss,
    helper,
    weight_at,
)

# The loss of rows with this weight, given the sum of the squares of their class weights, the sum
# of their w ln w, and the largest.
impurity = by_loss("impurity")
uses_logs = by_loss("uses_logs")
is_flat = by_loss("is_flat")


@helper
def xlogx(table: Floats, weight: float) -> float:
    if len(table):
        return float(table[int(weight) & POSITION])
    return weight * log(weight) if weight > 0 else 0.0


def total_classes(work: Work, scratch: Scratch, node: Node) -> Totals:
    y, weights, numbers = work.y, scratch.classes[0], scratch.classes[1]
    most = 0
    for position in range(node.start & POSITION, node.end):
        most = max(most, int(y[position]) + 1)
    for label in range(most):
        weights[label] = 0.0
    for position in range(node.start & POSITION, node.end):
        weights[int(y[position]) & POSITION] += weight_at(work.weight, position)
    classes, weight, squares, logs, largest = 0, 0.0, 0.0, 0.0, 0.0
    for label in range(most):
        numbers[label] = classes
        if weights[label] > 0:
            work.class_weight[node.start + classes] = weights[label]
            classes += 1
            weight += weights[label]
            squares += weights[label] * weights[label]
            logs += xlogx(work.xlogx, weights[label])
            largest = max(largest, weights[label])
    if classes < most:
        for position in range(node.start & POSITION, node.end):
            y[position] = numbers[int(y[position]) & POSITION]
    mean = set_residuals(work, node).mean if classes == 2 else 0.0
    loss = impurity(work, weight, squares, logs, largest) if classes > 1 else 0.0
    return Totals(weight, loss, mean, classes)


def class_subsets(
    work: Work, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, groups: int
) -> None:
    sides, table = scratch.sides, scratch.table
    for cell in range(totals.classes * groups):
        table[cell] = 0.0
    for group in range(groups):
        for place in range(scratch.group_start[group], scratch.group_start[group + 1]):
            position = sequence[place] & POSITION
            table[int(work.y[position]) * groups + group] += weight_at(work.weight, position)
    sums, squares, logs, largest = sides[1, 1], sides[0, TIE_BREAK], sides[0, LOSS], sides[0, VALUE]
    for subset in range(1 << groups):
        squares[subset] = logs[subset] = largest[subset] = 0.0
    for label in range(totals.classes):
        for group in range(groups):
            add_group(sums, group, table[label * groups + group])
        for subset in range(1 << groups):
            squares[subset] += sums[subset] * sums[subset]
            largest[subset] = max(largest[subset], sums[subset])
        if uses_logs(work):
            for subset in range(1 << groups):
                logs[subset] += xlogx(work.xlogx, sums[subset])
    for subset in range(1, 1 << groups):
        weight = sides[1, 0, subset]
        loss = impurity(work, weight, squares[subset], logs[subset], largest[subset])
        tie_break = squares[subset] / weight if is_flat(work) else 0.0
        note(sides, 0, subset, loss, tie_break, sums[subset] / weight)


def sweep_classes(
    work: Work, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, side: int
) -> None:
    """Whatever a loss's `impurity` ignores, the compiler leaves out."""
    weight = squares = logs = largest = 0.0
    if totals.classes == 2:
        first = second = 0.0
        for count in range(len(sequence)):
            position = position_at(sequence, side, count)
            amount = weight_at(work.weight, position)
            first += amount * (1 - work.y[position])
            second += amount * work.y[position]
            weight, squares = first + second, first * first + second * second
            if uses_logs(work):
                logs = xlogx(work.xlogx, first) + xlogx(work.xlogx, second)
            loss = impurity(work, weight, squares, logs, max(first, second))
            tie_break = squares / weight if is_flat(work) else 0.0
            note(scratch.sides, side, count + 1, loss, tie_break, second / weight)
        return
    weights, terms = scratch.classes[0], scratch.classes[1]
    for label in range(totals.classes):
        weights[label] = terms[label] = 0.0
    for count in range(len(sequence)):
        position = position_at(sequence, side, count)
        label, amount = int(work.y[position]) & POSITION, weight_at(work.weight, position)
        squares += amount * (2 * weights[label] + amount)
        weights[label] += amount
        weight += amount
        largest = max(largest, weights[label])
        if uses_logs(work):
            term = xlogx(work.xlogx, weights[label])
            logs += term - terms[label]
            terms[label] = term
        loss = impurity(work, weight, squares, logs, largest)
        note(scratch.sides, side, count + 1, loss, squares / weight if is_flat(work) else 0.0, 0.0)


class Classes(Work):
    join = add
    total = total_classes
    sweep = sweep_classes
    subsets = class_subsets
    scan = scan_by_sweeps

    def uses_logs(self) -> bool:
        return False

    def is_flat(self) -> bool:
        """Whether ties go to the least Gini."""
        return False
