"""Bytes to text."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator

from rulec.support.errors import DataError
from rulec.support.files import PathLike, read_bytes

MAX_ROW_BYTES = 2**26
_SAMPLE_BYTES = 2**16


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, without its byte order mark."""
    return b"".join(utf8_blocks([read_bytes(path)], str(path), encoding)).decode()


def utf8_blocks(blocks: Iterable[bytes], source: str, encoding: str | None) -> Iterator[bytes]:
    """Recode a stream as UTF-8. Its encoding only matters from the first byte outside ASCII."""
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    stream = iter(blocks)
    mark = "\ufeff"
    try:
        for block in stream:
            if decoder is None and block.isascii():
                yield block
            else:
                if decoder is None:
                    block += next(stream, b"")  # so that the sample is never cut short
                    encoding = _encoding_of(block)
                    decoder = codecs.getincrementaldecoder(encoding)()
                yield decoder.decode(block).removeprefix(mark).encode()
            mark = ""
        if decoder:
            decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise DataError(
            f"{source} is not {encoding} text throughout; "
            "save it as UTF-8, or name its encoding with --encoding"
        ) from error


def text_lines(blocks: Iterable[bytes], source: str) -> Iterator[str]:
    """Lines with their ends, whichever of the three kinds those are."""
    rest = b""
    for block in blocks:
        *lines, rest = (rest + block).splitlines(keepends=True) or [b""]
        yield from map(bytes.decode, lines)
        if len(rest) > MAX_ROW_BYTES:
            raise DataError(f"{source} has a line of over {MAX_ROW_BYTES >> 20} MiB")
    if rest:
        yield rest.decode()


def _encoding_of(block: bytes) -> str:
    from charset_normalizer import from_bytes

    first = re.search(rb"[\x80-\xff]", block)
    start = first.start() if first else 0
    # The sample may not end inside a character of UTF-8 or UTF-16.
    ends = re.compile(rb"[\x00-\x7f](?=[\x00-\x7f])").finditer(block, start + _SAMPLE_BYTES)
    end = next((found.end() for found in ends if (found.end() - start) % 2 == 0), len(block))
    # A table of codes and symbols looks like noise to a detector of prose, so allow any amount.
    matches = from_bytes(
        block[start:end],
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=100.0,
        preemptive_behaviour=False,
    )
    possible = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in ("utf_8", "utf_16", "cp1252") if name in possible), "utf_8")
