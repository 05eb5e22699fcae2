"""Checks of options and settings, and the defaults that the lowest layers need."""

import os
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from cknseq.errors import OptionError

WINDOW = 101
WHOLE_PEAKS = "given"  # As a window: each peak at its own length.
MAX_DEFAULT_THREADS = 8


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_range(name: str, value: Any, bounds: tuple[float, float]) -> None:
    """Refuse what is no number within the closed bounds. Integer bounds ask for an integer."""
    low, high = bounds
    kind, noun = (Integral, "a whole number") if isinstance(low, int) else (Real, "a number")
    if not isinstance(value, kind) or not low <= float(value) <= high:
        form = "," if kind is Integral else ",g"
        raise OptionError(
            f"{name} must be {noun} from {low:{form}} to {high:{form}}, not {value!r}"
        )


def thread_count(threads: int | None) -> int:
    """What was asked for, or else the cores that this process may use, within reason."""
    if threads is not None:
        check_range("threads", threads, (1, 1024))
        return threads
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, MAX_DEFAULT_THREADS)
