"""The causes for which a row has no answer, and the error that reports them."""

from __future__ import annotations

from collections.abc import Sequence

from rulec.support.errors import NoAnswerError, OptionError
from rulec.support.prose import counted

# In place of a leaf.
UNSETTLED, OUTSIDE_TYPE, AGAINST_ASSUME, GAP, OVERLAP, DISPUTED = range(-1, -7, -1)
EXAMPLES = 5


def refuse_partial(partial: bool) -> None:
    """For a spec with steps."""
    if partial:
        raise OptionError("--partial needs a spec of one tree; with steps, declare `or missing`")


def no_answer(count: int, total: int, examples: Sequence[str]) -> NoAnswerError:
    """`examples` are those of `Placement.examples`."""
    lines = [f"no answer for {count:,} of {counted(total, 'row')}:", *examples[:EXAMPLES]]
    if count >= len(lines):
        lines.append(f"and {count - len(lines) + 1:,} more")
    return NoAnswerError("\n  ".join(lines))
