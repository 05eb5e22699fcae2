"""The name that is printed under a motif."""

import pandas as pd
import pytest
from helpers import matrix_of, planted

import cknseq
from cknseq.api.comparing import as_motifs, database_for
from cknseq.discovery.naming import Expected, close_matches, named
from cknseq.discovery.taxon import better_taxon
from cknseq.formats.meme import format_meme
from cknseq.motifs.matrix import Motif


def name(site, database="vertebrates", expect=None, **files):
    """`site` is a consensus, or the identifier of a JASPAR matrix."""
    matrix = (
        cknseq.read_motifs(site)[0].probabilities if site[2].isdigit() else matrix_of(site, 0.1)
    )
    known = database_for("dna", database, **files)
    expected = expect and Expected.of(expect, known.targets)
    return named(Motif("motif_1", matrix), close_matches(matrix, known), known, True, expected)[0]


def identifier(factor):
    return cknseq.read_motifs(factor)[0].name


@pytest.mark.parametrize(
    ("factor", "label"),
    [("ZNF175", "ETS"), ("Bcl11B", "RUNX"), ("BNC2", "AP-1"), ("ZFP42", "YY1")],
)
def test_the_label_is_the_sites_and_the_match_the_nearest_matrix(factor, label):
    motif = name(identifier(factor))
    assert (motif.printed_name, motif.match) == (label, factor)


@pytest.mark.parametrize(
    ("site", "database", "label"),
    [
        ("TGTTTACTTAAACA", "vertebrates", "FOX dimer"),
        ("AGGTCANNNNAGGTCA", "vertebrates", "Nuclear receptor DR4 (LXR/TR/PXR)"),
        ("SGGTGGCAAAA", "fungi", "Rpn4"),
        ("TCGTNNNNAGTGAT", "fungi", "Abf1"),
        ("TGTATGGGTGT", "fungi", "Rap1"),
        ("ATGATTGATG", "insects", "PBX-HOX (Exd-Hox)"),
        ("CAGGTAG", "insects", "Zelda"),
        ("TGACGTCAGCA", "plants", "bZIP (TGA)"),
        ("CCAAAAATGGAAA", "plants", "MADS (CArG box)"),
        ("AAAGTCAACG", "plants", "WRKY (W-box)"),
        ("GTGGGNCCCAC", "plants", "TCP"),
        ("RCCGACA", "plants", "ARF or AP2/ERF"),
        ("SGGTGGCAAAA", "CTCF", "SGGTGGCAAAA"),
    ],
)
def test_each_communitys_names(site, database, label):
    assert sorted(name(site, database).printed_name.split(" or ")) == sorted(label.split(" or "))


def test_plants_have_no_bare_groups_or_genes_as_families():
    families = {motif.family for motif in cknseq.read_motifs("plants")}
    assert not {"Group A", "Type II", "cassava45561.m1", "S"} & families
    assert {motif.family for motif in cknseq.read_motifs("plants:Group A")} == {"bZIP"}


def test_fungal_proteins_of_one_fold_are_not_one_family():
    assert {motif.family for motif in cknseq.read_motifs("fungi:MYB")} >= {"Rap1", "Reb1"}


def test_a_little_known_zinc_finger_yields_to_a_family_that_fits_nearly_as_well():
    def matrix(word, title):
        return Motif(title, matrix_of(word, 0.1), family=title)

    known = [matrix("GATCCGTAGCTTAC", "ZNF999"), matrix("GATCCGTAGCTTAN", "ABC")]
    motif = name("GATCCGTAGCTTAC", known)
    assert (motif.match, motif.printed_name, motif.family) == ("ZNF999", "ABC", "ABC")
    assert name("GATCCGTNNNNNNN", known[:1]).usual_name == ""


@pytest.mark.parametrize(
    ("expect", "label"), [("GABPA", "ETS (GABPA)"), ("ETS", "ETS"), ("CTCF", "ETS")]
)
def test_the_expected_factor_narrows_its_own_family(expect, label):
    assert name("ACCGGAAGT", expect=expect).printed_name == label


EXPRESSION = {
    "a list": "ACTB\nElf1\nGABPA\nBCL11B\nSF1\n",
    "TPM": "gene_id\tsymbol\tlength\tTPM\n1\tACTB\t9\t900\n"
    "2\tGABPA\t900\t5\n3\tElf1\t9\t20\n4\tERG\t9\t0.2\n",
    "R": '"a" "b"\n"ACTB" 9 9\n"ERG" 0 0.5\n"GABPA" 0 3\n"Elf1" 8 2\n',
    "a spreadsheet": "Our cells\r\ngene;Start;day 1;day 2\r\nERG;99;0,1;0\r\n"
    "GABPA;99;1,5;0\r\nElf1;9;2,5;2\r\n",
}


@pytest.mark.parametrize("form", EXPRESSION)
def test_expressed_factors(form, tmp_path):
    (path := tmp_path / "genes.txt").write_text(EXPRESSION[form])
    assert name("ACCGGAAGT", expressed=path).printed_name == "ETS (Elf1, GABPA)"
    # BCL11B's matrix is its partner's site, and the gene SF1 is not NR5A1.
    assert name("TGTGGTTT", expressed=path).expressed == ()
    assert name("TCAAGGTCA", expressed=path).expressed == ()


def test_expression_settles_a_tie(tmp_path):
    (path := tmp_path / "genes.txt").write_text("DREB1A\n")
    assert name("RCCGACA", "plants", expressed=path).printed_name == "AP2/ERF (DREB1A)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ENSG01\t5\nENSG02\t7\n", "needs a column of gene symbols"),
        ("ERG\t0.1\nELF1\t0\n", "no factor"),
    ],
)
def test_expression_that_names_nothing_is_refused(text, message, tmp_path):
    (path := tmp_path / "genes.txt").write_text(text)
    with pytest.raises(cknseq.CknseqError, match=message):
        as_motifs("vertebrates", expressed=path)


@pytest.mark.parametrize(
    "text",
    [
        "TF_ID\tMotif_ID\tTF_Name\tTF_Status\nT1\tM01\tELK4\tI\nT2\tM01\tGABPA\tD\nT3\t.\tSP1\tN\n",
        "Motif\tFactor\tEvidence\tCurated\nM01\tELK4\tSELEX\tN\nM01\tGABPA\tJASPAR\tY\n",
        "M01,GABPA\nM02,SP1\n",
    ],
)
def test_a_table_names_bare_identifiers(text, tmp_path):
    (tmp_path / "bare.meme").write_text(format_meme([Motif("M01", matrix_of("ACCGGAAGT", 0.1))]))
    (table := tmp_path / "factors.txt").write_text(text)
    (motif,) = as_motifs(tmp_path / "bare.meme", table)
    assert (motif.title, motif.usual_name) == ("GABPA", "ETS")
    with pytest.raises(cknseq.CknseqError, match="names none of the motifs"):
        as_motifs("CTCF", table)


def test_another_taxon_is_suggested_only_where_it_is_clearly_better():
    vertebrates = as_motifs("vertebrates")
    rap1, usf, novel = (
        name(site) for site in (identifier("fungi:RAP1"), "GTCACGTGAC", "CGTACCGTTAGC")
    )
    assert "Rap1 of fungi" in better_taxon(rap1, vertebrates, "vertebrates")
    assert better_taxon(usf, vertebrates, "vertebrates") is None
    assert better_taxon(novel, vertebrates, "vertebrates") is None
    assert better_taxon(rap1, vertebrates, "own.meme") is None


def test_labels_are_in_every_output(rng, run, tmp_path):
    sequences = planted(rng, 300, {"ACCGGAAGTG": 0.7, "TGTATGGGTGT": 0.4})
    (tmp_path / "peaks.txt").write_text("\n".join(sequences))
    (tmp_path / "genes.txt").write_text("ELF1\n")
    naming = "--database", "vertebrates", "--database", "fungi", "--database", "CTCF"
    naming += "--expressed", tmp_path / "genes.txt"
    said = run("discover", tmp_path / "peaks.txt", *naming, "-o", tmp_path / "out").stderr
    motifs, known = (pd.read_csv(tmp_path / f"out/{n}.tsv", sep="\t") for n in ("motifs", "known"))
    assert motifs.label.tolist() == ["ETS (ELF1)", "Rap1"]
    assert motifs.expressed[0] == "ELF1"
    assert known.label[0] == "ETS (ELF1)"
    assert known.motif_id.is_unique
    for text in (
        said,
        *((tmp_path / "out" / n).read_text() for n in ("report.html", "logos/motif_1.svg")),
    ):
        assert "ETS (ELF1)" in text
    assert "ETS (ELF1)" in run("enrich", tmp_path / "peaks.txt", *naming).stdout


def test_yeast_sites_under_the_default_database_get_a_hint(rng, tmp_path, caplog):
    cknseq.discover(planted(rng, 200, {"RTTACCCGG": 0.8}), tmp_path)
    assert "--database fungi" in caplog.text
    assert "--database fungi" in (tmp_path / "report.html").read_text()


def test_variants_names_sites_as_the_report_does(world, found_in_world, tmp_path):
    chromosome, summit = world.summits[0]
    place = world.word_start(chromosome, summit) + 4
    ref = world.window(chromosome, place, 1)
    calls = pd.DataFrame(
        {"chrom": [chromosome], "pos": place + 1, "ref": ref, "alt": "AT"[ref == "A"]}
    )
    first = pd.read_csv(found_in_world / "motifs.tsv", sep="\t").iloc[0]
    cknseq.save(cknseq.load(found_in_world / "model.ckn"), tmp_path / "copy.ckn")
    table = cknseq.variants(tmp_path / "copy.ckn", calls, world.genome)
    assert table.columns[-3:].tolist() == ["peaks_label", "peaks_impact", "peaks_impact_centile"]
    names = table[["peaks_motif", "peaks_match", "peaks_label"]].iloc[0].tolist()
    assert names == [first.consensus.strip("N"), first.match, first.label]
    assert cknseq.info(tmp_path / "copy.ckn")["motifs"]["peaks"]["motif_1"] == first.label
    renamed = cknseq.variants(tmp_path / "copy.ckn", calls, world.genome, database="CTCF")
    assert renamed.peaks_match.isna().all()
    assert renamed.peaks_motif.equals(table.peaks_motif)
