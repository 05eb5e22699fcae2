"""Sequence logos. SVG is written directly: importing matplotlib takes as long as a training."""

import json
import math
from collections.abc import Iterator
from functools import cache
from html import escape
from importlib.resources import files

import numpy as np

from cknseq.motifs.information import information
from cknseq.sequences import DNA

# In points.
STEP, HEIGHT, LEFT, RIGHT, ABOVE, BELOW = 23, 90, 40, 8, 25, 22

_TITLE_CHARACTER = 6
_MIN_BITS_DRAWN = 0.008  # Under one pixel.
_BASE_COLOURS = {"A": "#109648", "C": "#255c99", "G": "#f0a920", "T": "#d62839", "U": "#d62839"}
_BY_CHEMISTRY = {
    "GSTYC": "#109648",  # Polar.
    "QN": "#7b3fa0",  # Amides.
    "KRH": "#255c99",  # Basic.
    "DE": "#d62839",  # Acidic.
    "AVLIPWFM": "#222222",  # Hydrophobic.
}


@cache
def colours(letters: str) -> dict[str, str]:
    if len(letters) == DNA.size:
        return {letter: _BASE_COLOURS[letter] for letter in letters}
    return {letter: colour for group, colour in _BY_CHEMISTRY.items() for letter in group}


@cache
def outlines() -> dict[str, str]:
    """logomaker's letters as SVG path data, in the unit square with y upwards."""
    return json.loads((files("cknseq.motifs") / "glyphs.json").read_text("ascii"))


def letter_boxes(
    probabilities: np.ndarray, letters: str = DNA.letters
) -> Iterator[tuple[int, str, float, float]]:
    """The position, letter, floor and height in bits of each visible letter, tallest on top."""
    heights = probabilities * information(probabilities)[:, None]
    for position, stack in enumerate(heights):
        floor = 0.0
        for code in stack.argsort(kind="stable"):
            if stack[code] >= _MIN_BITS_DRAWN:
                yield position, letters[code], floor, float(stack[code])
            floor += float(stack[code])


def logo_size(positions: int, title: str) -> tuple[int, int]:
    width = max(STEP * positions, _TITLE_CHARACTER * len(title))
    return LEFT + width + RIGHT, ABOVE + HEIGHT + BELOW


def logo_svg(probabilities: np.ndarray, title: str, letters: str = DNA.letters) -> bytes:
    """An information logo. Each letter is a path of its own, which drawing programs can edit."""
    width, height = logo_size(len(probabilities), title)
    base = ABOVE + HEIGHT
    per_bit = HEIGHT / math.log2(len(letters))
    parts = [
        '<?xml version="1.0" encoding="utf-8"?>',
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
        f'viewBox="0 0 {width} {height}" font-family="DejaVu Sans, sans-serif" font-size="9">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="{LEFT}" y="{ABOVE - 8}" font-size="10">{escape(title)}</text>',
        f'<text transform="translate({LEFT - 20} {base - HEIGHT / 2}) rotate(-90)" '
        'text-anchor="middle">bits</text>',
    ]
    for position, letter, floor, bits in letter_boxes(probabilities, letters):
        place = f"{-per_bit * bits:.2f} {LEFT + STEP * position} {base - per_bit * floor:.2f}"
        parts.append(
            f'<path transform="matrix({STEP} 0 0 {place})" fill="{colours(letters)[letter]}" '
            f'd="{outlines()[letter]}"/>'
        )
    axes = f"M{LEFT} {ABOVE}V{base}h{STEP * len(probabilities)}"
    for tick in range(int(math.log2(len(letters))) + 1):
        y = base - per_bit * tick
        axes += f"M{LEFT} {y:.2f}h-3.5"
        parts.append(f'<text x="{LEFT - 7}" y="{y + 3.2:.2f}" text-anchor="end">{tick}</text>')
    for position in range(1, len(probabilities) + 1):
        x = LEFT + STEP * (position - 0.5)
        parts.append(
            f'<text x="{x}" y="{base + 11}" font-size="8" text-anchor="middle">{position}</text>'
        )
    parts += [f'<path d="{axes}" fill="none" stroke="black" stroke-width="0.8"/>', "</svg>\n"]
    return "\n".join(parts).encode()
