"""Finding `.rules` files, and reading their text."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from rulec.language.syntax.mistakes import Mistake
from rulec.spec.diagnostics import SpecError
from rulec.spec.model import Source
from rulec.spec.types import Span
from rulec.support.errors import LimitError, OptionError, RulecError
from rulec.support.files import PathLike
from rulec.support.limits import MAX_TEXT_BYTES

SUFFIX = ".rules"


def spec_files(paths: Iterable[PathLike]) -> list[Path]:
    """The named files, and the `.rules` files in the named folders, each once."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        files = sorted(_search(path)) if path.is_dir() else [path]
        if not files:
            raise RulecError(f"there are no {SUFFIX} files in {path}")
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _search(folder: Path) -> Iterator[Path]:
    """Hidden folders, such as `.git` and `.venv`, hold nobody's own rules."""

    def refuse(error: OSError) -> None:
        raise RulecError(f"cannot read {error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            if name.lower().endswith(SUFFIX) and not name.startswith("."):
                yield Path(parent, name)


def read_source(path: PathLike) -> str:
    """The text of a file in UTF-8 or, as PowerShell writes it, UTF-16."""
    if not isinstance(path, (str, os.PathLike)):
        raise OptionError(f"expected the path of a {SUFFIX} file, not {type(path).__name__}")
    try:
        with open(path, "rb") as file:
            return decode_source(file, os.fspath(path))
    except OSError as error:
        raise RulecError(f"cannot read {path}: {error.strerror or error}") from error


def decode_source(stream: BinaryIO, file: str) -> str:
    content = bytearray()
    while len(content) <= MAX_TEXT_BYTES and (chunk := stream.read(2**20)):
        content += chunk
    if len(content) > MAX_TEXT_BYTES:
        raise LimitError(f"{file} is longer than {MAX_TEXT_BYTES // 2**20} MiB")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise _undecodable(error, file) from None


def _undecodable(error: UnicodeDecodeError, file: str) -> SpecError:
    before = error.object[: error.start].decode(error.encoding, "replace")
    line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    mistake = Mistake(
        "syntax",
        Span(line, column, line, column + 1),
        "this file is not UTF-8 text",
        "if it is a spec, save it again with the encoding UTF-8",
    )
    text = error.object.decode(error.encoding, "replace")
    return SpecError([mistake.finding(file)], Source(text, file))
