"""`rulec plot`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import rulec
from rulec.cli.common import SpecPath, assignments
from rulec.cli.data_options import with_read_options
from rulec.cli.picture_options import Across, At, Data, Output, Target, Up
from rulec.data.options import ReadKeywords
from rulec.pictures.draw.canvas import picture_format, save
from rulec.spec.model import decision_of
from rulec.support.errors import OptionError
from rulec.support.prose import listed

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
        Literal["tree", "regions"] | None,
        typer.Option(help="By default regions for one or two inputs, and the tree otherwise."),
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
    """Draw a spec's regions or its tree, or where two specs differ.

    Example: rulec plot loans.rules --x age --y income --at smoker=false -o loans.svg
    """
    from rulec.geometry.lowering import lower

    picture_format(out)
    of_tree = _given(
        row=assignments(row),
        max_leaves=max_leaves,
        max_depth=max_depth,
        from_line=from_line,
        direction=direction,
    )
    of_regions = _given(x=x, y=y, at=assignments(at), spacing=spacing, tolerance=tolerance)
    if tolerance is not None and new is None:
        raise OptionError("--tolerance is for comparing two specs")
    specs = [rulec.load(path) for path in (spec, new) if path]
    if kind is None:
        is_flat = 0 < len(lower(decision_of(specs[0])).tested) <= 2
        kind = "regions" if new or of_regions or (is_flat and not of_tree) else "tree"
    if kind == "tree" and new:
        raise OptionError("two specs are drawn as regions; leave out --kind tree")
    if misfits := of_regions if kind == "tree" else of_tree:
        flags = listed([f"--{name.replace('_', '-')}" for name in misfits], last="or")
        raise OptionError(
            f"a picture of {'a tree' if kind == 'tree' else kind} has no use for {flags}"
        )
    draw: Any = (
        rulec.plot_tree if kind == "tree" else rulec.plot_diff if new else rulec.plot_regions
    )
    save(draw(*specs, data, target, output=output, **of_tree, **of_regions, **read).figure, out)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
