"""Shorten one block, whose subtrees are already as short as they get.

These rewrites are repeated until none applies. Each leaves fewer branches or tests:

    shrink   drop the tests that the path, `assume` or earlier branches settle
    drop     remove a branch whose inputs would get the same outcome further on
    join     make one branch of two that lead to the same thing
    turn     swap the last branch with the `else`, if that lets two branches join

The last two together join bounds:

    if x <= 2 -> no           if x <= 2 -> no          if 2 < x <= 8 -> yes
    elif x <= 8 -> yes        elif x > 8 -> no         else -> no
    else -> no                else -> yes

No rewrite is made that would give `check` a new doubt, or scatter a leaf's statistics.
"""

from __future__ import annotations

from rulec.geometry.regions import Region
from rulec.verifier.simplify.drafts import Draft, Tidier
from rulec.verifier.simplify.dropping import drop_needless, drop_twin, widen
from rulec.verifier.simplify.joining import (
    join_branches,
    join_rows,
    make_else,
    make_ordered,
    turn_and_join,
)
from rulec.verifier.simplify.outline import Arm, Subtree

_FOR_IF = drop_needless, drop_twin, join_branches, turn_and_join, widen
_FOR_WHEN = join_rows, make_else, make_ordered


def tidy(tidier: Tidier, ordered: bool, arms: list[Arm], entering: Region) -> Subtree:
    """The shortest subtree found that does what these arms do for the inputs that enter."""
    draft = Draft(tidier, ordered, arms, entering)
    changed = True
    while changed:
        tidier.search.spend(10 + len(draft.arms))
        draft.shrink()
        rewrites = _FOR_IF if draft.ordered else _FOR_WHEN
        changed = len(draft.arms) > 1 and any(rewrite(draft) for rewrite in rewrites)
    if len(draft.arms) == 1 and draft.arms[0].is_else:
        return draft.arms[0].beneath
    return tidier.signatures.fork(draft.ordered, draft.arms)
