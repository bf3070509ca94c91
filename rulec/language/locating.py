"""Line numbers for a spec that was learned or imported rather than read."""

from __future__ import annotations

from typing import cast

from rulec.language.parser import parse
from rulec.spec.model import AnySpec, once


@once
def located(spec: AnySpec) -> AnySpec:
    """The same spec, with the same node numbers, and with spans into its own text."""
    return spec if spec.source is not None else cast(AnySpec, parse(str(spec)))
