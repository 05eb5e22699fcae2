"""Collections as their makers give them out: odd entries, folders, log-odds, RNA, squares."""

import logging
import math

import numpy as np
import pytest
from helpers import matrix_of

import cknseq
from cknseq.errors import DataError
from cknseq.formats.motif_file import read_database

WORD = "TGACTCA"
MATRIX = matrix_of(WORD, 0.2)


def lines(matrix, numbered=False):
    rows = ("\t".join(f"{value:.4f}" for value in row) for row in matrix)
    return "".join(f"{n}\t" * numbered + f"{row}\n" for n, row in enumerate(rows, 1))


def lettered(matrix, letters="ACGT", pattern="{} [ {} ]\n"):
    return "".join(map(pattern.format, letters, lines(matrix.T).splitlines()))


ROWS, NUMBERED = lines(MATRIX), lines(MATRIX, numbered=True)
CISBP = "TF\tT1\nTF Name\tJun\nGene\tG1\nMotif\t{}\nFamily\tbZIP\nPos\tA\tC\tG\tT\n{}\n\n"
MEME = "MOTIF {}\nletter-probability matrix: w= 7\n{}"
TRANSFAC = "AC  {}\nXX\nP0  a c g t\n{}XX\n//\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "motifs").write_text(text)
        return cknseq.read_motifs(tmp_path / "motifs")

    return read_text


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("fault", ["empty", "no number", "short row"])
@pytest.mark.parametrize(
    ("entry", "body"),
    [
        (">{}\n{}", ROWS),
        (">ACGT\t{}\t6.5\n{}", ROWS),
        (">{}\n{}", lettered(MATRIX)),
        (CISBP, NUMBERED),
        (MEME, ROWS),
        (TRANSFAC, NUMBERED),
    ],
    ids=["plain", "HOMER", "JASPAR", "CIS-BP", "MEME", "TRANSFAC"],
)
def test_an_odd_entry_is_skipped_and_counted(entry, body, fault, place, read, caplog):
    odd = {"no number": "NA\t0.0500\t0.8500", "short row": "0.0500\t0.8500"}.get(fault)
    odd = body.replace("0.0500\t0.0500\t0.8500", odd, 1) if odd else ""
    entries = [entry.format(name, body) for name in ("a", "b")]
    entries.insert(place, entry.format("odd", odd))
    motifs = read("".join(entries))
    assert [motif.name for motif in motifs] == ["a", "b"]
    for motif in motifs:
        np.testing.assert_allclose(motif.probabilities, MATRIX)
    assert "1 of 3 entries have no usable matrix" in caplog.text
    assert ", line " in caplog.text


def test_a_blank_row_does_not_cut_a_numbered_matrix(read):
    (motif,) = read("Pos A C G T\n" + NUMBERED.replace("\n3", "\n\n3"))
    assert motif.consensus == WORD


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">m\n" + ROWS.replace("\n0.8500", "\nn/a", 1), "line 4.*no number"),
        ("Pos A C G\n" + lines(MATRIX[:, :3], numbered=True), "four rows or four columns"),
    ],
)
def test_a_damaged_matrix_does_not_pass_for_another(text, cause, read):
    with pytest.raises(DataError, match=cause):
        read(text)


def test_a_folder_names_its_matrices_by_their_files(tmp_path, caplog):
    header = "Pos\tA\tC\tG\tT\n"
    files = {"M2_2.00.txt": header + NUMBERED, "M1_2.00": header + NUMBERED, "M3_2.00.txt": header}
    files |= {"README": "Words.", ".hidden": ROWS, "two.txt": f"{ROWS}\n{ROWS}"}
    (folder := tmp_path / "pwms").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    names = [motif.name for motif in cknseq.read_motifs(folder)]
    assert names == ["M1_2.00", "M2_2.00", "two_1", "two_2"]
    assert "2 of 6 entries" in caplog.text
    assert cknseq.read_motifs(folder / "M2_2.00.txt")[0].name == "M2_2.00"
    with pytest.raises(DataError, match=r"holds no motifs; the folders in it \('pwms'\)"):
        cknseq.read_motifs(tmp_path)


@pytest.mark.parametrize(
    ("fields", "title"),
    [
        ("AC  Fac\nID  Fac\nDE  tGAsTCa", "Fac"),
        ("AC  Fac\nID  Fac\nDE  nn-tGAsTCa--", "Fac"),
        ("AC  M1\nID  M1\nDE  RARA", "RARA"),
        ("AC  M1\nID  JUN\nDE  tGAsTCa", "JUN"),
        ("AC  M1\nID  M1\nDE  M1 JUN; from JASPAR", "JUN"),
    ],
)
def test_rsats_consensus_is_no_name(fields, title, read):
    assert read(f"{fields}\nP0  a c g t\n{NUMBERED}XX\n//\n")[0].title == title


@pytest.mark.parametrize("width", [4, 11])
@pytest.mark.parametrize(
    "layout",
    [
        lambda weights: f">m\n{lines(weights)}",
        lambda weights: f">m\n{lines(weights.T)}",
        lambda weights: lines(weights, numbered=True),
        lambda weights: f">m\n{lettered(weights)}".replace("-", "−"),
        lambda weights: f"MEME version 4\nMOTIF m\nlog-odds matrix: alength= 4\n{lines(weights)}",
    ],
)
@pytest.mark.parametrize(
    ("base", "background"), [(math.e, 0.25), (2, 0.25), (10, 0.25), (2**0.01, 0.25), (math.e, 1)]
)
def test_log_odds_give_their_probabilities(base, background, layout, width, read, rng, caplog):
    caplog.set_level(logging.INFO, "cknseq")
    matrix = rng.dirichlet(np.full(4, 0.5), width)
    (motif,) = read(layout(np.log(matrix / background) / math.log(base)))
    np.testing.assert_allclose(motif.probabilities, matrix, atol=1e-3)
    assert motif.sites is None
    assert "are log-odds in" in caplog.text


def test_the_background_of_log_odds_is_recovered(read, rng):
    matrix = rng.dirichlet(np.full(4, 0.5), 9)
    (motif,) = read(lines(np.log2(matrix / [0.32, 0.18, 0.18, 0.32]).round(2)))
    np.testing.assert_allclose(motif.probabilities, matrix, atol=0.01)


def test_log_odds_without_pseudocounts(read):
    (motif,) = read(">m\n2 -inf -inf -inf\n-inf 1 1 -inf\n0 0 0 0\n")
    assert motif.consensus == "ASN"


@pytest.mark.parametrize("scale", [0.2, 3])
def test_other_signed_weights_are_no_log_odds(scale, read):
    with pytest.raises(DataError, match="no log-odds matrix"):
        read(lines(scale * (matrix_of("TGASTNA") - 0.25)))


@pytest.mark.parametrize(
    "text",
    [
        "ALPHABET= ACGU\n" + MEME.format("m", ROWS),
        'ALPHABET "RNA" RNA-LIKE\nA\nC\nG\nU\nT = U\nEND ALPHABET\n' + MEME.format("m", ROWS),
        "Background letter frequencies\nA 0.25 C 0.25 G 0.25 U 0.25\n" + MEME.format("m", ROWS),
        f"RBP Name\tPUM2\nMotif\tm\nPos\tA\tC\tG\tU\n{NUMBERED}",
        f">m\n{lettered(MATRIX, 'ACGU')}",
        f">UGACUCA\tm\t5\n{ROWS}",
        TRANSFAC.replace("g t", "g u").format("m", NUMBERED),
        '<a><alphabet><letter symbol="U"/></alphabet><motif id="m">'
        + "".join('<pos A="{}" C="{}" G="{}" U="{}"/>'.format(*row) for row in MATRIX)
        + "</motif></a>",
    ],
)
def test_a_file_that_spells_u_is_of_rna(text, read):
    (motif,) = read(text)
    assert (motif.name, motif.consensus) == ("m", "UGACUCA")


def test_rna_motifs_get_no_family_of_dna(tmp_path):
    (tmp_path / "m").write_text(f">SF1\n{lettered(MATRIX, 'ACGU')}")
    assert read_database(tmp_path / "m")[0].family == "SF1"


UNEVEN = np.array([[0, 1, 9, 0], [7, 2, 1, 0], [0, 2, 2, 6], [0, 9, 1, 0]]) / 10  # GATC.
BESIDE = "{} {}\n"


@pytest.mark.parametrize(
    "text",
    [
        lettered(UNEVEN),
        lettered(UNEVEN, pattern=BESIDE),
        lettered(UNEVEN[:, ::-1], "TGCA", BESIDE),
        lettered(UNEVEN.T, "GATC", BESIDE),
        "A C G T\n" + lettered(UNEVEN.T, "GATC", BESIDE),
        lines(UNEVEN),
        lines(UNEVEN.T),
    ],
)
def test_a_square_is_read_the_way_that_its_totals_agree(text, read, caplog):
    (motif,) = read(text)
    np.testing.assert_allclose(motif.probabilities, UNEVEN)
    assert "ambiguous" not in caplog.text


@pytest.mark.parametrize("gap", ["", "\n"])
def test_two_lettered_squares_are_two_motifs(gap, read):
    motifs = read(gap.join([lettered(UNEVEN, pattern=BESIDE)] * 2))
    assert [motif.consensus for motif in motifs] == ["GATC", "GATC"]


@pytest.mark.parametrize(
    "text", [lettered(matrix_of("GATC", 0.2).T, "GATC", BESIDE), lines(matrix_of("GATC", 0.2))]
)
def test_a_square_that_fits_both_ways_gets_a_warning(text, read, caplog):
    assert read(text)[0].consensus == "GATC"
    assert "ambiguous, and read with a row for each position" in caplog.text


def test_letters_that_are_neither_bases_nor_a_consensus_are_refused(read):
    with pytest.raises(DataError, match="four rows or four columns"):
        read(lettered(UNEVEN, "ACGG", BESIDE))


@pytest.mark.parametrize("given", [".", "pwms_all_motifs"])
def test_the_table_of_a_cisbp_download_names_its_matrices(tmp_path, given):
    (tmp_path / "pwms_all_motifs").mkdir()
    for number in 1, 2, 3:
        (tmp_path / f"pwms_all_motifs/M{number}_2.00.txt").write_text(f"Pos A C G T\n{NUMBERED}")
    rows = "Motif_ID TF_Name TF_Status", "M1_2.00 JUNB I", "M1_2.00 FOS D", "M2_2.00 ABC I", ". X N"
    (tmp_path / "TF_Information.txt").write_text("\n".join(rows).replace(" ", "\t"))
    (tmp_path / "README.txt").write_text("Words.")
    found = [(motif.label, motif.family) for motif in read_database(tmp_path / given)]
    assert found == [("FOS", "AP-1"), ("ABC", "ABC"), ("", "M3_2.00")]
    assert [motif.name for motif in cknseq.read_motifs(f"{tmp_path / given}:FOS")] == ["M1_2.00"]


@pytest.mark.parametrize(
    ("text", "name", "family"),
    [
        (f">M1\t7\n{ROWS}", "M1", "M1"),
        (f">letter-probability matrix M1 FOS: alength= 4 w= 7\n{ROWS}", "M1", "AP-1"),
        ("; MATRIX 1/1 : FOS\n;\n" + lettered(MATRIX, "acgt", "{} | {}\n"), "FOS", "AP-1"),
        (f"NA  FOS.p2\nP0  A C G T\n{NUMBERED}//\n", "FOS.p2", "AP-1"),
        (f">{WORD}\t1,BestGuess:MA0476.1_FOS\t6\n{ROWS}", "1,BestGuess:MA0476.1_FOS", "AP-1"),
    ],
    ids=["ATtRACT", "PWMScan", "RSAT's tab", "SwissRegulon", "HOMER"],
)
def test_only_the_name_in_a_header_is_one(tmp_path, text, name, family):
    (tmp_path / "motifs").write_text(text)
    assert [(one.name, one.family) for one in read_database(tmp_path / "motifs")] == [
        (name, family)
    ]
