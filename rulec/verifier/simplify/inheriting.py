"""Make a Spec of simplified lines, with the names, statistics and comments of the original."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from string import digits
from typing import NamedTuple

from rulec.geometry.lowering import conditions_of
from rulec.spec.conditions import atoms
from rulec.spec.model import Decision, Leaf, Node, Stats
from rulec.spec.printer import is_stale
from rulec.spec.statistics import pooled
from rulec.verifier.simplify.outline import Tip
from rulec.verifier.simplify.rewriting import Line

_MOST_JOINED_NAMES = 3


class Heir(NamedTuple):
    spec: Decision
    divided: int  # leaves that have no statistics, as they are part of a leaf that had some


def inherit(original: Decision, lines: Sequence[Line]) -> Heir:
    tips = {at: tip for at, line in enumerate(lines) if isinstance(tip := line.arm.beneath, Tip)}
    made, divided = _leaves(original, list(tips.values()))
    leaves = dict(zip(tips, made, strict=True))
    nodes = [
        Node(line.parent, line.keyword, line.condition, leaves.get(at))
        for at, line in enumerate(lines)
    ]
    _pass_on_comments(original, lines, nodes)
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
    return Heir(spec, divided)


def _leaves(original: Decision, tips: Sequence[Tip]) -> tuple[list[Leaf], int]:
    leaves, divided = [], 0
    sources = original.leaves
    members = [sorted(set(tip.leaves)) for tip in tips]
    shares = Counter(node for nodes in members for node in nodes)
    taken = {f"R{position}" for position in range(1, len(tips) + 1)}
    for position, nodes in enumerate(members, 1):
        first = sources[nodes[0]]
        is_whole = all(shares[node] == 1 for node in nodes)
        stats = pooled([sources[node].stats for node in nodes]) if is_whole else None
        if not is_whole and first.stats:
            divided += first.stats != Stats(fixed=True)
            stats = Stats(fixed=True) if first.stats.fixed else None
        name = stem = _joined_name([sources[node].name for node in nodes])
        copy = 1
        while name in taken and name != f"R{position}":
            copy += 1
            name = f"{stem}_{copy}"
        if name is not None:
            taken.add(name)
        leaves.append(Leaf(first.values, name, stats))
    return leaves, divided


def _pass_on_comments(original: Decision, lines: Sequence[Line], nodes: list[Node]) -> None:
    """Give each comment to the branch that took over from its own, or else to the next one."""
    sources = original.nodes
    if not any(node.comment or node.comments_above for node in sources):
        return

    def put_above(at: int, comments: tuple[str, ...]) -> None:
        nodes[at] = replace(nodes[at], comments_above=comments + nodes[at].comments_above)

    heirs = {
        origin: at for at, line in reversed(list(enumerate(lines))) for origin in line.arm.origins
    }
    for at, line in enumerate(lines):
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
