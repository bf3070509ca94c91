"""Regions along one or two inputs, with their gaps and overlaps; and where two specs differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Unpack

from matplotlib.axes import Axes

from rulec.data.options import DEFAULT_OPTIONS, ReadKeywords, ReadOptions, read_options
from rulec.geometry.lowering import Program, lower
from rulec.geometry.regions import Region
from rulec.geometry.steps.trees import Part
from rulec.pictures.data.choosing import check_part, chosen_part
from rulec.pictures.data.faults import DEAD, faults_in
from rulec.pictures.data.rows import read_rows, typical_value
from rulec.pictures.data.targets import require_data
from rulec.pictures.draw.palette import Palette
from rulec.pictures.draw.phrases import signs
from rulec.pictures.draw.rulers import SPACINGS
from rulec.pictures.regions.scatter import Scatter
from rulec.pictures.regions.scene import Scene
from rulec.pictures.regions.slices import Area, Slice
from rulec.spec.model import Spec
from rulec.support.collector import paused
from rulec.support.errors import OptionError
from rulec.support.prose import counted, listed
from rulec.verifier.changes import Diff, show_result
from rulec.verifier.check.report import Report
from rulec.verifier.diff.diffing import diff

Row = Mapping[str, Any]
_LONGEST_TAG = 24


class Choice(NamedTuple):
    """What the user asked to see."""

    x: str | None
    y: str | None
    at: Row | None
    output: str | None
    data: Any
    target: Any
    reading: ReadOptions = DEFAULT_OPTIONS


def plot_regions(
    spec: Spec,
    data: Any = None,
    target: Any = None,
    *,
    step: str | None = None,
    term: int | None = None,
    x: str | None = None,
    y: str | None = None,
    at: Row | None = None,
    output: str | None = None,
    spacing: str | None = None,
    ax: Axes | None = None,
    **read: Unpack[ReadKeywords],
) -> Axes:
    """Draw the leaves' regions along `x` and `y`, with gaps and overlaps hatched.

    With `x` alone, or a spec of one input, the outcome is drawn as a step function. Other inputs
    are held at the values in `at`; those left out are chosen so as to show a fault if there is
    one, else at the data's medians. `data` adds its rows, coloured by `target`. `spacing` is
    "linear" or "even"; by default, cuts too uneven to see are spaced evenly. With steps, `step`
    names a block, or `step` and `term` a term; its inputs are the values that it tests.
    """
    part = chosen_part(spec, step, term)
    choice = _as_seen_by(spec, part, Choice(x, y, at, output, data, target, read_options(read)))
    return _drawn(checked_scene(check_part(spec, part), choice), spacing, ax)


def plot_diff(
    old: Spec,
    new: Spec,
    data: Any = None,
    target: Any = None,
    *,
    step: str | None = None,
    term: int | None = None,
    x: str | None = None,
    y: str | None = None,
    at: Row | None = None,
    output: str | None = None,
    spacing: str | None = None,
    tolerance: float = 0,
    ax: Axes | None = None,
    **read: Unpack[ReadKeywords],
) -> Axes:
    """Draw the new spec's regions, hatched where its outcome differs from the old one's.

    The options are those of `plot_regions`, and `tolerance` is that of `diff`.
    """
    before, part = chosen_part(old, step, term), chosen_part(new, step, term)
    choice = _as_seen_by(new, part, Choice(x, y, at, output, data, target, read_options(read)))
    found = diff(before.tree, part.tree, tolerance=tolerance)
    return _drawn(diff_scene(found, choice), spacing, ax)


def _as_seen_by(spec: Spec, part: Part, choice: Choice) -> Choice:
    if part.step is None or choice.data is None:
        return choice
    from rulec.pictures.data.placing import as_tested  # it loads the learner

    data, target = as_tested(spec, part.tree, choice.data, choice.target, choice.reading)
    return choice._replace(data=data, target=target)


def _drawn(scene: Scene, spacing: str | None, ax: Axes | None) -> Axes:
    if spacing not in (None, *SPACINGS):
        raise OptionError(f"spacing must be {listed(SPACINGS, last='or')}, not {spacing!r}")
    scene.spacing = spacing
    with paused():
        return scene.draw(ax).ax


def plain_scene(
    programs: Sequence[Program],
    choice: Choice,
    through: Sequence[Region] = (),
    palette: Palette | None = None,
) -> Scene:
    """The first program's leaves and the data, in a slice that meets one of `through` if it can."""
    x, y, at, output, data, target, reading = choice
    require_data(data, target)
    view = Slice(programs, x, y, at or {}, reading, through)
    palette = palette or Palette([program.spec for program in programs], output, target)
    table = None
    if data is not None:
        names = [axis.name for axis in view.axes]
        table = read_rows(programs[0].spec, data, reading, *names, target)
    with paused():
        preferred = chain(through, view.richest()) if table is None else through
        view.settle(preferred, partial(typical_value, table))
        leaves = view.leaves(programs[0])
    scatter = None if table is None else Scatter(view, leaves, table, target, palette)
    return Scene(view, palette, leaves, view.ruled_out(programs), scatter)


def finding_titles(checked: Report) -> dict[int, str]:
    """By a finding's id, its name in pictures and in the report: `gap 1`, `gap 2`, `empty`."""
    tally: Counter[str] = Counter()
    titles = {}
    for finding in checked.findings:
        tally[finding.kind] += 1
        number = f" {tally[finding.kind]}" if finding.kind in ("gap", "overlap") else ""
        titles[id(finding)] = finding.kind + number
    return titles


def checked_scene(checked: Report, choice: Choice) -> Scene:
    scene = plain_scene([lower(checked.tree)], choice, [fault.region for fault in checked.faults])
    titles, areas, elsewhere = finding_titles(checked), [], Counter[str]()
    for finding, region in checked.faults:
        if patches := scene.view.patches(region):
            title = titles[id(finding)]
            detail = f"{title}: {signs(finding.region or '')}"
            areas.append(Area(finding.kind, int(title.split()[1]), patches, title, detail))
        else:
            elsewhere[finding.kind] += 1
    scene.marked[:0] = sorted(areas, key=lambda area: (area.kind, area.number))
    if elsewhere:
        others = listed([counted(number, kind) for kind, number in elsewhere.items()])
        scene.notes.append(f"not in this slice: {others}")
    if dead := [each.line for each in checked.findings if each.kind in DEAD]:
        scene.notes.append(f"never reached: line{'s' * (len(dead) > 1)} {listed(dead)}")
    scene.dead = faults_in(checked.tree, checked.findings).dead
    scene.notes += checked.notes
    if checked.undecided:
        scene.notes.append("the check ran out of steps, so there may be more faults")
    return scene


def diff_scene(found: Diff, choice: Choice) -> Scene:
    old, new = found.programs
    scene = plain_scene([new, old], choice, [each.cells for each in found.changes if each.cells])
    view = scene.view
    if len(view.axes) == 1:
        scene.before = old.spec, view.leaves(old)
    areas = []
    for number, change in enumerate(found.changes, 1):
        if patches := view.patches(change.cells):
            move = f"{show_result(change.old)} → {show_result(change.new)}"
            detail = f"change {number}: {move} where {signs(change.region)}"
            title = f"{number}: {move}" if len(move) <= _LONGEST_TAG else f"change {number}"
            areas.append(Area("change", number, patches, title, detail))
    scene.marked[:0] = areas
    if elsewhere := len(found.changes) - len(areas):
        scene.notes.append(f"not in this slice: {counted(elsewhere, 'change')}")
    if found.same:
        scene.notes.append("the two specs give the same outcome for every input")
    return scene
