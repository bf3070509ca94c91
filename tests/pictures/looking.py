"""Read a picture back, as a viewer would see it."""

from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from rulec.pictures.draw.canvas import picture_bytes
from rulec.pictures.draw.figures import Shapes


def pixels(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].astype(int)


def words(ax):
    return [text.get_text() for text in ax.texts if text.get_visible()]


def svg_words(figure):
    root = ElementTree.fromstring(picture_bytes(figure, "svg"))
    return ["".join(each.itertext()) for each in root.iter("{http://www.w3.org/2000/svg}text")]


def extents(ax):
    pixels(ax.figure)
    return [(text.get_text(), text.get_window_extent()) for text in ax.texts if text.get_visible()]


def collisions(ax):
    pairs = combinations(extents(ax), 2)
    return [(one, other) for (one, a), (other, b) in pairs if a.padded(-0.5).overlaps(b)]


def _winds_round(path, point):
    """The non-zero rule, by which shapes are filled; `contains_point` ignores holes."""
    winding = 0
    for loop in path.to_polygons():
        for (x0, y0), (_, y1) in pairwise(loop):
            if x0 > point[0] and min(y0, y1) <= point[1] < max(y0, y1):
                winding += 1 if y1 > y0 else -1
    return winding != 0


def drawn_at(ax, point):
    """What covers a point: leaves by node number, and hatched areas by their hatch."""
    found = []
    for shapes in ax.collections:
        if isinstance(shapes, Shapes):
            for position, path in enumerate(shapes.get_paths()):
                if _winds_round(path, point):
                    found.append(shapes.get_hatch() or shapes.stretches[position][0])
    return found
