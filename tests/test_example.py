import runpy

from helpers import EXAMPLE, ROOT

from cknseq.files.reading import TextFile


def test_the_example_is_what_its_script_makes():
    assert runpy.run_path(str(ROOT / "data/make_example.py"))["example"]() == EXAMPLE.read_text()


def test_the_genome_is_what_its_script_makes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "data")
    for name, text in runpy.run_path(str(ROOT / "data/make_genome.py"))["files"]().items():
        assert "".join(TextFile(ROOT / "data" / name).blocks()) == text
