"""Write cknseq/motifs/glyphs.json: the outlines of logomaker's letters, in DejaVu Sans Bold."""

import json
from pathlib import Path

import matplotlib.path

from cknseq.motifs.plotting import glyph
from cknseq.sequences.alphabet import BY_NAME

TARGET = Path(__file__).parents[1] / "cknseq/motifs/glyphs.json"
COMMANDS = {
    matplotlib.path.Path.MOVETO: "M",
    matplotlib.path.Path.LINETO: "L",
    matplotlib.path.Path.CURVE3: "Q",
    matplotlib.path.Path.CURVE4: "C",
}


def outline(letter: str) -> str:
    parts = []
    for points, code in glyph(letter).iter_segments(simplify=False):
        numbers = " ".join(f"{value:.3f}" for value in points)
        parts.append(COMMANDS[code] + numbers if code in COMMANDS else "Z")
    return "".join(parts)


if __name__ == "__main__":
    letters = sorted({letter for alphabet in BY_NAME.values() for letter in alphabet.letters})
    TARGET.write_text(json.dumps({one: outline(one) for one in letters}, indent=0) + "\n")
