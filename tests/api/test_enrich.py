"""Known motifs, families, the expected factor, and both sides of a contrast."""

import io
import json

import pandas as pd
import pytest
from helpers import EXAMPLE, likeness, matrix_of, planted, random_dna, write_fasta

import cknseq
from cknseq.discovery.naming import Expected
from cknseq.formats.motif_file import read_database

AP1, GATA = "ATGACTCAT", "TCTTATCT"


def read(path):
    return pd.read_csv(path, sep="\t")


def test_the_planted_families_lead_and_their_relatives_ride(rng):
    table = cknseq.enrich(planted(rng, 600, {AP1: 0.5, GATA: 0.25}))
    assert len(table) == 1019
    assert table.log10_p.is_monotonic_increasing
    assert table.q.is_monotonic_increasing
    own = table[(table.q <= 0.01) & table.explained_by.isna()]
    assert own.family.tolist() == ["AP-1", "GATA"]
    assert (own.positives_share - own.negatives_share).tolist() == pytest.approx(
        [0.5, 0.25], abs=0.07
    )
    rider = table[table.family == "MAF/NFE2"].iloc[0]
    assert (rider.q < 1e-10, own.motif_id.iloc[0] in rider.explained_by) == (True, True)


def test_the_command_gives_what_discover_writes(run, discovered):
    result = run("enrich", EXAMPLE)
    assert result.stdout == (discovered / "known.tsv").read_text()
    assert "\nAP-1  " in result.stderr
    families = read(io.StringIO(run("enrich", EXAMPLE, "--grouped").stdout)).family
    assert (families != families.shift()).sum() == families.nunique()


def test_composition_alone_enriches_nothing(rng):
    rich, poor = (
        [random_dna(rng, 100, one) for _ in range(2000)] for one in ("ACGT", "AAACCGGTTT")
    )
    table = cknseq.enrich(rich, poor)
    assert min(table.q.min(), table.depleted_q.min()) > 0.01


def test_any_matrices_are_tested(rng):
    words = {"FOS": AP1, "MAX_f1": "CACGTG", "mine": "GGATCCGGAA", "tiny": "AC"}
    motifs = [cknseq.Motif(name, matrix_of(word, 0.05)) for name, word in words.items()]
    table = cknseq.enrich(planted(rng, 200, {words["mine"]: 0.5}), database=motifs).set_index(
        "name"
    )
    assert table.index[table.q <= 0.01].tolist() == ["mine"]
    assert table.family[["MAX_f1", "mine"]].tolist() == ["E-box", "mine"]


def test_both_releases_have_their_published_sizes():
    names = "all", "vertebrates", "all-2024", "vertebrates-2024"
    assert [len(read_database(name)) for name in names] == [2633, 1019, 2346, 879]


@pytest.mark.parametrize(
    ("typed", "family"),
    [
        ("c-Myc", "E-box"),
        ("tcf7l2", "TCF/LEF"),
        ("PU.1", "PU.1"),
        ("NF-κB", "NF-kB"),
        ("AP1", "AP-1"),
        ("Oct4", "OCT::SOX"),
    ],
)
def test_a_factor_as_people_spell_it(typed, family):
    assert family in Expected.of(typed, read_database("vertebrates")).families


@pytest.mark.parametrize(
    ("factor", "status", "words"),
    [
        ("JunD", "found", "centrally enriched"),
        ("FOXA1", "absent", "is not enriched"),
        ("MAFK", "enriched", "Most of its sites are those of"),
        ("CTFC<b>", "unknown", "has no motif for"),
    ],
)
def test_the_expected_factor_changes_names_only(run, discovered, tmp_path, factor, status, words):
    command = "logos", discovered / "model.ckn", "--sequences", EXAMPLE, "-o", tmp_path
    assert words in run(*command, "--expect", factor).stderr
    assert json.loads((tmp_path / "metrics.json").read_text())["expected"]["status"] == status
    assert words in (page := (tmp_path / "report.html").read_text())
    assert "<b>" not in page
    for name in "motifs.meme", "sites.tsv", "known.tsv":
        assert (tmp_path / name).read_text() == (discovered / name).read_text()
    table = read(tmp_path / "motifs.tsv").set_index("family")
    assert status != "found" or "JUND" in table.match["AP-1"]


def test_only_a_motif_at_the_middle_is_central(rng, tmp_path):
    cores = planted(rng, 600, {AP1: 0.6}, 30)
    flanks = (
        (random_dna(rng, length), random_dna(rng, length)) for length in rng.integers(30, 90, 600)
    )
    sequences = [left + core + right for core, (left, right) in zip(cores, flanks, strict=True)]
    sequences += (planted(rng, 1, {GATA: 1}, length)[0] for length in rng.integers(90, 210, 400))
    cknseq.discover(sequences, tmp_path, filters=16, formats=["png"])
    table = read(tmp_path / "motifs.tsv").set_index("family")
    assert table.central_log10_p["AP-1"] < -50
    assert table.central_radius["AP-1"] == 10
    assert table.central_log10_p["GATA"] > -2
    known = read(tmp_path / "known.tsv").groupby("family").central_log10_p.first()
    assert (known["AP-1"] < -20, known["GATA"] > -2) == (True, True)
    records = read(tmp_path / "records.tsv")
    assert records[table.motif].sum().tolist() == table.sites.tolist()
    assert (tmp_path / "figures/positions_motif_1.png").read_bytes().startswith(b"\x89PNG")


def test_discover_finds_a_planted_gap(rng, tmp_path):
    pair = AP1 + "N" * 25 + GATA
    sequences = planted(rng, 60, {pair: 1}) + planted(rng, 800, {AP1: 0.5, GATA: 0.5})
    cknseq.discover(rng.permutation(sequences).tolist(), tmp_path, filters=16)
    gaps = read(tmp_path / "spacings.tsv")
    assert ({*gaps.first_name, *gaps.second_name}, set(gaps.gap)) == ({"AP-1", "GATA"}, {25})
    assert "gap between the sites" in (tmp_path / "figures/spacing_1.svg").read_text()


def test_both_sides_are_tested_and_a_later_run_leaves_none_of_it(rng, run, tmp_path):
    first, second = (
        write_fasta(tmp_path / word, planted(rng, 400, {word: 0.4, "CCAATCAG": 0.5}))
        for word in (AP1, GATA)
    )
    command = "discover", first, "-o", (out := tmp_path / "out"), "--filters", 16
    run(*command, "--negatives", second)
    assert read(out / "motifs.tsv").family.tolist() == ["AP-1"]
    assert read(out / "against.tsv").family.tolist() == ["GATA"]
    (against,) = cknseq.read_motifs(out / "against.meme")
    assert likeness(matrix_of(GATA), against.probabilities) > 0.9
    assert read(out / "known.tsv").nsmallest(1, "depleted_log10_p").family.item() == "GATA"
    assert "enriched in the negatives" in (out / "report.html").read_text()
    run(*command)
    assert not [*out.glob("against.tsv"), *out.glob("figures/*against*")]
