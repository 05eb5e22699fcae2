"""What the parsers of sequence files hand over."""

from collections.abc import Iterable
from typing import NamedTuple

from cknseq.files.reading import Line

_NUMBERS = {1.0: True, 0.0: False, -1.0: False}
_BOUND = {"true", "t", "wahr", "vrai", "yes", "pos", "positive", "bound"}
_UNBOUND = {"false", "f", "falsch", "faux", "no", "neg", "negative", "unbound"}


class Entry(NamedTuple):
    """One record, whose sequence is still in numbered lines so that errors can cite them."""

    name: str
    lines: Iterable[Line]
    label: bool | None = None


def parse_label(text: str) -> bool | None:
    """True for bound, False for unbound, None for text that is no label."""
    word = text.strip().lower().replace("−", "-")
    if word in _BOUND or word in _UNBOUND:
        return word in _BOUND
    try:
        return _NUMBERS.get(float(word.replace(",", ".")))
    except ValueError:
        return None
