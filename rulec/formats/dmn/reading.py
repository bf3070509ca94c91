"""A DMN file as a Spec: a lone table of constants is a plain tree, and anything more has steps."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

from rulec.formats.dmn.columns import own, title_of
from rulec.formats.dmn.lone_table import SINGLE_HIT, read_table
from rulec.formats.dmn.model.policies import read_model
from rulec.formats.read.assembling import excerpt
from rulec.formats.shared.xml_documents import read_xml
from rulec.spec.model import Spec
from rulec.support.errors import FormatError, OptionError
from rulec.support.prose import listed


def read_dmn(
    path: Path, *, decision: str | None = None, defaults: bool = True, blanks: bool = True
) -> Spec:
    document = read_xml(path, "definitions")
    decisions = document.findall("decision")
    owners = [*decisions, *document.findall("businessKnowledgeModel")]
    if not owners:
        raise FormatError("it has no decision")
    if decision is not None:
        names = listed([excerpt(title_of(each)) for each in owners], 20, "or")
        owners = [each for each in owners if decision in (each.get("name"), each.get("id"))][:1]
        if not owners:
            raise OptionError(f"there is no decision {decision!r}; choose {names}")
    wanted = [each for each in owners if each.tag == "decision"]
    if len(owners) == 1 and (table := _plain_table(owners[0])) is not None:
        if not wanted:
            return read_table(document, path, owners[0], table, defaults)
        with suppress(FormatError):  # its entries may be expressions
            return read_table(document, path, owners[0], table, defaults)
    if not wanted:
        raise FormatError(
            "a knowledge model is imported through a decision that calls it, or, if it is a plain "
            "table, with --decision"
        )
    return read_model(document, path, wanted, defaults, blanks)


def _plain_table(owner: Element) -> Element | None:
    tables = [*owner.findall("decisionTable"), *owner.findall("encapsulatedLogic/decisionTable")]
    is_plain = tables and tables[0].get("hitPolicy", "UNIQUE") in SINGLE_HIT
    return tables[0] if is_plain and not own(owner, "step") else None
