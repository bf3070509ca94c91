"""Mistakes in the text, and the list that gathers them so that one run reports them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NoReturn

from rulec.language.syntax.tokens import Token, Tree, span_of
from rulec.spec.diagnostics import SpecError
from rulec.spec.findings import Edit, Finding, Fix, Mark
from rulec.spec.layout import plain_spaces
from rulec.spec.model import Source
from rulec.spec.types import Span

MOST_MISTAKES = 200

Place = Token | Tree | Span


class Mistake(Exception):
    """Something wrong with the text. It becomes a `syntax` or `type` finding."""

    def __init__(
        self,
        kind: str,
        place: Place,
        message: str,
        help: str | None = None,
        *,
        write: Sequence[str] = (),
        see: tuple[Place, str] | None = None,
    ) -> None:
        """`write` holds spellings to put in the place; `see` marks and labels a second place."""
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.span = _as_span(place)
        self.help = help or (
            f"write {' or '.join(cite(each.strip()) for each in write)}" if write else None
        )
        self.write = write
        self.see = see

    def finding(self, file: str) -> Finding:
        others = [Mark(_as_span(self.see[0]), self.see[1])] if self.see else []
        return Finding(
            self.kind,
            "error",
            self.message,
            file,
            (Mark(self.span), *others),
            help=(self.help,) if self.help else (),
            fixes=tuple(
                Fix(f"Write {text.strip()}" if text else "Delete this", (Edit(self.span, text),))
                for text in self.write
            ),
        )


def _as_span(place: Place) -> Span:
    return place if isinstance(place, Span) else span_of(place)


def cite(text: str) -> str:
    """Source text as a message shows it: set off by backticks, and never very long."""
    if len(text) > 70:
        text = text[:67] + "..."
    return text if "`" in text else f"`{text}`"


class AlreadyReported(Exception):
    """Reading cannot go on, because of a mistake about which there is no more to say."""


class Mistakes:
    """The mistakes in one source. As a context manager it records one, and lets reading go on."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.findings: list[Finding] = []
        self.count = 0  # with those that follow from an earlier one, and so are not reported

    def add(self, mistake: Mistake) -> None:
        finding = mistake.finding(self.source.file)
        self.count += 1
        if len(self.findings) + 1 < MOST_MISTAKES:
            self.findings.append(finding)
        else:
            note = f"reading stopped after {MOST_MISTAKES} errors"
            self.findings.append(replace(finding, notes=(note,)))
            raise self.error() from None

    def stop(self, mistake: Mistake) -> NoReturn:
        """Record a mistake past which there is no point in reading."""
        self.add(mistake)
        raise self.error()

    @cached_property
    def lines(self) -> list[str]:
        return plain_spaces(self.source.text).split("\n")

    def error(self) -> SpecError:
        return SpecError(sorted(self.findings, key=lambda each: each.marks[0].span), self.source)

    def raise_any(self) -> None:
        if self.findings:
            raise self.error()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, Mistake):
            self.add(error)
        self.count += isinstance(error, AlreadyReported)
        return isinstance(error, (Mistake, AlreadyReported))
