"""What the parsers of sequence files hand over."""

from typing import NamedTuple

Line = tuple[int, str]

_BOUND = {"1", "+1", "1.0", "1,0", "true", "yes", "pos", "positive", "bound"}
_UNBOUND = {"0", "-1", "0.0", "0,0", "-1.0", "false", "no", "neg", "negative", "unbound"}


class Entry(NamedTuple):
    """One record, whose sequence is still in numbered lines so that errors can cite them."""

    name: str
    lines: list[Line]
    label: bool | None = None


def parse_label(text: str) -> bool | None:
    """True for bound, False for unbound, None for text that is no label."""
    word = text.strip().lower()
    return True if word in _BOUND else False if word in _UNBOUND else None
