import runpy

from helpers import EXAMPLE, ROOT


def test_the_example_is_what_its_script_makes():
    assert runpy.run_path(str(ROOT / "data/make_example.py"))["example"]() == EXAMPLE.read_text()
