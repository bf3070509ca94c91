"""`rulec plot`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

import rulec
from rulec.cli.common import SpecPath, assignments
from rulec.cli.data_options import with_read_options
from rulec.cli.picture_options import Across, At, Data, Output, Target, Up
from rulec.data.options import ReadKeywords
from rulec.pictures.draw.canvas import picture_format, save
from rulec.spec.model import Spec
from rulec.spec.steps import Policy, Tree
from rulec.support.errors import OptionError
from rulec.support.options import given
from rulec.support.prose import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Kind = Literal["tree", "regions", "steps"]
_TREE = "Drawing a tree"


@with_read_options
def command(
    spec: SpecPath,
    read: ReadKeywords,
    out: Annotated[Path, typer.Option("-o", "--out", help="The picture: .svg, .png or .pdf.")],
    new: Annotated[
        Path | None, typer.Argument(metavar="NEW", help="A second spec, to draw what changed.")
    ] = None,
    kind: Annotated[
        Kind | None,
        typer.Option(help="By default regions for one or two inputs, else the tree or the steps."),
    ] = None,
    step: Annotated[
        str | None, typer.Option(metavar="NAME", help="The block, sum or scorecard to draw.")
    ] = None,
    term: Annotated[
        int | None, typer.Option(metavar="N", help="Just this term of the step, from 1.")
    ] = None,
    data: Data = None,
    target: Target = None,
    output: Output = None,
    x: Across = None,
    y: Up = None,
    at: At = None,
    spacing: Annotated[
        Literal["linear", "even"] | None,
        typer.Option(help="Draw cuts to scale, or evenly apart."),
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(min=0, help="With two specs, ignore moves no larger than this.")
    ] = None,
    row: Annotated[
        list[str] | None,
        typer.Option(
            metavar="INPUT=VALUE",
            help="Highlight this row's path; repeatable.",
            rich_help_panel=_TREE,
        ),
    ] = None,
    max_leaves: Annotated[
        int | None, typer.Option(help="Fold the tree to this many; 64.", rich_help_panel=_TREE)
    ] = None,
    max_depth: Annotated[
        int | None, typer.Option(help="Fold what is deeper; 20.", rich_help_panel=_TREE)
    ] = None,
    from_line: Annotated[
        int | None,
        typer.Option(
            metavar="LINE",
            help="Start at this branch, to unfold a folded part.",
            rich_help_panel=_TREE,
        ),
    ] = None,
    direction: Annotated[
        Literal["down", "right"] | None,
        typer.Option(help="By default down, if that fits a page.", rich_help_panel=_TREE),
    ] = None,
) -> None:
    """Draw a spec's regions, its tree or its steps, or where two specs differ.

    Example: rulec plot loans.rules --x age --y income --at smoker=false -o loans.svg
    """
    picture_format(out)
    folding = {"max_leaves": max_leaves, "max_depth": max_depth, "from_line": from_line}
    of_tree = given({"row": assignments(row), **folding, "direction": direction})
    of_regions = given(
        {"x": x, "y": y, "at": assignments(at), "spacing": spacing, "tolerance": tolerance}
    )
    if tolerance is not None and new is None:
        raise OptionError("--tolerance is for comparing two specs")
    specs = [rulec.load(path) for path in (spec, new) if path]
    of_either = given(
        {"data": data, "target": target, "output": output, "step": step, "term": term}
    )
    if kind is None:
        is_open = not (new or of_regions)
        kind = _usual_kind(specs[0], of_tree, of_either) if is_open else "regions"
    if kind != "regions" and new:
        raise OptionError(f"two specs are drawn as regions; leave out --kind {kind}")
    of_steps = {name: it for name, it in of_tree.items() if name == "row"}
    taken = {"tree": of_tree | of_either, "regions": of_regions | of_either, "steps": of_steps}[
        kind
    ]
    if misfits := [name for name in of_tree | of_regions | of_either if name not in taken]:
        flags = listed([f"--{name.replace('_', '-')}" for name in misfits], last="or")
        raise OptionError(
            f"a picture of {'a tree' if kind == 'tree' else kind} has no use for {flags}"
        )
    draw: Callable[..., Axes] = getattr(rulec, "plot_diff" if new else f"plot_{kind}")
    save(cast("Figure", draw(*specs, **taken, **read).figure), out)


def _usual_kind(spec: Spec, of_tree: Mapping[str, object], of_either: Mapping[str, Any]) -> Kind:
    from rulec.geometry.lowering import lower
    from rulec.geometry.steps.trees import step_named
    from rulec.pictures.data.choosing import chosen_part
    from rulec.pictures.tree.panels import sums_in

    step, term = of_either.get("step"), of_either.get("term")
    if isinstance(spec, Policy):
        if step is None:
            is_model = spec.learned is not None and len(sums_in(spec)) == 1
            is_whole = not (is_model or of_either or of_tree.keys() - {"row"})
            return "steps" if is_whole else "tree"
        # Only a tree can show a target that is not on the step's own scale.
        if "target" in of_either or not isinstance(step_named(spec, step).definition, Tree):
            return "tree"
    is_flat = 0 < len(lower(chosen_part(spec, step, term).tree).tested) <= 2
    return "regions" if is_flat and not of_tree else "tree"
