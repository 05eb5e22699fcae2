import re
import runpy

import pytest
from helpers import EXAMPLE, ROOT

from cknseq.files.reading import TextFile
from cknseq.motifs.logo import outlines
from cknseq.sequences.alphabet import BY_NAME


def test_the_example_is_what_its_script_makes():
    assert runpy.run_path(str(ROOT / "data/make_example.py"))["example"]() == EXAMPLE.read_text()


def test_the_genome_is_what_its_script_makes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "data")
    for name, text in runpy.run_path(str(ROOT / "data/make_genome.py"))["files"]().items():
        assert "".join(TextFile(ROOT / "cknseq/example" / name).blocks(0)) == text


def test_the_bundled_outlines_are_logomakers():
    outline = runpy.run_path(str(ROOT / "data/bundle_glyphs.py"))["outline"]
    letters = {letter for alphabet in BY_NAME.values() for letter in alphabet.letters}
    assert set(outlines()) == letters
    for letter in letters:
        ours, theirs = (
            re.findall(r"-?[\d.]+", one) for one in (outlines()[letter], outline(letter))
        )
        assert list(map(float, ours)) == pytest.approx(list(map(float, theirs)), abs=0.01)
