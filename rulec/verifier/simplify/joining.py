"""Rewrites that make one branch of several that lead to the same thing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rulec.geometry.faults import find_gap
from rulec.geometry.regions import EVERYWHERE, Region, outside, tested_axes
from rulec.geometry.shrinking import shrink
from rulec.verifier.simplify.drafts import LONG_BLOCK, Draft
from rulec.verifier.simplify.outline import Arm, Fork, absorb, spliced
from rulec.verifier.simplify.phrasing import length
from rulec.verifier.simplify.tables import merge_rows

_LONGEST_JOIN = 8  # comparisons in a condition made of two
_LONGEST_SPLICE = 12


def _is_pure(region: Region) -> bool:
    """Whether it reads with only `and`, or with only `or`."""
    return not region.holes or (
        not region.box and len(region.holes) == 1 and not region.holes[0].holes
    )


def _is_flat(region: Region) -> bool:
    """Whether it reads without parentheses."""
    if not region.holes:
        return True
    sides = region.holes[0].holes
    return not region.box and len(region.holes) == 1 and not any(side.holes for side in sides)


def _union(draft: Draft, first: Arm, second: Arm, care: Region, pure: bool) -> Arm | None:
    """One arm for two, if it is easy to read."""
    search, form = draft.search, draft.tidier.form
    union = search.intersect(outside([outside([first.region, second.region])]))
    union = union and shrink(union, care, search)
    if union is None or (form == "tree" and len(tested_axes(union)) > 1):
        return None
    if (form == "list" and union.holes) or not (_is_pure if pure else _is_flat)(union):
        return None
    parts = [length(draft.phrasing.describe(arm.region, care.box)) for arm in (first, second)]
    if length(draft.phrasing.describe(union, care.box)) > min(
        sum(parts) + 0.5, max(_LONGEST_JOIN, *(part + 0.5 for part in parts))
    ):
        return None
    return Arm(union, first.beneath, None, first.origins + second.origins)


def _joins(draft: Draft, arms: list[Arm], pure: bool) -> Iterator[tuple[list[Arm], Arm, Arm]]:
    """Each way to join a branch to an earlier one: the new arms, and the two that went."""
    latest: dict[int, int] = {}
    for at, arm in enumerate(arms):
        earlier, latest[arm.beneath.signature] = latest.get(arm.beneath.signature), at
        if earlier is None or arm.is_else:
            continue
        care, between = draft.reaching(arms, earlier), arms[earlier + 1 : at]
        first = arms[earlier]
        moving = draft.search.intersect(care, arm.region, outside([first.region]))
        can_move = all(draft.tidier.is_empty(moving, other.region) for other in between)
        if can_move and (joined := _union(draft, first, arm, care, pure)):
            yield [*arms[:earlier], joined, *between, *arms[at + 1 :]], first, arm


def join_branches(draft: Draft) -> bool:
    if len(draft.arms) > LONG_BLOCK:
        return _join_neighbours(draft)
    return _join_in(draft, draft.arms, pure=False)


def _join_in(draft: Draft, arms: list[Arm], pure: bool, inner: Sequence[Arm] = ()) -> bool:
    """Make the first join that takes no more words than these arms and the `inner` ones."""
    for joined, first, second in _joins(draft, arms, pure):
        joined = _facing_front(draft, joined)
        is_short = _words(draft, joined) <= _words(draft, draft.arms) + _words(draft, inner) + 0.01
        if is_short and draft.adopt(joined, (first.beneath, second.beneath)):
            return True
    return False


def _words(draft: Draft, arms: Sequence[Arm]) -> float:
    conditions = draft.phrasing.conditions(arms, True, draft.entering.box)
    return sum(length(each) for each in conditions if each)


def _facing_front(draft: Draft, arms: list[Arm]) -> list[Arm]:
    """End on `a and b` rather than `not a or not b`, and on a band rather than its outside."""
    region = arms[-2].region if len(arms) > 1 else EVERYWHERE
    is_scattered = region.holes or any(len(cells) > 2 for cells in region.box.values())
    if not is_scattered or (turned := draft.tidier.turned(arms)) is None:
        return arms
    if turned[-2].region.holes:
        return arms
    box = draft.reaching(arms, len(arms) - 2).box
    before, after = (
        length(draft.phrasing.describe(each[-2].region, box)) for each in (arms, turned)
    )
    return turned if after < before or (after == before and region.holes) else arms


def _join_neighbours(draft: Draft) -> bool:
    kept: list[Arm] = []
    for arm in draft.arms:
        same = kept and kept[-1].beneath.signature == arm.beneath.signature and not arm.is_else
        if same and (joined := _union(draft, kept[-1], arm, draft.entering, pure=True)):
            absorb(joined.beneath, arm.beneath)
            kept[-1] = joined
        else:
            kept.append(arm)
    changed, draft.arms = len(kept) < len(draft.arms), kept
    return changed or (_is_lookup(draft) and join_rows(draft))


def _is_lookup(draft: Draft) -> bool:
    """Whether the branches name different values of one input, so that order is no matter."""
    regions = [arm.region for arm in draft.arms if not arm.is_else]
    if any(region.holes or region.box.keys() != regions[0].box.keys() for region in regions):
        return False
    cells = [cells for region in regions for cells in region.box.values()]
    single = {each[0] for each in cells if len(each) == 2 and each[1] - each[0] == 1}
    return len(single) == len(cells) == len(regions)


def turn_and_join(draft: Draft) -> bool:
    """Join with a branch that is out of sight, in the `else` or beneath the last branch."""
    if len(draft.arms) > _LONGEST_SPLICE or not draft.arms[-1].is_else:
        return False
    beneath = [arm.beneath for arm in draft.arms]
    signatures = [each.signature for each in beneath]
    for each in beneath[-2:]:
        if isinstance(each, Fork):
            signatures += [arm.beneath.signature for arm in each.arms[:_LONGEST_SPLICE]]
    if len(set(signatures)) == len(signatures):
        return False
    turned = draft.tidier.turned
    for arms in draft.arms, turned(draft.arms):
        if arms is None:
            continue
        fork, inner = arms[-1].beneath, []
        if isinstance(fork, Fork) and fork.ordered and len(fork.arms) <= _LONGEST_SPLICE:
            arms, inner = spliced(arms), fork.arms
            if (view := turned(arms)) and _join_in(draft, view, True, inner):
                return True
        if arms is not draft.arms and _join_in(draft, arms, True, inner):
            return True
    return False


def join_rows(draft: Draft) -> bool:
    arms, merges = merge_rows(draft.arms, draft.entering, draft.phrasing)
    return len(arms) < len(draft.arms) and draft.adopt(arms, *merges)


def make_else(draft: Draft) -> bool:
    """Leave to an `else` the outcome that takes most words, if several rows give it."""
    if draft.tidier.form == "rules" or draft.arms[-1].is_else:
        return False
    groups: dict[int, list[Arm]] = {}
    for arm in reversed(draft.arms):
        groups.setdefault(arm.beneath.signature, []).insert(0, arm)
    choices = [group for group in groups.values() if len(group) > 1 or len(draft.arms) == 2]
    regions = [arm.region for arm in draft.arms]
    disjoint = not draft.entering.holes  # they may overlap where no input enters
    if not choices or find_gap(regions, draft.entering, draft.search, disjoint) is not None:
        return False

    def words(group: list[Arm]) -> int:
        return sum(len(arm.region.box) + 2 * len(arm.region.holes) for arm in group)

    for first, *others in sorted(choices, key=words, reverse=True)[:2]:
        origins = tuple(origin for arm in (first, *others) for origin in arm.origins)
        rest = [arm for arm in draft.arms if arm.beneath.signature != first.beneath.signature]
        merges = [(first.beneath, other.beneath) for other in others]
        if draft.adopt([*rest, Arm(EVERYWHERE, first.beneath, None, origins)], *merges):
            return True
    return False


def make_ordered(draft: Draft) -> bool:
    draft.ordered = len(draft.arms) == 2 and draft.arms[1].is_else and draft.tidier.form != "rules"
    return draft.ordered
