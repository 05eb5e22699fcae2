"""Motifs by name and by consensus, and the strands of RNA motifs, in every command."""

import re

import pytest
from helpers import IUPAC, matrix_of, planted, random_dna, reverse_complement, write_fasta

import cknseq
from cknseq.errors import DataError
from cknseq.formats.meme import format_meme


def titles(given):
    return [motif.title for motif in cknseq.read_motifs(given)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_motifs(path, words, letters="ACGT"):
    motifs = [cknseq.Motif(name, matrix_of(word, 0.05)) for name, word in words.items()]
    path.write_text(format_meme(motifs, letters=letters))
    return path


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("ctcf", {"CTCF"}),
        ("MA0139.2,MA0139", {"CTCF"}),
        ("NRSF, PU.1", {"REST", "Spi1"}),
        ("FOS::JUN", {"FOS::JUN"}),
        ("TAL1", {"GATA1::TAL1", "TAL1::TCF3"}),
        ("NFY", {"NFYA", "NFYB", "NFYC"}),
        ("ABI3", {"ABI3"}),
        ("insects:Max", {"Max"}),
        ("REST,tgastca", {"REST", "TGASTCA"}),
        ("consensus:MYC", {"MYC"}),
    ],
)
def test_words_choose_motifs(given, expected, caplog):
    assert set(titles(given)) == expected
    assert "consensus too" not in caplog.text


def test_a_word_that_is_a_name_and_a_consensus_is_not_guessed_in_silence(caplog):
    assert cknseq.read_motifs("vertebrates:SRY")[0].name.startswith("MA")
    assert cknseq.read_motifs("consensus:SRY")[0].width == 3
    assert "consensus too" not in caplog.text
    assert cknseq.read_motifs("SRY")[0].name.startswith("MA")
    assert "consensus:SRY or vertebrates:SRY" in caplog.text


@pytest.mark.parametrize("name", ["CTCF", "TGASTCA", "plants:ABI3"])
def test_a_file_wins(name, tmp_path):
    write_motifs(tmp_path / name, {"mine": "GATTACA"})
    assert titles(name) == ["mine"]


@pytest.mark.parametrize(
    "name", ["CTCF.meme", "./CTCF", "CTCF/", "CTCF_1", "mydata", "out/motifs", "gone.meme:CTCF", ""]
)
def test_a_missing_file_is_called_so(name):
    with pytest.raises(DataError, match=f"cannot read {name}: No such file"):
        cknseq.read_motifs(name)


def test_a_path_object_is_always_a_file(tmp_path):
    with pytest.raises(DataError, match="No such file"):
        cknseq.read_motifs(type(tmp_path)("CTCF"))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("CTCFF", "similar names are CTCF"),
        ("MA0139.1", "similar names are MA0139.2"),
        ("plants:CTCF", "plants has no motif named 'CTCF'"),
        ("consensus:TGAXTCA", "no consensus"),
        ("NNNNNN", "no consensus"),
        ("A" * 300, "up to 200"),
    ],
)
def test_a_wrong_word_gets_its_cause(given, cause):
    with pytest.raises(DataError, match=cause):
        cknseq.read_motifs(given)


def test_a_choice_from_a_file_which_no_output_replaces(tmp_path, run):
    names = "PO5F1_HUMAN.H11MO.0.A", "Sox2(HMG,x)/y/Homer", "other"
    path = write_motifs(tmp_path / "db.meme", dict.fromkeys(names, "ATGCAAAT"))
    assert titles(f"db.meme:Oct4,{names[1]}") == list(names[:2])
    before = path.read_text()
    for line in ("compare db.meme:other", "compare CTCF .", "sites db.meme:other x"):
        assert "also an input" in run(*line.split(), "-o", path, status=1).stderr
    assert path.read_text() == before


def test_names_and_consensus_in_compare_and_enrich(rng):
    assert cknseq.compare("TGASTCA", ["CTCF", "FOSL1"]).target_name[0].upper() == "FOSL1"
    table = cknseq.enrich(planted(rng, 200, {"TGASTCA": 0.6}), database="REST,TGASTCA")
    assert table[table.q < 1e-10][["name", "family"]].values.tolist() == [["TGASTCA"] * 2]


@pytest.mark.parametrize(
    ("word", "background"),
    [("TGASTCA", 0.5), ("CANNTG", 0.3), ("GGRRNNYYCCAT", 0.5), ("AT", 0.5), ("ACNNNNNNGT", 0.05)],
)
def test_a_consensus_gives_its_exact_matches(word, background, rng):
    text = "".join(planted(rng, 100, {word: 0.3}))
    pattern = "".join(f"[{IUPAC.get(symbol, symbol)}]" for symbol in word)
    expected = {
        (at + 1, strand)
        for at in range(len(text))
        for window in [text[at : at + len(word)]]
        for strand, site in (("+", window), ("-", reverse_complement(window)))
        if re.fullmatch(pattern, site)
    }
    found = cknseq.sites(f"consensus:{word}", [text], background=background)
    assert set(zip(found.start, found.strand, strict=True)) == expected != set()


def test_a_given_p_value_holds_for_a_consensus(caplog):
    assert len(cknseq.sites("GATTACAGATCC", ["GATTACTGATCC"], p_value=1e-5)) == 1
    assert cknseq.sites("TGASTCA", ["TGACTCA"], p_value=1e-4).empty
    assert "too short to reach" in caplog.text


RNA_WORD = "TGTAAATA"


@pytest.fixture
def rna(tmp_path):
    return write_motifs(tmp_path / "rna.meme", {"rna": RNA_WORD}, "ACGU")


def test_rna_has_sites_on_one_strand(rna, tmp_path, run, caplog):
    target = write_fasta(tmp_path / "in.fa", [RNA_WORD, reverse_complement(RNA_WORD)])
    assert cknseq.sites("UGUAAAUA", target).sequence_name.tolist() == ["s0"]
    assert cknseq.sites([rna, RNA_WORD], target).strand.tolist() == ["+", "-"] * 2
    assert "both DNA and RNA" in caplog.text
    result = run("sites", rna, target)
    assert ("s1" in result.stdout, "--strands both" in result.stderr) == (False, True)
    result = run("sites", rna, target, "--strands", "both")
    assert ("s1" in result.stdout, "RNA" in result.stderr) == (True, False)


def test_rna_is_enriched_on_one_strand(rna, rng):
    antisense = [random_dna(rng, 30) + reverse_complement(RNA_WORD) for _ in range(100)]
    antisense = [text[n % 30 :] + random_dna(rng, n % 30) for n, text in enumerate(antisense)]
    assert cknseq.enrich(antisense, database=rna).q[0] > 0.01
    assert cknseq.enrich(antisense, database=rna, strands="both").q[0] < 1e-10


def test_rna_matches_on_one_strand(rna, run):
    antisense = reverse_complement(RNA_WORD)
    for pair in (rna, antisense), (antisense, rna):
        (match,) = cknseq.compare(*pair, max_q=1).itertuples()
        assert (match.strand, match.r < 0.7) == ("+", True)
    assert "\t-\t8\t1\t" in run("compare", rna, antisense, "--strands", "both").stdout
