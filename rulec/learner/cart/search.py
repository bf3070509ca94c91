"""The best split of a node.

Every candidate is a cut in some *arrangement* of the node's rows, so each loss needs one scan:
- a number's rows are already sorted, with the blanks last; a second arrangement puts them first;
- labels are sorted by their mean target. For squared error, Poisson and two classes the best
  subset is a cut in that order (Fisher 1958; Breiman and others 1984). A blank is one more label;
- for the other losses no order is sure to hold it, so up to 12 labels every subset is priced, and
  the winner becomes an arrangement. Past 12, numbers still go by their mean, and classes by the
  first axis of a correspondence analysis of labels against classes.

Among more than 12 labels some subset always fits the noise. So such a split competes with only the
share of its gain that is `earned`: what is left when each row's label is placed by the other rows.

Ties go to the earliest input, then to blanks on the right, then to the lowest cut.
"""

from __future__ import annotations

from math import inf

from rulec.learner.cart.scanning import add_group, beats, is_monotone, join, scale, sum_subsets
from rulec.learner.cart.tallies import scan_class_tally, scan_tally, tally
from rulec.learner.work import (
    BARE,
    BLANK,
    FOR_EACH_NODE,
    LOSS,
    MOST_LABELS_TRIED_IN_FULL,
    POSITION,
    TIE,
    TIE_BREAK,
    VALUE,
    Entries,
    Node,
    Scan,
    Scratch,
    Split,
    Totals,
    Work,
    as_int64,
    by_loss,
    helper,
    is_tallied,
    sorted_before,
    weight_at,
)
from rulec.support.compiling import kernel

# An arrangement is one of these, or else the bits of the labels that come first.
AS_SORTED, BLANKS_FIRST, BY_SCORE = 0, -1, -2
NO_SPLIT = Split(-inf, 0.0, -1, AS_SORTED, 0, 0.0, 0.0)
AVERAGING_ROUNDS = 4
LEAST_EARNED = 1e-3  # so that a node with no other input still splits

scan_cuts = by_loss("scan")
subsets = by_loss("subsets")


@helper
def find_groups(scratch: Scratch, entries: Entries) -> int:
    """Note where each label's rows start, and count the labels."""
    groups = 1
    scratch.group_start[0] = 0
    for place in range(1, len(entries)):
        scratch.group_start[groups & POSITION] = place
        groups += entries[place] >> 32 != entries[place - 1] >> 32
    scratch.group_start[groups] = len(entries)
    return groups


@helper
def score_groups(
    work: Work, scratch: Scratch, entries: Entries, node: Node, totals: Totals, groups: int
) -> None:
    """Give each label its mean residual or, with many classes, its mean class score.

    Labels and classes take turns to become the mean of the other's scores, which converges on the
    first axis of their correspondence analysis.
    """
    starts, scores, many = scratch.group_start, scratch.group_score, totals.classes > 2
    class_scores, next_scores = scratch.classes[0], scratch.classes[1]
    for label in range(totals.classes):
        next_scores[label] = label * work.class_weight[node.start + label]
    for _ in range(AVERAGING_ROUNDS if many else 1):
        centre = 0.0
        for label in range(totals.classes):
            centre += next_scores[label] / totals.weight
        for label in range(totals.classes):
            class_scores[label] = (
                next_scores[label] / work.class_weight[node.start + label] - centre
            )
            next_scores[label] = 0.0
        for group in range(groups):
            total = weight = 0.0
            for place in range(starts[group] & POSITION, starts[group + 1]):
                position = entries[place] & POSITION
                amount = weight_at(work.weight, position)
                weight += amount
                total += (
                    amount * class_scores[int(work.y[position])]
                    if many
                    else work.residual[position]
                )
            scores[group] = total / weight
            for place in range(starts[group], starts[group + 1] if many else 0):
                position = entries[place] & POSITION
                amount = weight_at(work.weight, position)
                next_scores[int(work.y[position])] += amount * scores[group]


@helper
def sort_groups(scratch: Scratch, groups: int) -> None:
    """A Shell sort of `group_order` by `group_score`: numba's own sorts allocate."""
    order, scores = scratch.group_order, scratch.group_score
    for group in range(groups):
        order[group] = group
    gap = groups
    while gap > 1:
        gap = max(1, gap * 5 // 11 if gap > 8 else 1) | 1
        for place in range(gap, groups):
            group, score = order[place], scores[place]
            while place >= gap and scores[(place - gap) & POSITION] > score:
                order[place], scores[place] = order[place - gap], scores[place - gap]
                place -= gap
            order[place], scores[place] = group, score


@kernel(**BARE)
def arrange(
    work: Work, scratch: Scratch, entries: Entries, node: Node, totals: Totals, arrangement: int
) -> None:
    """Copy the entries to `scratch.sequence`, in any arrangement but AS_SORTED."""
    starts, order = scratch.group_start, scratch.group_order
    if arrangement == BLANKS_FIRST:
        present = len(entries)
        while entries[present - 1] >> 32 == BLANK:
            present -= 1
        starts[0], starts[1], starts[2] = 0, present, len(entries)
        groups, order[0], order[1] = 2, 1, 0
    else:
        groups = find_groups(scratch, entries)
        if arrangement == BY_SCORE:
            score_groups(work, scratch, entries, node, totals, groups)
        else:
            for group in range(groups):
                scratch.group_score[group] = 1 - (arrangement >> group & 1)
        sort_groups(scratch, groups)
    size = 0
    for turn in range(groups):
        for place in range(starts[order[turn]] & POSITION, starts[order[turn] + 1]):
            scratch.sequence[size & POSITION] = entries[place]
            size += 1


@helper
def price_subsets(
    work: Work, scratch: Scratch, entries: Entries, node: Node, totals: Totals, groups: int
) -> None:
    """Fill `sides[0]` by subset, `sides[1, 0]` with its weight and `sides[1, 2]` with its rows."""
    sum_subsets(work.weight, scratch, entries, groups, scratch.sides[1, 0])
    subsets(work, scratch, entries, node, totals, groups)
    for group in range(groups):
        rows = scratch.group_start[group + 1] - scratch.group_start[group]
        add_group(scratch.sides[1, 2], group, float(rows))


@helper
def best_subset(
    work: Work, scratch: Scratch, node: Node, totals: Totals, column: int, groups: int, best: Split
) -> Split:
    sides, everything = scratch.sides, (1 << groups) - 1
    for left in range(1, 1 << (groups - 1)):
        right = (everything - left) & POSITION
        gain = sides[0, LOSS, everything] - join(work, sides[0, LOSS, left], sides[0, LOSS, right])
        tie_break = sides[0, TIE_BREAK, left] + sides[0, TIE_BREAK, right]
        low, high = sides[0, VALUE, left], sides[0, VALUE, right]
        if (
            beats(best, gain, tie_break, TIE * totals.loss)
            and min(sides[1, 2, left], sides[1, 2, right]) >= work.min_leaf
            and min(sides[1, 0, left], sides[1, 0, right]) >= work.min_weight
            and is_monotone(work.margin, node, 0, low, high)
        ):
            best = Split(gain, tie_break, column, left, int(sides[1, 2, left]), low, high)
    return best


@helper
def fewest_rows(work: Work, sequence: Entries, origin: int, step: int) -> int:
    """How many rows a leaf must take from one end."""
    rows, weight = 0, 0.0
    while weight < work.min_weight and rows < len(sequence):
        weight += weight_at(work.weight, sequence[origin + step * rows] & POSITION)
        rows += 1
    return max(rows, work.min_leaf)


@helper
def centred(work: Work, scratch: Scratch, totals: Totals, position: int) -> float:
    """A row's weighted residual or, with many classes, that of its class's score."""
    if totals.classes <= 2:
        return float(work.residual[position])
    return float(weight_at(work.weight, position) * scratch.classes[0, int(work.y[position])])


@helper
def earned(
    work: Work, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, size: int
) -> float:
    """What share of its fall in squares a split on labels keeps, if rows do not place themselves.

    Each row goes to the child whose mean is nearer to the mean of its label's other rows. A class
    is scored by the share of it that the split sends left.
    """
    scores, left, total = scratch.classes[0], 0.0, 0.0
    for label in range(totals.classes):
        scores[label] = 0.0
    for place in range(size):
        position = sequence[place] & POSITION
        left += weight_at(work.weight, position)
        if totals.classes > 2:
            scores[int(work.y[position])] += weight_at(work.weight, position)
    for label in range(totals.classes):
        scores[label] = scores[label] / work.class_weight[node.start + label] - left / totals.weight
    for place in range(size):
        total += centred(work, scratch, totals, sequence[place] & POSITION)
    right = totals.weight - left
    between = (total / left - total / right) / 2

    starts, fair_left, fair_total, fair_rows = scratch.group_start, 0.0, 0.0, 0
    for group in range(find_groups(scratch, sequence)):
        weight = residuals = 0.0
        for place in range(starts[group], starts[group + 1]):
            weight += weight_at(work.weight, sequence[place] & POSITION)
            residuals += centred(work, scratch, totals, sequence[place] & POSITION)
        is_alone = starts[group + 1] - starts[group] == 1
        for place in range(starts[group], starts[group + 1]):
            position = sequence[place] & POSITION
            own, amount = centred(work, scratch, totals, position), weight_at(work.weight, position)
            others = 0.0 if is_alone else (residuals - own) / (weight - amount)
            if (others - between) * total > 0:
                fair_left, fair_total, fair_rows = (
                    fair_left + amount,
                    fair_total + own,
                    fair_rows + 1,
                )
    if fair_rows == len(sequence) or not fair_total * total > 0:
        return LEAST_EARNED
    fair = fair_total * fair_total / (fair_left * (totals.weight - fair_left))
    return max(LEAST_EARNED, min(1.0, fair / (total * total / (left * right))))


@kernel(**FOR_EACH_NODE)
def search(
    work: Work, scratch: Scratch, node: Node, totals: Totals, first_input: int, end_input: int
) -> Split:
    best = NO_SPLIT
    rows = node.end - node.start
    first_tallied, end_tallied = work.tallied_before[first_input], work.tallied_before[end_input]
    tallies = scale(work, totals) > 0 and first_tallied < end_tallied
    if tallies:
        tally(work, scratch, node, totals, as_int64(first_tallied), as_int64(end_tallied))
    for column in range(first_input, end_input):
        if best.gain >= totals.loss * (1 - TIE):
            break  # both children are pure
        if tallies and is_tallied(work, column):
            if totals.classes > 2:
                best = scan_class_tally(work, scratch, node, totals, column, best)
            else:
                best = scan_tally(work, scratch, node, totals, column, best)
            continue
        entries = work.entries[sorted_before(work, column), node.start : node.end]
        if entries[0] >> 32 == entries[rows - 1] >> 32:
            continue
        arrangement, tries = AS_SORTED, 1 + (entries[rows - 1] >> 32 == BLANK)
        must_earn = False
        if work.categorical[column]:
            groups = find_groups(scratch, entries)
            if groups <= MOST_LABELS_TRIED_IN_FULL and not (work.by_mean and totals.classes <= 2):
                price_subsets(work, scratch, entries, node, totals, groups)
                best = best_subset(work, scratch, node, totals, column, groups, best)
                continue
            arrangement, tries, must_earn = BY_SCORE, 1, groups > MOST_LABELS_TRIED_IN_FULL
        for _ in range(tries):
            sequence = entries
            if arrangement != AS_SORTED:
                arrange(work, scratch, entries, node, totals, as_int64(arrangement))
                sequence = scratch.sequence[:rows]
            first = fewest_rows(work, sequence, 0, 1)
            last = rows - fewest_rows(work, sequence, rows - 1, -1)
            scan = Scan(column, arrangement, first, last, int(work.direction[column]))
            found = scan_cuts(
                work, scratch, sequence, node, totals, scan, NO_SPLIT if must_earn else best
            )
            if must_earn and found.input >= 0:
                gain = found.gain * earned(work, scratch, sequence, node, totals, found.size)
                if beats(best, gain, 0.0, TIE * totals.loss):
                    best = Split(
                        gain, 0.0, column, BY_SCORE, found.size, found.left_value, found.right_value
                    )
            elif not must_earn:
                best = found
            arrangement = BLANKS_FIRST
    return best
