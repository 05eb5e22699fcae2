"""Genome coordinates in the names of sequences."""

import re
from typing import NamedTuple

_LOCUS = re.compile(r"(?:.*::)?([^:\s]++):(\d{1,15})-(\d{1,15})(\([+\-.]?\)|/rc)?")


class Locus(NamedTuple):
    """Where a sequence is from: 0-based and half-open."""

    name: str
    start: int
    end: int
    reverse: bool = False


def locate(name: str, length: int) -> Locus:
    """The locus that a name such as `chr:a-b` gives. Any other sequence is its own reference.

    bedtools counts from 0 and samtools from 1, which the length tells apart.
    """
    match = _LOCUS.fullmatch(name)
    if match and (end := int(match[3])) - int(match[2]) in (length, length - 1) and end >= length:
        return Locus(match[1], end - length, end, match[4] in ("(-)", "/rc"))
    return Locus(name, 0, length)
