"""Text cut into blocks of whole rows, quoted as RFC 4180 has it.

polars assumes such text and does not check. So each block is checked here, and one that people
typed more freely (`5" pipe`, `a, "b"`, a bare carriage return) is respelled before polars sees it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.sources.text import MAX_ROW_BYTES
from rulec.support.errors import DataError

QUOTE, NEWLINE, RETURN = b'"\n\r'
_QUOTED_START = re.compile(rb' *"[^"]*".*[^" ] *')  # as in: "Big" Al


@dataclass(frozen=True)
class Dialect:
    source: str
    separator: str
    padded: bool  # spaces before a cell only line it up
    quotes: str | None  # as in ReadOptions


class Block(NamedTuple):
    data: bytes
    first: int  # the number of its first line
    lines: int


def regular_blocks(text: Iterable[bytes], dialect: Dialect, first: int = 1) -> Iterator[Block]:
    rest = b""
    for more in chain(text, [None]):
        if more is None and not rest:
            return
        data = rest + (b"\n" if more is None else more)
        end = _end_if_regular(data, dialect)
        if end is not None:
            data, rest = data[:end], data[end:]
            lines = count(data, NEWLINE)
        else:
            end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
            whole, open_cell = _respelled(data[:end], dialect, first, lenient=False)
            cut = _end_of_rows(whole)
            data, rest = whole[:cut], whole[cut:] + open_cell + data[end:]
            lines = _lines_in(data)
        if data:
            yield Block(data, first, lines)
        first += lines
        if rest and (more is None or len(rest) > MAX_ROW_BYTES):
            if QUOTE in rest:
                raise _unclosed(dialect, first)
            raise DataError(f"{dialect.source} has a line of over {MAX_ROW_BYTES >> 20} MiB")


def lenient_block(text: bytes, dialect: Dialect) -> Block:
    """A file's first lines, which may end inside a cell, and in which a title may be anything."""
    data = text.removesuffix(b"\n") + b"\n"
    if _end_if_regular(data, dialect) != len(data):
        data, _ = _respelled(data, dialect, 1, lenient=True)
    return Block(data, 1, _lines_in(data))


def _end_if_regular(data: bytes, dialect: Dialect) -> int | None:
    """Where the last whole row ends, if polars can be trusted with the rows."""
    octets = np.frombuffer(data, np.uint8)
    if dialect.padded or (
        RETURN in data and ((octets[:-1] == RETURN) & (octets[1:] != NEWLINE)).any()
    ):
        return None
    end = data.rfind(b"\n") + 1
    if QUOTE not in data:
        return end
    if dialect.quotes == "text":
        return None
    # Quotes take turns to open and close, and each stands at a cell's edge or beside another.
    quotes = np.flatnonzero(octets[:end] == QUOTE)
    edge = np.zeros(256, np.bool_)
    edge[[QUOTE, NEWLINE, RETURN, ord(dialect.separator)]] = True
    opening, closing = quotes[::2], quotes[1::2]
    if not (edge[octets[opening[opening > 0] - 1]].all() and edge[octets[closing + 1]].all()):
        return None
    return _end_of_rows(data) if len(quotes) % 2 else end


def _end_of_rows(data: bytes) -> int:
    """The end of the last line that has an even number of quotes before it."""
    end, quotes = len(data), count(data, QUOTE)
    while True:
        line_end = data.rfind(b"\n", 0, end) + 1
        quotes -= data.count(b'"', line_end, end)
        if quotes % 2 == 0:
            return line_end
        end = data.rfind(b'"', 0, line_end)
        quotes -= 1


def _respelled(data: bytes, dialect: Dialect, first: int, lenient: bool) -> tuple[bytes, bytes]:
    """Whole lines as regular text, and the quoted cell that is still open at their end."""
    ends = re.escape(dialect.separator.encode()) + rb"\r\n"
    encloses = dialect.quotes != "text"
    inside = rb'"(?:[^"]++|"")*+' if encloses else rb"(?!)"
    cells = [
        rb" *+(?P<quoted>%b\") *?(?=[%b])" % (inside, ends),
        rb" *+(?P<open>%b)\Z" % (rb"(?!)" if lenient else inside),
        rb'%b(?P<bare>[^%b"]*+"[^%b]*+)' % (b" *+" * dialect.padded, ends, ends),
        *[rb" +"] * dialect.padded,
    ]
    open_cell = b""

    def respell(found: re.Match[bytes]) -> bytes:
        nonlocal open_cell
        if bare := found["bare"]:
            opens = encloses and bare.lstrip().startswith(b'"')
            if opens and not (lenient or _QUOTED_START.fullmatch(bare)):
                raise _unclosed(dialect, first + _lines_in(data[: found.start()]))
            return b'"%b"' % bare.replace(b'"', b'""')
        open_cell = found["open"] or b""
        return found["quoted"] or (b"\n" if found[0] == b"\r" else b"")

    pattern = rb"(?<![^%b])(?:%b)|\r(?!\n)" % (ends, b"|".join(cells))
    return re.sub(pattern, respell, data), open_cell


def _unclosed(dialect: Dialect, line: int) -> DataError:
    return DataError(
        f"{dialect.source}, line {line}: a quoted cell is not closed where it should be; "
        'a quote inside one is written twice, as in "5"" pipe"\n'
        "help: if this file's quotes enclose nothing, pass --quotes text"
    )


def _lines_in(data: bytes) -> int:
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")


def outside_quotes(data: bytes, octet: int) -> Array:
    """Where a byte stands in regular text, other than inside a cell."""
    octets = np.frombuffer(data, np.uint8)
    places = np.flatnonzero(octets == octet)
    outside: Array = places[np.searchsorted(np.flatnonzero(octets == QUOTE), places) % 2 == 0]
    return outside


def count(data: bytes, octet: int) -> int:
    """Several times as quick as `data.count`, in pieces that stay in the cache."""
    pieces = np.array_split(np.frombuffer(data, np.uint8), len(data) // 2**18 + 1)
    return sum(int(np.count_nonzero(piece == octet)) for piece in pieces)
