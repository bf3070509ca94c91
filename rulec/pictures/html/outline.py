"""A tree as indented lines. Unlike a picture, it runs over as many printed pages as it needs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rulec.pictures.draw.palette import ink_on
from rulec.pictures.html.fragments import clipped
from rulec.pictures.html.inline import fits_a_page, inline_svg
from rulec.pictures.html.markup import Content, Html, tag
from rulec.pictures.html.rule_table import MOST_RULES
from rulec.pictures.tree.diagram import Diagram
from rulec.pictures.tree.sketch import Twig

_DEEPEST = 30
_WIDEST_DOWNWARDS, _WIDEST_FOLDED = 680, 800  # points; a wider picture would scroll
_LEAST_DEPTH = 4


def tree_figure(diagram: Diagram) -> Content:
    """The picture. If paper would shrink it, or it is folded, the outline is printed instead."""
    while diagram.is_folded and diagram.lay_out("right")[0] > _WIDEST_FOLDED:
        if (depth := min(diagram.max_depth, diagram.twigs[-1].depth) - 1) < _LEAST_DEPTH:
            break
        diagram = replace(diagram, max_depth=depth)
    ax = diagram.draw(widest=_WIDEST_DOWNWARDS)
    picture = inline_svg(ax, "The tree; the table of rules says the same.")
    if fits_a_page(ax) and not diagram.is_folded:
        return picture
    whole = replace(diagram, max_leaves=MOST_RULES, max_depth=_DEEPEST)
    title = tag("summary", "The tree unfolded" if diagram.is_folded else "The tree as an outline")
    return tag("div.screen", picture), tag("details.outline", title, _lines(whole))


def _lines(diagram: Diagram) -> Iterator[Html]:
    # With each twig goes the drawing of the lines that pass it on their way to later twigs.
    pending = [(diagram.twigs[0], "", "")]
    while pending:
        twig, own, inherited = pending.pop()
        start, stop = diagram.stretch(twig)
        guides = [tag(f"i.{each}") for each in own]
        words = tag("span", _words(diagram, twig))
        yield tag("div", guides, words, data_nodes=f"{start}-{stop}" if stop > start else None)
        for at, below in enumerate(reversed(twig.twigs)):
            pending.append((below, inherited + "lt"[at > 0], inherited + "ov"[at > 0]))


def _words(diagram: Diagram, twig: Twig) -> Iterator[Content]:
    yield clipped(twig.label.text) or "all inputs"
    if twig.fault == "overlap":
        yield " ", tag("b.fails", "overlap")
    if twig.kind == "gap":
        yield " → ", tag("b.fails", "gap: no answer")
    elif twig.kind == "fork":
        yield [": ", clipped(twig.title)] if twig.title else None
        stretch = twig.start, twig.stop
        figures = diagram.tally.words(*stretch), diagram.tally.rate(*stretch)
        yield tag("span.note", [f" · {each}" for each in figures if each])
    else:
        fill, outcomes = diagram.fill(twig), clipped(", ".join(diagram.outcomes(twig)))
        yield " → ", tag("b.chip", outcomes, style=f"background: {fill}; color: {ink_on(fill)}")
        kind = (
            "span.fails" if twig.fault == "never reached" or diagram.hidden(twig) else "span.note"
        )
        yield " ", tag(kind, " · ".join(diagram.caption(twig)))
