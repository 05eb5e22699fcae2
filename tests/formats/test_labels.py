"""What looks like labels or values is used, or named in a message."""

import json

import pytest

from cknseq.errors import DataError, OptionError
from cknseq.formats.genome import Genome
from cknseq.formats.layouts import Choices
from cknseq.formats.sequence_file import Reader

WORDS = ["ACGTTGCAACGT", "GGGTTTAAACCC", "TTGACCACCAGA", "CATCATGGCATG"]


@pytest.fixture
def read(world, tmp_path):
    def read_rows(form, cells, **choices):
        head, _, line = form.rpartition("|")
        rows = (
            line.format(cell, seq=word, n=n, peak=f"chr1,{n}000,{n}100")
            for n, (cell, word) in enumerate(zip(cells.split(), WORDS, strict=True), 5)
        )
        (tmp_path / "file").write_text("\n".join([head, *rows]))
        return Reader(Genome(world.genome)).read(tmp_path / "file", Choices(**choices)).labels

    return read_rows


@pytest.mark.parametrize(
    ("form", "cells", "choices"),
    [
        ("chrom,start,end,label|{peak},{}", "1 0 0 1", {}),
        ("seq,label|{seq},{}.000e+00", "1 0 0 1", {}),
        ("{peak},{}", "yes no no yes", {"columns": {"label": 4}}),
        ("seq,class|{seq},{}", "peak background background Peak", {"positive": "peak"}),
        ("seq,set|{seq},{}", "up down same up", {"positive": "up", "columns": {"label": "set"}}),
        ("seq,label|{seq},{}", "0 1 1 0", {"positive": "0"}),
        (">s{n} class={}\n{seq}", "peak control control peak", {"positive": "peak"}),
        (">s{n} active={}\n{seq}", "1 0 0 1", {"columns": {"label": "active"}}),
        (">s{n} {}\n{seq}", "1 0 0 1", {"columns": {"label": 2}}),
    ],
)
def test_labels_by_title_or_option(form, cells, choices, read):
    assert read(form, cells, **choices).tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("form", "cells", "message"),
    [
        (
            "seq,class|{seq},{}",
            "peak background background peak",
            "'peak', 'background'.*--positive",
        ),
        ("seq,label|{seq},{}", "0.5 1.5 2.5 3.5", "'label'.*--values"),
        ("seq,y|{seq},{}", "0 1 2.5 3.5", "'y'.*--values"),
        ("chrom,start,end,label|{peak},{}", "1 0 NA 1", "line 4: 'NA' is no label"),
    ],
)
def test_labels_that_cannot_be_read_are_listed(form, cells, message, read):
    with pytest.raises(DataError, match=message):
        read(form, cells)
    assert read(form, cells, columns={"label": "none"}) is None
    assert read(form, cells, reads_labels=False) is None


@pytest.mark.parametrize(
    ("form", "cells", "parts"),
    [
        ("seq,y|{seq},{}", "0.5 1.5 2.5 3.5", ["'y'", "--values"]),
        ("seq,activity|{seq},{}", "5 15 25 35", ["'activity'", "--values"]),
        ("{seq},{}", "0.5 1.5 2.5 3.5", ["column 2", "--values"]),
        ("chr,start,end,activity|{peak},{}", "5 15 25 35", ["'activity'", "--values"]),
        (">s{n} expression={}\n{seq}", "0.5 1.5 2.5 3.5", ["'expression'", "--values"]),
        ("seq,is_active|{seq},{}", "1 0 0 1", ["'is_active'", "--column label="]),
        ("seq,group|{seq},{}", "up down up down", ["'group'", "'up', 'down'"]),
        ("{peak},{}", "1 0 0 1", ["column 4", "--column label="]),
        ("chr,start,end,class|{peak},{}", "peak control peak peak", ["'class'", "'control'"]),
        (">s{n} {}\n{seq}", "pos neg neg pos", ["field 2", "--column label="]),
        (">{}_{n}\n{seq}", "pos neg neg pos", ["name prefix", "--column label="]),
    ],
)
def test_nothing_is_dropped_in_silence(form, cells, parts, read, caplog):
    assert read(form, cells) is None
    assert all(part in caplog.text for part in parts)


@pytest.mark.parametrize(
    ("form", "cells"),
    [
        (">{}_00123{n}.2\n{seq}", "NM XM XM NM"),
        (">{}_{n}00_{n}99\n{seq}", "chrX chrY chrY chrX"),
        (">s{n} Homo sapiens gene {n}, transcript variant 2, {}\n{seq}", "mRNA ncRNA mRNA mRNA"),
    ],
)
def test_ordinary_headers_get_no_warning(form, cells, read, caplog):
    assert read(form, cells) is None
    assert "WARNING" not in caplog.text


def test_a_positive_word_that_is_absent(read):
    with pytest.raises(OptionError, match="no label 'x': 'class' holds 'a', 'b'"):
        read("seq,class|{seq},{}", "a b a b", positive="x")


def test_labelled_peaks_bring_their_own_negatives(world, genomic_model, run, tmp_path):
    kinds = ("bound here", 0), ("control", 700)
    rows = (
        f"{c},{at + by},{at + by + 1},{kind}" for c, at in world.summits[:40] for kind, by in kinds
    )
    (tmp_path / "peaks").write_text("\n".join(["chr,start,end,class", *rows]))
    command = "evaluate", genomic_model, tmp_path / "peaks", "--genome", world.genome
    scores = json.loads(run(*command, "--positive", "bound here").stdout)["tasks"]["peaks"]
    assert (scores["positives"], scores["negatives"], scores["negatives_kind"]) == (
        40,
        40,
        "labelled",
    )
    assert scores["auroc"] > 0.95
