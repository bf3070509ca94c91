"""How a tree's size was chosen: the pruning curve, and the same data at several depths."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal, Unpack, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from rulec.analysis.evaluation import show_number
from rulec.data.options import ReadKeywords, read_options
from rulec.data.table import read_table
from rulec.geometry.lowering import lower
from rulec.learner.learning import Fit, learn
from rulec.learner.problem.options import Names, Options, Task
from rulec.pictures.draw.canvas import picture_format, save
from rulec.pictures.draw.figures import PLAIN_NUMBER, RULE, dress, given_or_new, new_sheet, reword
from rulec.pictures.draw.lettering import INK, SIZE, style
from rulec.pictures.draw.palette import Palette
from rulec.pictures.regions.plotting import Choice, plain_scene
from rulec.pictures.regions.slices import busiest_axes
from rulec.spec.model import decision_of
from rulec.support.errors import OptionError
from rulec.support.files import PathLike
from rulec.support.prose import counted

_READING = ReadKeywords.__annotations__
DEPTHS = (2, 3, 4, None)
_MOST_PANELS = 12
_MOST_LEAVES = 2_000  # past this, a panel would show nothing new
_TRAINING, _VALIDATION = "#0072b2", "#d55e00"


class PanelKeywords(ReadKeywords, total=False):
    """The options of `rulec.learn` that bear on an unpruned tree of one or two inputs."""

    task: Task | None
    loss: str | None
    weights: Any
    exposure: Any
    ordered: Mapping[str, Names] | Names | None
    event: str | bool | float | None
    class_weights: str | Mapping[Any, float] | None
    class_threshold: float | None
    min_leaf: int
    min_weight: float
    digits: int
    cuts: Literal["round", "midpoint"]
    unseen: Literal["larger", "else", "error"] | None


def plot_pruning(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Draw training and cross-validated error against leaves, for a result of `rulec.fit`."""
    if not isinstance(fit, Fit):
        raise OptionError(f"expected the result of rulec.fit, not {type(fit).__name__}")
    ax = given_or_new(ax, 6.4, 4)
    subtrees = fit.pruning
    leaves = np.array([each.leaves for each in subtrees])
    look: dict[str, Any] = {"marker": "o" if len(leaves) <= 60 else "", "ms": 3.5, "lw": 1.6}
    errors = np.array([each.training_error for each in subtrees])
    ax.plot(leaves, errors, color=_TRAINING, ls="--", label="training", **look)
    if subtrees[0].cv_error is not None:
        errors, spread = np.array([(each.cv_error, each.cv_se) for each in subtrees], float).T
        label = "cross-validated, ± 1 standard error"
        ax.plot(leaves, errors, color=_VALIDATION, label=label, **look)
        ax.fill_between(
            leaves, errors - spread, errors + spread, color=_VALIDATION, alpha=0.15, lw=0
        )
    for subtree, error in zip(subtrees, errors, strict=True):
        if subtree.chosen:
            alpha = show_number(subtree.alpha, 3)
            label = f"chosen: {counted(subtree.leaves, 'leaf', 'leaves')}, α = {alpha}"
            ax.axvline(subtree.leaves, color=RULE, lw=1, zorder=0)
            ax.plot(subtree.leaves, error, "o", ms=11, mfc="none", mec=INK, mew=1.5, label=label)
    is_wide = leaves.max() > 30
    if is_wide:
        ax.set_xscale("log")
        steps = (1, 2, 5) if leaves.max() < 2_000 else (1,)
        ticks = [step * 10**power for power in range(8) for step in steps]
        ax.set_xticks([tick for tick in ticks if tick <= leaves.max()])
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_major_formatter(StrMethodFormatter(PLAIN_NUMBER))
    ax.set_ylim(bottom=0)
    ax.spines[["top", "right"]].set_visible(False)
    dress(ax, "leaves (log scale)" if is_wide else "leaves", fit.measure)
    ax.legend(frameon=False, fontsize=SIZE, loc="best")
    return ax


@contextmanager
def _unrepeated(least: int = logging.INFO) -> Iterator[None]:
    """Every panel would say the same of the same data, so let each message through once."""
    logger, said = logging.getLogger("rulec"), set()

    def is_news(record: logging.LogRecord) -> bool:
        known = record.getMessage() in said
        said.add(record.getMessage())
        return record.levelno >= least and not known

    logger.addFilter(is_news)
    try:
        yield
    finally:
        logger.removeFilter(is_news)


def _for_panels(options: Mapping[str, object]) -> PanelKeywords:
    """A panel decides its own size and inputs, and its table is already read."""
    kept = PanelKeywords.__annotations__.keys() - _READING
    return cast(PanelKeywords, {name: it for name, it in options.items() if name in kept})


@_unrepeated()
def plot_depths(
    data: Any,
    target: Any,
    *,
    x: str | None = None,
    y: str | None = None,
    depths: Sequence[int | None] = DEPTHS,
    figure: FigureBase | None = None,
    inputs: Names | None = None,
    exclude: Names | None = None,
    **options: Unpack[PanelKeywords],
) -> Figure:
    """Learn unpruned trees on one or two inputs and draw them side by side, under the data.

    A depth of None is fully grown. Without `x` and `y`, they are the two of `inputs` that a tree
    leans on most. The other options are those of `rulec.learn`, but `min_leaf` is 1 unless given.
    """
    if not (isinstance(depths, Sequence) and 0 < len(depths) <= _MOST_PANELS):
        raise OptionError(f"depths must be a list of 1 to {_MOST_PANELS}, not {depths!r}")
    Options.given({name: it for name, it in options.items() if name not in _READING})
    reading = read_options({name: it for name, it in options.items() if name in _READING})
    shown = [name for name in (x, y) if name is not None]
    table = read_table(data, shown + [target] * isinstance(target, str), reading)
    grow = partial(learn, table, target, prune="none", declare="all", **_for_panels(options))
    if not shown:
        program = lower(decision_of(grow(max_depth=4, inputs=inputs, exclude=exclude)))
        shown = [program.axes[axis].name for axis in (busiest_axes(program) or [0])[:2]]
    grow = partial(grow, inputs=shown, max_leaves=_MOST_LEAVES, min_leaf=options.get("min_leaf", 1))
    specs = [decision_of(grow(max_depth=depth)) for depth in depths]
    columns = len(specs) if len(specs) < 4 else 2 if len(specs) == 4 else 3
    rows = -(-len(specs) // columns)
    figure = figure or new_sheet(4.4 * columns + 0.8, 3.5 * rows + 0.3)
    palette = Palette(specs, None)
    choice = Choice(shown[0], shown[1] if len(shown) > 1 else None, None, None, table, target)
    panels: list[Axes] = []
    for depth, spec in zip(depths, specs, strict=True):
        panels.append(figure.add_subplot(rows, columns, len(panels) + 1))
        scene = plain_scene([lower(spec)], choice, palette=palette)
        scene.is_panel = True
        scene.draw(panels[-1])
        size = "fully grown" if depth is None else f"depth {depth}"
        size = "stopped early" if len(spec.leaves) >= _MOST_LEAVES else size
        title = f"{size}: {counted(len(spec.leaves), 'leaf', 'leaves')}"
        panels[-1].set_title(title, loc="left", **style(title, SIZE + 1, bold=True))
    if len(shown) > 1 and palette.is_numeric:
        scene.add_colour_bar(panels)
    elif len(shown) > 1 and (keys := scene.class_keys()):
        handles, words = zip(*keys, strict=True)
        legend = figure.legend(
            handles, ["x"] * len(keys), loc="outside lower center", ncols=4, frameon=False
        )
        reword(legend, words)
    whole: Figure = figure.figure  # type: ignore[assignment]
    return whole


@_unrepeated(logging.ERROR)  # the fit has said it all
def save_learning_plot(fit: Fit, path: PathLike, data: Any, target: Any, **options: object) -> None:
    """One picture of a fit: its pruning curve, over its main inputs at several depths."""
    picture_format(path)
    sheet = new_sheet(9.6, 11)
    grid = sheet.add_gridspec(2, 1, height_ratios=[1, 2.1])
    top, bottom = (sheet.add_subfigure(grid[row]) for row in range(2))
    curve = plot_pruning(fit, ax=top.add_subplot())
    curve.set_title("pruning", loc="left", **style("pruning", SIZE + 1, bold=True))
    shares = fit.importances
    main = [name for name in sorted(shares, key=lambda name: -shares[name])[:2] if shares[name] > 0]
    declared = [each.name for each in fit.spec.inputs if each.name in main]
    x, y = declared if len(declared) == 2 else (None, None)
    plot_depths(data, target, x=x, y=y, figure=bottom, **_for_panels(options))
    if len(fit.spec.inputs) > 2:
        words = "Unpruned trees on the two most important inputs alone"
        bottom.suptitle(words, **style(words, SIZE + 1))
    save(sheet, path)
