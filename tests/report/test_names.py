"""Names from users' files stay text. The reports' and the workflow's tests cover their pages."""

import re
from xml.etree import ElementTree

import pytest
from helpers import matrix_of, planted, write_fasta

import cknseq
from cknseq.formats.meme import format_meme
from cknseq.motifs.logo import logo_svg

WORD = "TGACGCAATC"
NAMES = ["=1+1", '"@x"', "<script>&$x^$\\frac", "../../up", "-\x1b[2J"]


def svg_texts(content):
    return [element.text for element in ElementTree.fromstring(content).iter() if element.text]


def test_in_a_logo():
    assert NAMES[2] in svg_texts(logo_svg(matrix_of(WORD), NAMES[2]))


def test_in_the_pictures_and_the_table_of_explain(model, tmp_path):
    (tmp_path / "in.fa").write_text("".join(f">{name}\nAA{WORD}AA\n" for name in NAMES))
    cknseq.explain(model, tmp_path / "in.fa", tmp_path / "out")
    texts = svg_texts((tmp_path / "out/logos/sequence_2.svg").read_bytes())
    assert any(text.startswith(f"{NAMES[2]}: score") for text in texts)
    assert svg_texts((tmp_path / "out/logos/sequence_4.svg").read_bytes())
    assert "\t'=1+1\t" in (tmp_path / "out/sequences.tsv").read_text()


def test_in_every_table_and_file_name_of_a_multitask_folder(rng, tmp_path):
    tasks = {}
    for number, name in enumerate(NAMES):
        tasks[name] = write_fasta(tmp_path / str(number), planted(rng, 150, {WORD: 1}, 30))
        tasks[name].write_text(tasks[name].read_text().replace(">", ">=cmd|"))
    known = cknseq.Motif("@id", matrix_of(WORD, 0.05), "=HYPERLINK()")
    (tmp_path / "known").write_text(format_meme([known]))
    out = tmp_path / "a/b/out"
    cknseq.discover(tasks, out, filters=16, database=tmp_path / "known")
    assert all(out in path.parents for path in (tmp_path / "a").rglob("*") if path.is_file())
    assert all(re.fullmatch(r"\w[\w.-]*", path.name) for path in (out / "tasks").iterdir())
    tables = "".join(path.read_text() for path in out.rglob("*.tsv"))
    assert {"'=1+1", "'=HYPERLINK()", "'@id", "'=cmd|s0"} <= set(tables.split())
    assert not re.search(r"(?m)(^|\t)\"?([=@]|-\x1b)", tables)


@pytest.mark.parametrize("name", ["\x1b]0;title\x07", "two\nlines"])
def test_in_a_message(name, run):
    (message,) = run("info", name, status=1).stderr.splitlines()
    assert ascii(name)[1:-1] in message
