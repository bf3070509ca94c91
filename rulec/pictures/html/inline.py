"""A picture as SVG inside the report, its shapes tied to the spec's nodes."""

from __future__ import annotations

import re
from html import escape
from itertools import product

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulec.geometry.regions import Box
from rulec.pictures.draw.canvas import picture_bytes
from rulec.pictures.draw.figures import Shapes
from rulec.pictures.draw.rulers import InputRuler, stretches
from rulec.pictures.html.markup import Html, tag
from rulec.pictures.regions.plane import Plane

_PIXELS_AN_INCH = 104
_MOST_SHRINKING = 0.75  # before a picture scrolls instead
_PRINTED_INCHES = 7.0, 9.2
_LEAST_IN_PRINT = 0.72  # of its size, at which a label is 6.5 points
_MOST_STRETCHES = 6
# SVG escapes every `<` in text, so these match only matplotlib's own tags.
_LINK = re.compile(r'<a xlink:href="#(nodes|path):([0-9-]+)"[^>]*>')
_JUMP = re.compile(r'<a xlink:href="(#step-[0-9]+)"[^>]*>')
_NEEDLESS = re.compile(
    r"<style.*?</style>|<metadata>.*?</metadata>|(?<=<g) id=\"[^\"]*\"", re.DOTALL
)


def inline_svg(ax: Axes, description: str) -> Html:
    figure = ax.figure
    assert isinstance(figure, Figure)
    for shapes in ax.collections:
        if isinstance(shapes, Shapes) and shapes.stretches:
            shapes.set_urls([f"#{shapes.role}:{start}-{stop}" for start, stop in shapes.stretches])
        elif isinstance(shapes, Shapes) and shapes.links:
            shapes.set_urls([each and f"#{each}" for each in shapes.links])
    text = picture_bytes(figure, "svg").decode()
    body = text[text.index(">", text.index("<svg")) + 1 :]
    body = _LINK.sub(r'<a data-\1="\2">', _JUMP.sub(r'<a href="\1">', _NEEDLESS.sub("", body)))
    width, height = figure.get_size_inches()
    pixels = width * _PIXELS_AN_INCH
    opening = (
        f'<svg viewBox="0 0 {72 * width:.2f} {72 * height:.2f}" role="group" '
        f'aria-label="{escape(description)}" '
        f'style="width: {pixels:.0f}px; min-width: {_MOST_SHRINKING * pixels:.0f}px">'
    )
    return tag("figure", Html(opening + body))


def fits_a_page(ax: Axes) -> bool:
    """Whether it can be shrunk to a printed page and still be read."""
    assert isinstance(ax.figure, Figure)
    return bool((ax.figure.get_size_inches() * _LEAST_IN_PRINT <= _PRINTED_INCHES).all())


def extent(plane: Plane, varying: list[int], box: Box) -> str:
    """The path, in the SVG's own units, around a box's extent along the picture's inputs."""
    sides = [[(0, 1)], [(0, 1)]]
    for side, (ruler, number) in enumerate(zip((plane.across, plane.up), varying, strict=False)):
        assert isinstance(ruler, InputRuler)
        found = list(stretches(ruler.axis, box.get(number)))
        sides[side] = found if len(found) <= _MOST_STRETCHES else [(found[0][0], found[-1][1])]
    figure = plane.ax.figure
    scale, height = 72 / figure.dpi, figure.bbox.height
    path = ""
    for across, up in product(*sides):
        left, right, bottom, top = plane.frame(across + up, least=0.006)
        (left, bottom), (right, top) = plane.ax.transData.transform([(left, bottom), (right, top)])
        path += f"M{scale * left:.1f} {scale * (height - top):.1f}H{scale * right:.1f}"
        path += f"V{scale * (height - bottom):.1f}H{scale * left:.1f}Z"
    return path
