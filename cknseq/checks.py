"""Checks of settings, for callers who do not come through the command line."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from cknseq.errors import OptionError


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_range(name: str, value: Any, bounds: tuple[float, float]) -> None:
    """Integer bounds ask for an integer."""
    low, high = bounds
    kind, noun = (Integral, "a whole number") if isinstance(low, int) else (Real, "a number")
    if not isinstance(value, kind) or not low <= float(value) <= high:
        raise OptionError(f"{name} must be {noun} from {low:,} to {high:,}, not {value!r}")
