"""What every DMN file that rulec writes is made of, and the diagram that modelers need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from rulec.formats.dmn.columns import NAMESPACE
from rulec.formats.shared.xml_documents import DECLARATION, element, nested

_SPACES = {
    "xmlns": "https://www.omg.org/spec/DMN/20191111/MODEL/",
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20191111/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
    "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
    "xmlns:rulec": NAMESPACE,
}
_WIDTH, _HEIGHT, _GAP = 160, 60, 60

Needs = Mapping[str, Sequence[str]]  # by id, each after those it needs; an input's starts `input`


def requirements(id: str, needs: Needs) -> list[str]:
    return [
        element(
            "informationRequirement",
            element(f"required{'Input' if x.startswith('input') else 'Decision'}", href=f"#{x}"),
            id=f"{x}_{id}",
        )
        for x in needs[id]
    ]


def document(name: str, body: list[str], needs: Needs, assumed: str | None = None) -> str:
    attributes = {**_SPACES, "id": "rules", "name": name, "namespace": f"{NAMESPACE}:rules"}
    lines = nested("definitions", body + _diagram(needs), **attributes, **{"rulec:assume": assumed})
    return "\n".join([DECLARATION, *lines, ""])


def _diagram(needs: Needs) -> list[str]:
    """Inputs along the bottom, and each decision a row above the highest that it needs."""
    rows: dict[str, int] = {}
    for id, needed in needs.items():
        rows[id] = max((rows[each] + 1 for each in needed), default=0)
    top, filled, corners, lines = max(rows.values()), Counter[int](), {}, []
    for id, row in rows.items():
        x, y = corners[id] = filled[row] * (_WIDTH + _GAP), (top - row) * (_HEIGHT + _GAP)
        filled[row] += 1
        box = element("dc:Bounds", x=str(x), y=str(y), width=str(_WIDTH), height=str(_HEIGHT))
        lines.append(element("dmndi:DMNShape", box, id=f"shape_{id}", dmnElementRef=id))
    for id, needed in needs.items():
        for each in needed:
            ends = corners[each], (corners[id][0], corners[id][1] + _HEIGHT)
            path = "".join(
                element("di:waypoint", x=str(x + _WIDTH // 2), y=str(y)) for x, y in ends
            )
            link = f"{each}_{id}"
            lines.append(element("dmndi:DMNEdge", path, id=f"edge_{link}", dmnElementRef=link))
    return nested("dmndi:DMNDI", nested("dmndi:DMNDiagram", lines, id="diagram"))
