"""Universal Binary JSON, as much of it as XGBoost writes.

py-ubjson is no longer kept, and bjdata cannot read the big-endian lengths of XGBoost's keys.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rulec.support.errors import FormatError

_NUMBERS = {b"i": "i1", b"U": "u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}
_DEEPEST = 50


def decode_ubjson(content: bytes) -> Any:
    reader = _Reader(content)
    return reader.value(reader.take(1), 0)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content, self.position = content, 0

    def damaged(self) -> FormatError:
        return FormatError(f"the file is damaged or cut short at byte {self.position:,}")

    def take(self, size: int) -> bytes:
        if not 0 <= size <= len(self.content) - self.position:
            raise self.damaged()
        self.position += size
        return self.content[self.position - size : self.position]

    def accept(self, marker: bytes) -> bool:
        found = self.content.startswith(marker, self.position)
        self.position += found
        return found

    def numbers(self, marker: bytes, count: int) -> Any:
        if marker not in _NUMBERS:
            raise self.damaged()
        dtype = np.dtype(_NUMBERS[marker])
        return np.frombuffer(self.take(count * dtype.itemsize), dtype)

    def length(self) -> int:
        length = self.numbers(self.take(1), 1).item()
        if not isinstance(length, int):
            raise self.damaged()
        return length

    def text(self) -> str:
        return self.take(self.length()).decode(errors="replace")

    def value(self, marker: bytes, depth: int) -> Any:
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker == b"S":
            return self.text()
        if marker not in (b"[", b"{") or depth > _DEEPEST:
            return self.numbers(marker, 1).item()
        if marker == b"{":
            members = {}
            while not self.accept(b"}"):
                key = self.text()
                members[key] = self.value(self.take(1), depth + 1)
            return members
        if self.accept(b"$"):
            element, _ = self.take(1), self.take(1)
            return self.numbers(element, self.length()).tolist()
        if self.accept(b"#"):
            return [self.value(self.take(1), depth + 1) for _ in range(self.length())]
        items = []
        while not self.accept(b"]"):
            items.append(self.value(self.take(1), depth + 1))
        return items
