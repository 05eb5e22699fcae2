"""What the parsers of sequence files hand over."""

from typing import NamedTuple

Line = tuple[int, str]

_NUMBERS = {1.0: True, 0.0: False, -1.0: False}
_BOUND = {"true", "yes", "pos", "positive", "bound"}
_UNBOUND = {"false", "no", "neg", "negative", "unbound"}


class Entry(NamedTuple):
    """One record, whose sequence is still in numbered lines so that errors can cite them."""

    name: str
    lines: list[Line]
    label: bool | None = None


def parse_label(text: str) -> bool | None:
    """True for bound, False for unbound, None for text that is no label."""
    word = text.strip().lower()
    if word in _BOUND or word in _UNBOUND:
        return word in _BOUND
    try:
        return _NUMBERS.get(float(word.replace(",", ".")))
    except ValueError:
        return None
