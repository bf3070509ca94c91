"""A finding whose evidence is worked out when it is first looked at.

A mined list can have thousands of dead rules. The verdict only counts them, and the text shows ten.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from rulec.spec.findings import Finding, Severity

_FIELDS = [each.name for each in fields(Finding)]


class _Deferred(Finding):
    def __getattr__(self, name: str) -> Any:  # called only for what is not set yet
        if name not in _FIELDS:
            raise AttributeError(name)
        whole = vars(self)["work_out"]()
        for each in _FIELDS:
            object.__setattr__(self, each, getattr(whole, each))
        return getattr(whole, name)

    @property
    def line(self) -> int:
        return vars(self).get("first_line") or super().line


def deferred(kind: str, severity: Severity, line: int, work_out: Callable[[], Finding]) -> Finding:
    finding = object.__new__(_Deferred)
    object.__setattr__(finding, "kind", kind)
    object.__setattr__(finding, "severity", severity)
    vars(finding).update(first_line=line, work_out=work_out)
    return finding
