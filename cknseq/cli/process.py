"""What the command does to its own process, and a library must not."""

import codecs
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from types import FrameType
from typing import Any, NoReturn

_IN_ASCII = str.maketrans({"−": "-", "–": "-", "≤": "<=", "≥": ">=", "×": "x", "…": "..."})


def _exit_cleanly(number: int, _: FrameType | None) -> NoReturn:
    """Exit by unwinding the stack, which removes half-written drafts."""
    raise SystemExit(128 + number)


def _repeat_lost_signal(unraisable: "sys.UnraisableHookArgs") -> None:
    """Raise a signal again whose error was dropped in a finaliser; numba runs thousands."""
    number = {KeyboardInterrupt: signal.SIGINT, SystemExit: signal.SIGTERM}.get(unraisable.exc_type)
    if number is None:
        sys.__unraisablehook__(unraisable)
    else:
        Timer(0.01, signal.raise_signal, [number]).start()


def _in_ascii(error: Any) -> tuple[str, int]:
    """The nearest ASCII, for a console that is not UTF-8."""
    text = error.object[error.start : error.end].translate(_IN_ASCII)
    return text.encode("ascii", "backslashreplace").decode(), error.end


@contextmanager
def own_process() -> Iterator[None]:
    codecs.register_error("cknseq.ascii", _in_ascii)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="cknseq.ascii")
    # numpy's own pool would take cores that --threads did not grant.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make a great many objects that are never garbage.
    gc.set_threshold(300_000, 20, 100)
    # Once it has freed so large a block, glibc reuses freed memory, and spares its page faults.
    bytes(31 << 20)
    for name in "SIGTERM", "SIGHUP":
        # `nohup` has asked for a hang-up to be ignored.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _exit_cleanly)
    sys.unraisablehook = _repeat_lost_signal
    try:
        yield
    finally:
        gc.freeze()  # Or Python would look through them all at exit.
