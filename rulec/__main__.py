"""The `rulec` process."""

import ctypes
import gc
import os
import signal
import sys
from threading import Timer
from types import FrameType

_M_ARENA_MAX = -8


def _stop(number: int, frame: FrameType | None) -> None:
    """End by an exception, so that a half-written scratch file is removed on the way out."""
    if frame is not None and frame.f_code.co_name == "__del__":
        Timer(0.01, signal.raise_signal, [number]).start()  # a finalizer would swallow it
    elif number == signal.SIGINT:
        raise KeyboardInterrupt
    else:
        sys.exit(128 + number)


def _fill_closed_streams() -> None:
    """After `>&-` Python has no stream, and the next file to be opened would take its number."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def _share_one_heap() -> None:
    """glibc reserves 64 MiB of addresses for each thread, which would use up a `ulimit -v`.

    Threads that share a heap wait for its lock, so without such a limit each keeps its own.
    """
    if sys.platform == "linux":
        import resource

        is_limited = resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
        if is_limited and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
            set_option(_M_ARENA_MAX, 1)


def run() -> None:
    _fill_closed_streams()
    _share_one_heap()
    # Loading sympy or numba makes a million objects that live to the end. Searching them for
    # cycles, then and again at exit, would be a fifth of a short command's time.
    gc.set_threshold(200_000)
    for name in "SIGINT", "SIGTERM", "SIGHUP":
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    from rulec.cli.main import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
