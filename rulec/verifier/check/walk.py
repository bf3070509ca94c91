"""The proof goes down the tree.

If the branches of each block are disjoint and together cover what
enters it, then the leaves are disjoint and cover everything. So each block is asked four things,
and each is a question for the search in `rulec.geometry.search`:

    empty        is there nothing in   entering ∧ condition?
    unreachable  is there nothing in   entering ∧ condition ∧ no earlier branch?
    overlap      is there anything in  entering ∧ one condition ∧ another?
    gap          is there anything in  entering ∧ no condition?

Nothing is asked beneath a dead branch, so a fault is reported once, at its cause.
"""

from __future__ import annotations

from collections.abc import Iterator

from rulec.geometry.paths import Block
from rulec.geometry.regions import Region
from rulec.spec.findings import Mark
from rulec.spec.model import ROOT, Claim
from rulec.support.errors import OutOfReachError, UndecidedError
from rulec.verifier.check.claims import check_claim
from rulec.verifier.check.dead import report_dead, report_impossible_assumptions
from rulec.verifier.check.gaps import report_gaps
from rulec.verifier.check.inquiry import Inquiry, span_of
from rulec.verifier.check.lints import Lints
from rulec.verifier.check.overlaps import report_overlaps
from rulec.verifier.check.report import Report
from rulec.verifier.check.slips import report_slips


class Walk:
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry = inquiry
        self.proved: list[Claim] = []
        self.at: int | Mark = ROOT  # the block or statement to name if the work runs out

    def run(self) -> Report:
        inquiry = self.inquiry
        Lints(inquiry).stale()
        try:
            self.prove()
        except UndecidedError as error:
            self.give_up(error, "nothing is proved; what was found before this point still stands")
        findings = sorted(inquiry.findings, key=lambda finding: finding.line)
        steps = inquiry.search.steps
        return Report(inquiry.whole, findings, inquiry.faults, self.proved, inquiry.notes, steps)

    def prove(self) -> None:
        inquiry = self.inquiry
        spec, assumed = inquiry.spec, inquiry.program.assumed
        report_slips(inquiry, spec)
        if spec.assumptions:
            self.at = Mark(span_of(spec.assumptions[0]), "while testing the assumptions")
            if inquiry.search.is_empty(assumed):
                report_impossible_assumptions(inquiry)
                return
        assert assumed is not None
        self.tree(assumed)
        for claim in spec.claims:
            self.at = Mark(span_of(claim), "while proving this claim")
            if check_claim(inquiry, claim):
                self.proved.append(claim)

    def tree(self, assumed: Region) -> None:
        lints = Lints(self.inquiry)
        pending = [self._examine(lints, ROOT, assumed)]
        while pending:
            beneath = next(pending[-1], None)
            if beneath is None:
                pending.pop()
            else:
                pending.append(self._examine(lints, *beneath))

    def gaps(self, block: Block) -> None:
        report_gaps(self.inquiry, block)

    def reached(self, block: Block) -> Iterator[tuple[int, Region]]:
        return block.reached()

    def dead(self, block: Block, position: int) -> None:
        report_dead(self.inquiry, block, position)

    def _examine(self, lints: Lints, parent: int, entering: Region) -> Iterator[tuple[int, Region]]:
        """Check one block, pausing at each live branch that has a block of its own."""
        inquiry, search = self.inquiry, self.inquiry.search
        self.at = parent
        block = Block(inquiry.program, search, parent, entering)
        report_overlaps(inquiry, block)
        self.gaps(block)
        alive = set()
        for node, region in self.reached(block):
            alive.add(node)
            lints.branch(block, node, region)
            if node in inquiry.spec.blocks:
                yield node, region
                self.at = parent
        if len(alive) < len(block.nodes):
            for position, node in enumerate(block.nodes):
                if node not in alive:
                    self.dead(block, position)

    def give_up(self, error: UndecidedError, note: str) -> None:
        inquiry, mark = self.inquiry, self.at
        if not isinstance(mark, Mark):
            mark = inquiry.mark(inquiry.spec.blocks[mark][0], "in the block that starts here")
        limit = inquiry.search.max_steps
        cause = f"the work limit of {limit:,} steps ran out"
        advice = f"try --max-steps {10 * limit}, or {inquiry.how_to_ease}"
        if isinstance(error, OutOfReachError):
            cause, advice = error.cause, inquiry.how_to_ease
        inquiry.add(
            "undecided",
            f"{cause} at line {mark.span.line}",
            [mark],
            notes=(note,),
            help=(advice,),
        )
