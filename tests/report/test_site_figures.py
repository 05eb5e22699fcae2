"""What the results say and draw of ranks, positions, strands and gaps, and of their own methods."""

import html
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import EXAMPLE, matrix_of, planted, random_dna, reverse_complement, write_fasta
from simulation import WORD, fasta_text

import cknseq
from cknseq.enrichment.spacing import Spacing
from cknseq.errors import OptionError
from cknseq.report.charts import ACCENT, REVERSE, spacing_figures

PALINDROME = "GTCACGTGAC"


def table(folder, name="motifs.tsv"):
    return pd.read_csv(folder / name, sep="\t")


def row_of(folder, word):
    rows = table(folder)
    (row,) = rows[rows.consensus.str.contains(f"{word}|{reverse_complement(word)}")].itertuples()
    return row


def page(folder):
    return html.unescape((folder / "report.html").read_text())


def methods(folder):
    return re.search('class="paste">(.*)</p>', page(folder))[1]


def words_of(figure):
    return " ".join(ElementTree.parse(figure).getroot().itertext())


def dashes(figure, colour):
    """The middle of each, in points."""
    (path,) = ElementTree.parse(figure).findall(f".//{{*}}path[@stroke='{colour}']")
    moves = np.array(re.findall(r"m(\S+) (\S+?)h(\d+)", path.get("d")), float).reshape(-1, 3)
    ends = np.c_[moves[:, 0] + moves[:, 2], moves[:, 1]].cumsum(0)
    return (ends - np.c_[moves[:, 2] / 2, np.zeros(len(moves))]) / 2


def promoter(rng, is_listed):
    """From −150 to +50. `WORD`'s middle is at −110 to −90, and `PALINDROME` lies anywhere."""
    text = random_dna(rng, 200)
    for word, start in (PALINDROME, rng.integers(191)), (WORD, rng.integers(35, 56)):
        text = text[:start] + word + text[start + 10 :] if is_listed else text
    return text


@pytest.fixture(scope="module")
def genes(tmp_path_factory):
    """Every third is listed, and every other is on the minus strand."""
    folder, rng = tmp_path_factory.mktemp("genes"), np.random.default_rng(3)
    texts = [promoter(rng, number % 3 == 0) for number in range(360)]
    placed = (reverse_complement(text) if n % 2 else text for n, text in enumerate(texts))
    (folder / "genome.fa").write_text(fasta_text({"chr1": ("N" * 200).join(placed)}))
    starts = (400 * number + (49 if number % 2 else 150) for number in range(360))
    rows = (f"chr1\t{at}\t{at + 1}\ts{n}\t0\t{'+-'[n % 2]}\n" for n, at in enumerate(starts))
    (folder / "genes.bed").write_text("".join(rows))
    (folder / "listed.txt").write_text("".join(f"s{n}\n" for n in range(0, 360, 3)))
    write_fasta(folder / "promoters.fa", texts)
    return folder


def test_positions_in_promoters_are_relative_to_the_start_site(genes, run, tmp_path):
    annotation = "--genome", genes / "genome.fa", "--gtf", genes / "genes.bed"
    options = "--promoter", "150,50", "--filters", 16, "--format", "png", "--seed", 5
    messages = run("discover", genes / "listed.txt", *annotation, *options, "-o", tmp_path).stderr
    row, other = row_of(tmp_path, WORD), row_of(tmp_path, PALINDROME)
    assert (row.position_reference, row.position_from, row.position_to) == ("start site", -110, -90)
    assert row.position_share > 0.9
    assert row.forward_share == pytest.approx(int(WORD in row.consensus), abs=0.05)
    assert row.strand_log10_p < -20
    assert other.position_log10_p > -2
    assert np.isnan([other.position_from, other.forward_share, row.top_share]).all()
    assert "at −110 to −90" in messages
    text = page(tmp_path)
    assert "enriched at −110 to −90 bp relative to the start site" in text
    assert "no preferred position relative to the start site. As a palindrome, it has no" in text
    assert "centres" not in text
    for kind in "positions", "map":
        assert "relative to the start site" in words_of(tmp_path / f"figures/{kind}_motif_1.svg")
        assert (tmp_path / f"figures/{kind}_motif_1.png").read_bytes().startswith(b"\x89PNG")
    assert not list(tmp_path.glob("figures/ranks_*"))
    for words in (
        "promoters of 120 genes from listed.txt (−150 to +50 bp from the start site; genome genome",
        "the promoters of 240 other genes",
        "random seed 5",
    ):
        assert words in methods(tmp_path)


def test_a_fasta_of_promoters_can_be_given_its_start_site(genes, tmp_path):
    options = {"gtf": genes / "promoters.fa", "filters": 16}
    cknseq.discover(genes / "listed.txt", tmp_path, promoter=(150, 50), **options)
    row = row_of(tmp_path, WORD)
    assert (row.position_reference, row.position_from, row.position_to) == ("start site", -110, -90)
    cknseq.discover(genes / "listed.txt", tmp_path, **options)
    assert row_of(tmp_path, WORD).position_reference == "sequence start"
    with pytest.raises(OptionError, match="are not 500 bp long"):
        cknseq.discover(genes / "listed.txt", promoter=(400, 100), **options)


def test_aligned_sequences_count_from_their_first_letter(rng, tmp_path):
    cknseq.discover([promoter(rng, True) for _ in range(150)], tmp_path, filters=16)
    assert re.search(r"enriched at positions 40 to 6[05] of the 200", page(tmp_path))
    row = row_of(tmp_path, WORD)
    colour = ACCENT if WORD in row.consensus else REVERSE
    across, down = dashes(tmp_path / f"figures/map_{row.motif}.svg", colour).T
    assert len(across) == pytest.approx(150, abs=3)
    assert np.quantile((across - 52) / 232 * 201, [0.03, 0.97]) == pytest.approx([41, 61], abs=2)
    assert [down.min(), down.max()] == pytest.approx([38, 192], abs=2)


def test_sites_that_shun_the_centre_have_no_position(rng, tmp_path):
    starts = rng.choice([*range(20), *range(171, 191)], 300)
    texts = [random_dna(rng, at) + WORD + random_dna(rng, 190 - at) for at in starts]
    cknseq.discover(texts, tmp_path, filters=16)
    assert "are not centrally enriched" in page(tmp_path)
    assert "Its sites are enriched at" not in page(tmp_path)


def test_the_headline_gives_the_share_of_the_top(rng, run, tmp_path):
    texts = planted(rng, 100, {"TGASTCAY": 1}) + planted(rng, 400, {"TGASTCAY": 0.1})
    path, out = write_fasta(tmp_path / "peaks.fa", texts), tmp_path / "out"
    messages = run("discover", path, "-o", out, "--filters", 16, "--expect", "JUND").stderr
    row = table(out).iloc[0]
    share = (table(out, "records.tsv").motif_1[:100] > 0).mean()
    assert (row.top_count, row.top_share) == (100, share)
    assert share > 0.9 > 0.4 > row.positives_share
    assert messages.count(f"{share:.0%} of the top 100") == 2
    assert f"of the positives ({share:.0%} of the top 100) and" in page(out)
    assert "with a site, %" in words_of(out / "figures/ranks_motif_1.svg")

    write_fasta(path, rng.permutation(texts))
    assert "of the top" not in run("discover", path, "-o", out, "--filters", 16).stderr
    assert table(out).top_share.isna().all()
    assert not list(out.glob("figures/ranks_*"))


def test_peaks_with_a_signal_are_ranked_and_have_no_strand(world, found_in_world):
    row = table(found_in_world).iloc[0]
    assert (row.top_count, row.top_share, row.position_reference) == (100, 1, "summit")
    assert np.isnan(row.forward_share)
    assert "peak rank by signal" in words_of(found_in_world / "figures/map_motif_1.svg")
    text = methods(found_in_world)
    assert f"cknseq {cknseq.__version__} in {len(world.summits)} peaks from peaks.narrow" in text
    for words in "genome genome.fa", "genomic windows", "32 filters", "JASPAR 2026 CORE (vert":
        assert words in text


def test_the_map_of_many_sites_is_small(rng, tmp_path):
    cknseq.discover(planted(rng, 5000, {WORD: 1}, 50), tmp_path, filters=16)
    figure = tmp_path / "figures/map_motif_1.svg"
    assert "1 in 5 of the 5,000 sequences" in words_of(figure)
    assert figure.stat().st_size < 15_000


def test_the_methods_of_logos_claim_no_training(discovered, tmp_path):
    database = discovered / "motifs.meme"
    cknseq.logos(discovered / "model.ckn", tmp_path, sequences=EXAMPLE, database=database)
    assert "shuffles" in methods(discovered)
    assert "was trained" in methods(discovered)
    assert "had been trained beforehand" in methods(tmp_path)
    assert "3 matrices of motifs.meme" in methods(tmp_path)
    assert "JASPAR" not in methods(tmp_path)


def test_each_pair_and_orientation_has_a_histogram():
    motifs = [cknseq.Motif(f"m{number}", matrix_of(WORD)) for number in range(13)]
    gaps = np.arange(50)
    best = Spacing(motifs[0], motifs[0], "downstream-same", 3, 9, 1.0, -99, gaps, gaps, gaps)
    second_gap = replace(best, gap=13, log10_evalue=-98)
    turned = replace(best, orientation="upstream-opposite", log10_evalue=-97)
    others = [replace(best, second=motif, log10_evalue=-5) for motif in motifs[1:]]
    figures = spacing_figures([best, second_gap, turned, *others])
    assert figures == [[best, second_gap], *([other] for other in others), [turned]]


def test_every_spacing_is_on_the_page(rng, tmp_path, monkeypatch):
    monkeypatch.setattr("cknseq.report.page.OPEN_SPACING_FIGURES", 1)
    first, second = "ATGASTCAT", "AGATAAGA"
    texts = planted(rng, 800, {first: 0.5, second: 0.5})
    for gap, partner in (25, second), (34, second), (30, reverse_complement(second)):
        texts += planted(rng, 60, {first + "N" * gap + partner: 1})
    cknseq.discover(rng.permutation(texts).tolist(), tmp_path, filters=16)
    rows = table(tmp_path, "spacings.tsv")
    histograms = len(rows.drop_duplicates(["first", "second", "orientation"]))
    assert len(rows) > histograms == len(list(tmp_path.glob("figures/spacing_*"))) > 1
    assert page(tmp_path).count("gap between the sites") == histograms
    assert all(f"{row.gap} bp in {row.count} seq" in page(tmp_path) for row in rows.itertuples())
