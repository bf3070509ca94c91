"""Bytes to text, for data files and for every importer."""

from __future__ import annotations

import codecs
import logging
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from rulec.support.errors import DataError
from rulec.support.files import PathLike, read_bytes

logger = logging.getLogger("rulec")
MAX_ROW_BYTES = 2**26
# A few names in a table cannot tell one code page from another, so only the commonest is tried.
_GUESSED = "cp1252"
_SELF_EVIDENT = ("utf-8", "utf-8-sig", "utf-16", "utf-32")


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The text of a file, without its byte order mark."""
    blocks = [read_bytes(path)]
    return b"".join(Decoding(str(path), lambda: blocks, encoding).utf8(blocks)).decode()


class Decoding:
    """How one file's bytes become text. It only matters from the first byte outside ASCII."""

    def __init__(self, source: str, read: Callable[[], Iterable[bytes]], named: str | None) -> None:
        self._source, self._read, self._named = source, read, named
        self.guessed: str | None = None  # known once a byte outside ASCII has been read

    @cached_property
    def _encoding(self) -> str:
        if self._named:
            return self._named
        from chardet import detect

        block = next(block for block in self._read() if not block.isascii())
        encoding = detect(
            block,
            max_bytes=len(block),
            include_encodings=[*_SELF_EVIDENT, _GUESSED],
            no_match_encoding=None,
            compat_names=False,
        )["encoding"]
        if encoding == _GUESSED:
            self.guessed = encoding
            logger.warning(
                "%s is not UTF-8, and was read as Windows-1252; "
                "pass --encoding cp1252 if that is right, or else name its encoding",
                self._source,
            )
        return encoding or "utf-8"  # whose decoder then shows where the file goes wrong

    def utf8(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """The file's blocks, from the top, recoded as UTF-8."""
        decoder, mark, block = None, "\ufeff", b""
        try:
            for block in blocks:
                if decoder is None and not self._named and block.isascii():
                    yield block
                else:
                    decoder = decoder or codecs.getincrementaldecoder(self._encoding)()
                    yield decoder.decode(block).removeprefix(mark).encode()
                mark = ""
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError as error:
            held, at = getattr(error, "object", b""), getattr(error, "start", 0)
            near = ascii(held[max(at - 20, 0) : at + 1].rpartition(b"\n")[2]).removeprefix("b")
            raise self._refusal(near, block) from error

    def _refusal(self, near: str, block: bytes) -> DataError:
        from chardet import detect

        likely = detect(block, compat_names=False, prefer_superset=True)["encoding"] or "cp1250"
        return DataError(
            f"{self._source} is not {self._encoding.upper()} text at the end of {near}; "
            f"mend that, or name its encoding, such as --encoding {likely}"
        )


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
