"""A spec as a Graphviz graph, drawn as it is written: a point for a block, an edge for a branch."""

from __future__ import annotations

import re

from rulec.formats.write.answers import answers
from rulec.geometry.lowering import Program
from rulec.spec.model import ROOT, Keyword
from rulec.spec.printer import plain_text, show_condition

_LONGEST_PIECE = 2_000  # characters; Graphviz reads at most 16 KiB between quotes


def write_dot(program: Program, *, output: str | None = None) -> str:
    spec, chosen = program.spec, answers(program.spec, output)
    lines = [
        "digraph rules {",
        "  ordering=out",
        '  node [shape=point, fontname="Helvetica"]',
        '  edge [fontname="Helvetica", fontsize=11]',
    ]
    for index, node in enumerate(spec.nodes):
        if node.leaf:
            label = [spec.leaf_names[index]]
            for each in chosen:
                value = each.values[index]
                shown = plain_text(value)
                label.append(f"{each.name} = {shown}" if len(chosen) > 1 else shown)
            lines.append(f"  n{index} [shape=box, style=rounded, label={_quoted(*label)}]")
        if node.keyword is not Keyword.ALWAYS:
            words = [] if node.keyword is Keyword.WHEN else [node.keyword.value]
            words += [] if node.condition is None else [show_condition(node.condition)]
            parent = "top" if node.parent == ROOT else f"n{node.parent}"
            lines.append(f"  {parent} -> n{index} [label={_quoted(' '.join(words))}]")
    return "\n".join([*lines, "}\n"])


def _quoted(*lines: str) -> str:
    """Graphviz would read `\\N` as the node's name and `&lt;` as `<`."""
    text = re.sub(r"[\x00-\x09\x0b-\x1f]", " ", "\n".join(lines))
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"})
    starts = range(0, len(text), _LONGEST_PIECE)
    return " + ".join(f'"{text[at : at + _LONGEST_PIECE].translate(escapes)}"' for at in starts)
