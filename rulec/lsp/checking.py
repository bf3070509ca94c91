"""Check text for an editor: at once with a small work limit, and if need be with the full one.

With steps, the quick check looks at each block by itself, and leaves the arithmetic to the full.
The full check runs as `python -m rulec.lsp.checking`, since unlike a thread a process can be
stopped the moment that the text changes again.
"""

from __future__ import annotations

import asyncio
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from rulec.language.parser import parse
from rulec.spec.diagnostics import SpecError
from rulec.spec.findings import Finding
from rulec.spec.model import Spec
from rulec.spec.steps import Policy
from rulec.verifier.check.checking import check, check_blocks

QUICK_STEPS = 600_000


class Verdict(NamedTuple):
    spec: Spec | None  # None if the text cannot be read
    findings: Sequence[Finding]

    @property
    def is_partial(self) -> bool:
        """Whether a full check may find more than the quick one did."""
        is_undecided = any(finding.kind == "undecided" for finding in self.findings)
        return is_undecided or isinstance(self.spec, Policy)


def examine(text: str, max_steps: int | None) -> Verdict:
    try:
        spec = parse(text)
    except SpecError as error:
        return Verdict(None, error.findings)
    if isinstance(spec, Policy) and max_steps is not None:
        return Verdict(spec, check_blocks(spec, max_steps))
    return Verdict(spec, check(spec, max_steps=max_steps).findings)


async def examine_fully(text: str) -> Sequence[Finding] | None:
    """The findings within the default work limit, or None if the process did not live to tell."""
    pipe = asyncio.subprocess.PIPE
    # -P keeps the editor's folder off the module path, so opening a project runs none of its code.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe
    )
    try:
        answer, _ = await process.communicate(pickle.dumps(text))
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    return None if process.returncode else pickle.loads(answer)


if __name__ == "__main__":
    pickle.dump(examine(pickle.load(sys.stdin.buffer), None).findings, sys.stdout.buffer)
