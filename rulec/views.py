"""Fill in `rulec.support.hooks`. Each view loads its code when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable

from rulec.spec.model import Spec
from rulec.support import hooks


def spec_from_text(text: str, file: str = "<text>") -> Spec:
    """Users' pickles name this function, so it must keep its name and its place."""
    from rulec.language.parser import parse

    return parse(text, file)


def _pickled(spec: Spec) -> tuple[Callable[..., Spec], tuple[str, ...]]:
    return spec_from_text, (str(spec), spec.source.file) if spec.source else (str(spec),)


def _text(spec: Spec) -> str:
    from rulec.spec.rendering import render

    return render(spec)


def _html(result: object) -> str:
    from rulec.pictures.html.notebook import html_of

    return html_of(result)


def install() -> None:
    hooks.text, hooks.html, hooks.pickled = _text, _html, _pickled
