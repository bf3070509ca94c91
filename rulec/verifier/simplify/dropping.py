"""Rewrites that remove a branch or a test, as its inputs get the same outcome further on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from rulec.geometry import tangles
from rulec.geometry.axes import NumberAxis
from rulec.geometry.hulls import Hulls
from rulec.geometry.regions import EVERYWHERE, Region, covering_boxes, outside
from rulec.geometry.solver import TRUE
from rulec.verifier.simplify.drafts import LONG_BLOCK, Draft
from rulec.verifier.simplify.outline import Arm, Fork, Subtree, Tip, absorb

_FEW = 4
_MOST_GATES = 200_000  # rules times outcomes, in a list that is given to the solver whole


def _takers(
    draft: Draft, region: Region | None, arms: Sequence[Arm], signature: int
) -> list[Subtree]:
    """The subtrees that take a region from these arms, if all have the signature; else none."""
    search, found = draft.search, []
    pending = [(region, arms)]
    while pending:
        left, arms = pending.pop()
        for arm in arms:
            if left is None:
                break
            part = search.intersect(left, arm.region)
            if search.is_empty(part):
                continue
            beneath = arm.beneath
            if beneath.signature == signature:
                found.append(beneath)
            elif isinstance(beneath, Tip):
                return []
            else:
                pending.append((part, beneath.arms))
            left = search.intersect(left, outside([arm.region]))
        if not search.is_empty(left):
            return []  # into a gap
    return found


def _may_take(draft: Draft, region: Region | None, arms: Sequence[Arm], signature: int) -> bool:
    """One search that spares `_takers` many: whether the arms of its like cover a region at all."""
    alike = (
        arm.region
        for arm in arms
        if arm.beneath.signature == signature or isinstance(arm.beneath, Fork)
    )
    return draft.tidier.is_empty(region, outside(alike))


def _ends_next_band(draft: Draft, arm: Arm, after: Arm) -> bool:
    """In a chain of `x <= 1`, `x <= 2`, ..., all that follow a dropped branch need a second end."""
    if len(arm.region.box) != 1 or arm.region.box.keys() != after.region.box.keys():
        return False
    ((axis, cells),) = arm.region.box.items()
    band = after.region.box[axis]
    abuts = band[0] == cells[-1] or band[-1] == cells[0]
    is_number = isinstance(draft.tidier.program.axes[axis], NumberAxis)
    return is_number and abuts and band[-1] - band[0] > 1


def drop_needless(draft: Draft) -> bool:
    """Remove a branch whose inputs would all come to its like; in a long block, every such one."""
    arms, tidier = draft.arms, draft.tidier
    signatures = Counter(arm.beneath.signature for arm in arms)
    is_deep = any(isinstance(arm.beneath, Fork) for arm in arms)
    repeated = [signature for signature, times in signatures.items() if times > 1]
    if (
        len(arms) > LONG_BLOCK
        and not (is_deep or tidier.has_statistics or tidier.has_names)
        and len(repeated) * len(arms) <= _MOST_GATES
        and tangles.is_tangled([arm.region for arm in arms], draft.search)
    ):
        return _drop_from_tangle(draft, repeated)
    gone: set[int] = set()
    hulls = None
    for at in reversed(range(len(arms) - 1)):
        arm, signature = arms[at], arms[at].beneath.signature
        if signatures[signature] < 2 and not (is_deep and tidier.repeats[signature] > 1):
            continue
        near: Sequence[int] = range(len(arms))
        if len(arms) > LONG_BLOCK:
            if at + 1 not in gone and _ends_next_band(draft, arm, arms[at + 1]):
                continue
            if 3 * draft.search.steps > draft.search.max_steps:
                tidier.gave_up = True  # the rest of the work limit is for the proof
                break
            hulls = hulls or Hulls([each.region for each in arms], draft.search)
            boxes = covering_boxes(arm.region)
            near = sorted({each for box in boxes for each in hulls.touching(box, draft.search)})
            draft.search.spend(sum(len(arms[each].region.box) for each in near) // 2)
        earlier = outside(arms[each].region for each in near if each < at)
        own = draft.search.intersect(draft.entering, arm.region, earlier)
        later = [each for each in near if each > at and each not in gone]
        if len(later) > _FEW and not _may_take(draft, own, [arms[e] for e in later], signature):
            continue
        takers = _takers(draft, own, [arms[each] for each in later], signature)
        if not takers or (len(takers) > 1 and tidier.has_statistics):
            continue
        heir = next((each for each in later if arms[each].beneath is takers[0]), len(arms) - 1)
        heir_arm = arms[heir]._replace(origins=arm.origins + arms[heir].origins)
        merges = [(taker, arm.beneath) for taker in takers]
        if len(arms) > LONG_BLOCK:
            gone.add(at)
            arms[heir] = heir_arm
            for merge in merges:
                absorb(*merge)
        elif draft.adopt([*arms[:at], *draft.replacing(heir, heir_arm)[at + 1 :]], *merges):
            return True
    if gone:
        draft.arms = [arm for at, arm in enumerate(arms) if at not in gone]
    return bool(gone) or _drop_last_test(draft)


def _drop_from_tangle(draft: Draft, repeated: list[int]) -> bool:
    """`drop_needless` for a list of leaves whose rules cross freely, from the last rule back."""
    search, arms = draft.search, draft.arms
    solver = search.solver(draft.entering)
    holds = [solver.literal(arm.region) for arm in arms]
    passed = list(accumulate(holds, lambda so_far, own: solver.every([so_far, -own]), initial=TRUE))
    later = dict.fromkeys(repeated, -TRUE)  # by signature: the rules kept so far would give it
    kept: list[Arm] = []
    heirs: dict[int, int] = {}
    for at, arm in reversed(list(enumerate(arms))):
        signature, own = arm.beneath.signature, holds[at]
        draft.tidier.gave_up |= 3 * search.steps > 2 * search.max_steps
        may_go = signature in heirs and not draft.tidier.gave_up
        if may_go and not solver.allows([passed[at], own, -later[signature]]):
            heir = kept[heirs[signature]]
            kept[heirs[signature]] = heir._replace(origins=arm.origins + heir.origins)
            absorb(heir.beneath, arm.beneath)
            continue
        heirs[signature] = len(kept)
        kept.append(arm)
        for each, gives in later.items():
            is_own = each == signature
            later[each] = solver.some([own, gives]) if is_own else solver.every([-own, gives])
    draft.arms = kept[::-1]
    return len(kept) < len(arms)


def drop_twin(draft: Draft) -> bool:
    """Remove a branch whose block is the same as the branches that follow it."""
    arms = draft.arms
    for at, arm in enumerate(arms):
        if isinstance(arm.beneath, Fork) and len(arm.beneath.arms) == len(arms) - at - 1:
            rest = draft.tidier.signatures.fork(True, arms[at + 1 :])
            is_twin = rest.signature == arm.beneath.signature
            if is_twin and draft.adopt([*arms[:at], *rest.arms], (rest, arm.beneath)):
                draft.arms[at:] = rest.arms  # now with the twin's comments
                return True
    return False


def _drop_last_test(draft: Draft) -> bool:
    """`if c: A else -> x` is just A, if A gives x wherever c is false."""
    last, otherwise = draft.arms[-2:]
    tip, fork, tidier = otherwise.beneath, last.beneath, draft.tidier
    if not (otherwise.is_else and isinstance(fork, Fork) and tidier.repeats[tip.signature] > 1):
        return False
    if len(draft.arms) > LONG_BLOCK or not fork.ordered:
        return False
    left = draft.reaching(draft.arms, len(draft.arms) - 1)
    takers = _takers(draft, left, fork.arms, tip.signature)
    if not takers or (len(takers) > 1 and tidier.has_statistics):
        return False
    only = Arm(EVERYWHERE, fork, None, last.origins + otherwise.origins)
    return draft.adopt([*draft.arms[:-2], only], *((taker, tip) for taker in takers))


def widen(draft: Draft) -> bool:
    """Drop a test if what it keeps out gets the same outcome further on."""
    tidier, arms = draft.tidier, draft.arms
    if tidier.has_statistics or tidier.has_names or len(arms) > LONG_BLOCK:
        return False  # inputs would move from one leaf to another
    for at, arm in enumerate(arms[:-1]):
        box, holes = arm.region
        if len(box) + len(holes) < 2 or tidier.repeats[arm.beneath.signature] < 2:
            continue
        for axis in box:
            wider = Region({each: box[each] for each in box if each != axis}, holes)
            extra = draft.search.intersect(draft.reaching(arms, at + 1), wider)
            if _takers(draft, extra, arms[at + 1 :], arm.beneath.signature):
                live = [
                    later
                    for after, later in enumerate(arms[at + 1 :], at + 1)
                    if not tidier.is_empty(
                        draft.reaching(arms, after), later.region, outside([wider])
                    )
                ]
                is_shallow = all(isinstance(later.beneath, Tip) for later in arms[at + 1 :])
                if is_shallow and draft.adopt([*arms[:at], arm.taking(wider), *live]):
                    return True
    return False
