import io
import math
import re

import numpy as np
import pandas as pd
import pytest
from Bio import motifs as biopython

import cknseq
from cknseq.errors import DataError
from cknseq.formats.motif_file import read_database
from cknseq.formats.taxa import TAXA

COUNTS = np.array([[8, 0, 1, 1], [0, 9, 1, 0], [2, 2, 6, 0], [0, 0, 0, 10], [5, 5, 0, 0]])
ROWS = "".join(" ".join(map(str, row)) + "\n" for row in COUNTS)
LETTER_ROWS = [" ".join(map(str, row)) for row in COUNTS.T]
MEME = f"MEME version 4\nALPHABET= ACGT\nMOTIF m x\nletter-probability matrix: w= 5\n{ROWS}"
JASPAR = ">m x\n" + "".join(f"{x} [ {row} ]\n" for x, row in zip("ACGT", LETTER_ROWS, strict=True))
TRANSFAC = "ID m\nP0 A C G T\n" + "".join(
    f"0{i} {row} N\n" for i, row in enumerate(ROWS.splitlines(), 1)
)


def as_matrix(counts):
    values = np.array([counts[letter] for letter in "ACGT"], float).T
    return values / values.sum(axis=1, keepdims=True)


@pytest.fixture
def written(discovered):
    motifs = cknseq.read_motifs(discovered / "motifs.meme")
    assert len(motifs) >= 3
    return motifs


@pytest.mark.parametrize(
    ("suffix", "parser"),
    [
        ("meme", "minimal"),
        ("jaspar", "jaspar"),
        ("transfac", "transfac"),
        ("homer", "pfm-four-columns"),
    ],
)
def test_biopython_and_we_read_each_export_as_one_matrix(suffix, parser, discovered, written):
    path = discovered / f"motifs.{suffix}"
    theirs = biopython.parse(io.StringIO(path.read_text()), parser)
    for motif, their, our in zip(written, theirs, cknseq.read_motifs(path), strict=True):
        rounding = 2 / motif.sites if suffix in ("meme", "jaspar") else 1e-4  # To whole counts.
        np.testing.assert_allclose(as_matrix(their.counts), motif.probabilities, atol=rounding)
        rounding = rounding if suffix == "jaspar" else 1e-4
        np.testing.assert_allclose(our.probabilities, motif.probabilities, atol=rounding)
        assert our.name == motif.name


def test_memelite_reads_our_meme(discovered, written):
    theirs = pytest.importorskip("memelite.io").read_meme(discovered / "motifs.meme")
    for motif, (name, matrix) in zip(written, theirs.items(), strict=True):
        assert name.split()[0] == motif.name
        np.testing.assert_allclose(matrix.T, motif.probabilities, atol=1e-5)


def test_jaspar_counts_are_whole_and_add_up_to_the_sites(discovered, written):
    text = (discovered / "motifs.jaspar").read_text()
    rows = [list(map(int, row.split())) for row in re.findall(r"\[(.*)\]", text)]
    for number, motif in enumerate(written):
        assert set(np.sum(rows[4 * number : 4 * number + 4], axis=0)) == {motif.sites}


def test_queries_of_one_name_can_be_told_apart(tmp_path, caplog):
    (tmp_path / "m").write_text(JASPAR * 2)
    assert set(cknseq.compare(tmp_path / "m", max_q=1)["query"]) == {"m", "m.1"}
    assert "repeat a name" in caplog.text


def test_homers_threshold_is_the_fitted_one_in_natural_logs(discovered):
    lines = (discovered / "motifs.homer").read_text().splitlines()
    thresholds = [float(line.split("\t")[2]) for line in lines if line.startswith(">")]
    bits = pd.read_csv(discovered / "motifs.tsv", sep="\t")["threshold"]
    assert thresholds == pytest.approx(list(bits * math.log(2)), abs=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        MEME,
        MEME.replace("\n", "\r\n\r\n").replace("ACGT", "ACGU"),
        JASPAR,
        JASPAR.replace("\n", "\n\n").replace(" ", "\t"),
        ">m\n" + "\n".join(LETTER_ROWS),
        "m\n" + "".join(f"{x}:\t{LETTER_ROWS['ACGT'.index(x)]}\n" for x in "TGCA"),
        TRANSFAC,
        f">ACGTM\tm\t6.1\t-300\n{ROWS}",
        ">m\n" + ROWS.replace(" ", ",0\t"),
        ">m\n" + ROWS.replace(" ", ","),
        ">m\n" + "".join(map(" ".join, zip("ACGTM", ROWS.splitlines(True), strict=True))),
    ],
)
def test_every_layout_gives_the_same_motif(text, tmp_path):
    (tmp_path / "m").write_text(text)
    (motif,) = cknseq.read_motifs(tmp_path / "m")
    assert motif.name == "m"
    np.testing.assert_allclose(motif.probabilities, COUNTS / 10)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no motifs"),
        (MEME[:-8], "line 3.*4 readable rows"),
        (MEME.replace("ACGT", "ACDEFGHIKLMNPQRSTVWY"), "not DNA"),
        (JASPAR.rsplit("T", 1)[0], "line 1.*lacks a whole JASPAR matrix"),
        (JASPAR.replace("8 0", "8"), "inconsistent lengths"),
        (">cut\n", "line 1: the motif 'cut' has no matrix"),
        (">m\n" + ROWS.replace("9", "-9"), "log-odds"),
        (">m\n" + ROWS.replace("6", "NA"), "line 4.*no number"),
        (TRANSFAC.replace("9 1 0 N", "9"), "line 1.*a value for each nucleotide"),
    ],
)
def test_a_broken_motif_file_is_refused(text, cause, tmp_path):
    (tmp_path / "m").write_text(text)
    with pytest.raises(DataError, match=cause):
        cknseq.read_motifs(tmp_path / "m")


def test_the_taxa_make_up_the_bundle():
    sizes = [len(read_database(taxon)) for taxon in TAXA]
    assert min(sizes) > 0
    assert sum(sizes[:-1]) == sizes[-1]


@pytest.mark.parametrize(
    ("name", "parser"),
    [
        ("JASPAR2024_CORE_vertebrates.jaspar", "jaspar"),
        ("homer/homerMotifs.all.motifs", "pfm-four-columns"),
        ("biopython_motifs/transfac.dat", "transfac"),
        ("biopython_motifs/meme.INO_up800.classic.oops.xml", "meme"),
        ("biopython_motifs/clusterbuster.pfm", "clusterbuster"),
        ("biopython_motifs/fourcolumns.pfm", "pfm-four-columns"),
        ("biopython_motifs/fourrows.pfm", "pfm-four-rows"),
        ("biopython_motifs/SRF.pfm", "pfm"),
    ],
)
def test_real_files_agree_with_biopython(name, parser, real_data):
    path = real_data / "formats" / name
    theirs = biopython.parse(io.StringIO(path.read_text()), parser)
    for ours, their in zip(cknseq.read_motifs(path), theirs, strict=True):
        np.testing.assert_allclose(ours.probabilities, as_matrix(their.counts), atol=1e-4)


def test_real_files_of_one_set_of_motifs_agree(real_data):
    folder = real_data / "formats/universalmotif"
    expected = cknseq.read_motifs(folder / "meme_minimal.txt")
    for name in ("homer", "jaspar", "transfac"):
        for ours, other in zip(cknseq.read_motifs(folder / f"{name}.txt"), expected, strict=True):
            np.testing.assert_allclose(ours.probabilities, other.probabilities, atol=0.02)
    full = cknseq.read_motifs(folder / "meme_full.txt")
    assert [(motif.width, motif.sites) for motif in full[:2]] == [(15, 50), (29, 44)]
    assert len(cknseq.read_motifs(real_data / "formats/HOCOMOCOv9.meme.gz")) == 428


def test_the_layouts_that_strict_readers_need(discovered):
    meme, transfac = ((discovered / f"motifs.{one}").read_text() for one in ("meme", "transfac"))
    assert re.match(
        r"MEME version 4\n\nALPHABET= ACGT\n\nstrands: \+ -\n\nBackground letter frequencies\n"
        r"A 0.25 C 0.25 G 0.25 T 0.25\n\nMOTIF motif_1 \w+\n"
        r"letter-probability matrix: alength= 4 w= \d+ nsites= \d+ E= \d\.\de-\d+\n0\.",
        meme,
    )
    assert all(re.fullmatch(r"XX|//|\w\w  .+", line) for line in transfac.splitlines())
    assert "\nP0  " in transfac
    assert transfac.endswith("//\n")
