"""Write a simplified outline as a Spec, keeping all that can be kept of the original."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from string import digits
from typing import NamedTuple

from rulec.geometry.lowering import conditions_of
from rulec.geometry.regions import Region, outside
from rulec.spec.conditions import Condition, atoms
from rulec.spec.model import ROOT, Decision, Keyword, Leaf, Node, Stats
from rulec.spec.printer import is_stale
from rulec.verifier.simplify.drafts import LONG_BLOCK, Tidier
from rulec.verifier.simplify.outline import Arm, Fork, Subtree, Tip, spliced
from rulec.verifier.simplify.phrasing import spell_out, spelled
from rulec.verifier.simplify.pooling import pooled

_MOST_JOINED_NAMES = 3


class _Line(NamedTuple):
    parent: int
    keyword: Keyword
    condition: Condition | None
    arm: Arm


class Rewriter:
    """`split` counts the leaves whose rows could not be told, so that they have no statistics."""

    def __init__(self, tree: Subtree, tidier: Tidier, assumed: Region) -> None:
        self.tidier, self.original = tidier, tidier.program.spec
        self.lines: list[_Line] = []
        self.silent: dict[int, tuple[list[int], set[str]]] = {}
        self.split = 0
        if isinstance(tree, Tip):
            self.lines.append(_Line(ROOT, Keyword.ALWAYS, None, Arm(assumed, tree)))
            return
        pending = [self._block(tree, ROOT, assumed)]
        while pending:
            for line, region in pending[-1]:
                self.lines.append(line)
                if isinstance(line.arm.beneath, Fork):
                    pending.append(self._block(line.arm.beneath, len(self.lines) - 1, region))
                    break
            else:
                pending.pop()
        self._spell_out_blanks()

    def _block(self, fork: Fork, parent: int, entering: Region) -> Iterator[tuple[_Line, Region]]:
        tidier, search, phrasing = self.tidier, self.tidier.search, self.tidier.phrasing
        arms, ordered = list(fork.arms), fork.ordered
        tail = 0
        while ordered:
            # Of the two ways to write the last test, take one that says where blanks go.
            if phrasing.nullable and len(arms) - tail == 2 and len(arms) <= LONG_BLOCK:
                ways = [arms, tidier.turned(arms) or arms]
                arms = min(ways, key=lambda way: len(phrasing.silent_blanks(way, True, entering)))
            inner = arms[-1].beneath
            if not (arms[-1].is_else and isinstance(inner, Fork) and inner.ordered):
                break
            tail, folded = len(arms) - 1, spliced(arms)
            if len(folded) <= LONG_BLOCK and phrasing.slivers(folded, entering):
                break
            arms = folded
        if ordered:
            arms = phrasing.without_taken_blanks(arms, entering)
        places: list[int] = []
        if silent := phrasing.silent_blanks(arms, ordered, entering):
            self.silent[parent] = places, silent
        left = entering
        conditions = phrasing.conditions(arms, ordered, entering.box)
        for at, (arm, condition) in enumerate(zip(arms, conditions, strict=True)):
            keyword = Keyword.WHEN if not ordered else Keyword.ELIF if at else Keyword.IF
            region = entering
            if isinstance(arm.beneath, Fork):
                if not ordered and arm.is_else:
                    left = (
                        search.intersect(left, outside(each.region for each in arms[:-1])) or left
                    )
                region = search.intersect(left, arm.region) or left
            places.append(len(self.lines))
            yield _Line(parent, Keyword.ELSE if arm.is_else else keyword, condition, arm), region
            is_cheap = len(arms) <= LONG_BLOCK or (len(left.holes) < 8 and len(arm.region.box) == 1)
            if (
                ordered
                and is_cheap
                and any(isinstance(e.beneath, Fork) for e in arms[at + 1 : at + LONG_BLOCK])
            ):
                left = search.intersect(left, outside([arm.region])) or left

    def _spell_out_blanks(self) -> None:
        """Say where each missing value goes that reaches an `else` unremarked."""
        lines = self.lines
        for places, names in reversed(self.silent.values()):
            stop = start = places[-1]
            while stop + 1 < len(lines) and lines[stop + 1].parent >= start:
                stop += 1
            names -= spelled([line.condition for line in lines[start : stop + 1]])
            for at in places:
                if names and (condition := lines[at].condition):
                    lines[at] = lines[at]._replace(condition=spell_out(condition, names))

    def spec(self) -> Decision:
        original = self.original
        tips = {
            at: tip
            for at, line in enumerate(self.lines)
            if isinstance(tip := line.arm.beneath, Tip)
        }
        leaves = dict(zip(tips, self._leaves(list(tips.values())), strict=True))
        nodes = [
            Node(line.parent, line.keyword, line.condition, leaves.get(at))
            for at, line in enumerate(self.lines)
        ]
        self._pass_on_comments(nodes)
        learned = original.learned
        if learned is not None and not is_stale(original):
            learned = replace(learned, splits=None)  # the statistics hold for the new splits too
        spec = replace(original, nodes=tuple(nodes), learned=learned)
        # What was inferred must be declared once the text no longer implies it.
        if not spec.inputs_declared:
            named = {atom.name for condition in conditions_of(spec) for atom in atoms(condition)}
            spec = replace(spec, inputs_declared=len(named) < len(spec.inputs))
        if not spec.outputs_declared:
            spec = replace(spec, outputs_declared=_value_types(spec) != _value_types(original))
        return spec

    def _leaves(self, tips: Sequence[Tip]) -> Iterator[Leaf]:
        sources = self.original.leaves
        members = [sorted(set(tip.leaves)) for tip in tips]
        shares = Counter(node for nodes in members for node in nodes)
        taken = {f"R{position}" for position in range(1, len(tips) + 1)}
        for position, nodes in enumerate(members, 1):
            first = sources[nodes[0]]
            is_whole = all(shares[node] == 1 for node in nodes)
            stats = pooled([sources[node].stats for node in nodes]) if is_whole else None
            if not is_whole and first.stats:
                self.split += first.stats != Stats(fixed=True)
                stats = Stats(fixed=True) if first.stats.fixed else None
            name = stem = _joined_name([sources[node].name for node in nodes])
            copy = 1
            while name in taken and name != f"R{position}":
                copy += 1
                name = f"{stem}_{copy}"
            if name is not None:
                taken.add(name)
            yield Leaf(first.values, name, stats)

    def _pass_on_comments(self, nodes: list[Node]) -> None:
        """Give each comment to the branch that took over from its own, or else to the next one."""
        sources = self.original.nodes
        if not any(node.comment or node.comments_above for node in sources):
            return

        def put_above(at: int, comments: tuple[str, ...]) -> None:
            nodes[at] = replace(nodes[at], comments_above=comments + nodes[at].comments_above)

        heirs = {
            origin: at
            for at, line in reversed(list(enumerate(self.lines)))
            for origin in line.arm.origins
        }
        for at, line in enumerate(self.lines):
            for leaf in line.arm.beneath.leaves if isinstance(line.arm.beneath, Tip) else ():
                heirs.setdefault(leaf, at)
        heir = len(nodes) - 1
        for origin in reversed(range(len(sources))):
            source, heir = sources[origin], heirs.get(origin, heir)
            if source.comment and origin in heirs:
                ends = dict.fromkeys(filter(None, [source.comment, nodes[heir].comment]))
                nodes[heir] = replace(nodes[heir], comment="; ".join(ends))
            elif source.comment and source.leaf is None:  # about a block, which now starts here
                put_above(heir, (source.comment,))
            if source.comments_above:
                put_above(heir if origin else 0, source.comments_above)


def _joined_name(names: Sequence[str | None]) -> str | None:
    """`too_young_or_no_income`; but names that only number their leaves are not worth joining."""
    given = [name for name in names if name]
    if not 0 < len(given) <= _MOST_JOINED_NAMES:
        return None
    if len(given) > 1 and len({name.rstrip(digits) for name in given}) == 1:
        return None
    return "_or_".join(given + ["other"] * (len(given) < len(names)))


def _value_types(spec: Decision) -> set[tuple[int, type]]:
    return {pair for leaf in spec.leaves.values() for pair in enumerate(map(type, leaf.values))}
