"""Writing files so that a failure or a kill never leaves half of one."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import IO

from rulec.support.errors import RulecError

PathLike = str | os.PathLike[str]
_MOST_LINKS = 40


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path to write; it takes the place of `path` only if the block succeeds."""
    target = Path(path)
    descriptor = _descriptor(target)
    if descriptor is not None or target.is_char_device() or target.is_fifo():
        # Opening /dev/stdout anew would empty a file that the shell is appending to.
        with (
            _reporting(path),
            open(target if descriptor is None else os.dup(descriptor), "wb") as stream,
            held_back(stream, target.suffix) as scratch,
        ):
            yield scratch
        return
    target = target.resolve()
    scratch = target.with_name(f".rulec-{os.urandom(6).hex()}{target.suffix}")
    try:
        with _reporting(path):
            scratch.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
    finally:
        if scratch.exists():
            scratch.unlink()


@contextmanager
def held_back(stream: IO[bytes], suffix: str = "") -> Iterator[Path]:
    """What goes down a pipe cannot be taken back, so it waits in a file until it is complete."""
    with TemporaryDirectory(prefix="rulec-") as folder:
        scratch = Path(folder, f"result{suffix}")
        try:
            yield scratch
        except OSError as error:
            raise RulecError(
                f"cannot hold the result in {gettempdir()}: {error.strerror or error}; "
                "write it to a file with -o, or set TMPDIR"
            ) from error
        with scratch.open("rb") as held, suppress(BrokenPipeError):
            shutil.copyfileobj(held, stream, 2**20)


@contextmanager
def _reporting(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        pass  # the reader has all it wants
    except OSError as error:
        raise RulecError(f"cannot write {path}: {error.strerror or error}") from error


def _descriptor(path: Path) -> int | None:
    """The open file of this process that a path such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise RulecError(f"cannot read {path}: {error.strerror or error}") from error
