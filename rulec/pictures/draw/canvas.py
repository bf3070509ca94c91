"""Saving pictures. This module alone works without matplotlib, to say how to install it."""

from __future__ import annotations

import io
import threading
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rulec.support.errors import OptionError, import_extra
from rulec.support.files import PathLike, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# No dates, so that the same picture is the same file.
_FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": dict.fromkeys(["Date", "Creator", "Format", "Type"])},
    "png": {"pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
}
# matplotlib takes these only from its global settings, so they are lent for the length of a save.
_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rulec",
    "svg.image_inline": True,
    "pdf.fonttype": 42,
    "savefig.bbox": "standard",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
}
_LENDING = threading.Lock()
DOTS_AN_INCH = 144
_MOST_PIXELS = 60e6
_LONGEST_SIDE = 30_000


def picture_format(path: PathLike) -> str:
    """The format that a file's name asks for."""
    import_extra("matplotlib", "plot")
    format = Path(path).suffix.lower().lstrip(".")
    if format not in _FORMATS:
        raise OptionError(f"cannot tell the format of {path}: end its name in .svg, .png or .pdf")
    return format


def picture_bytes(figure: Figure, format: str) -> bytes:
    width, height = figure.get_size_inches()
    affordable = min((_MOST_PIXELS / width / height) ** 0.5, _LONGEST_SIDE / max(width, height))
    dots = min(DOTS_AN_INCH, affordable)
    held = io.BytesIO()
    settings = import_extra("matplotlib", "plot").rc_context
    with _LENDING, settings(_SETTINGS), warnings.catch_warnings():
        # `lettering` has said so once, and not once for each letter.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(held, format=format, dpi=dots, **_FORMATS[format])
    return held.getvalue()


def save(figure: Figure, path: PathLike) -> None:
    """Write a figure as SVG, PNG or PDF: atomically, and the same bytes on every run."""
    picture = picture_bytes(figure, picture_format(path))
    with replacing(path) as scratch:
        scratch.write_bytes(picture)
