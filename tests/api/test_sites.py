import io
from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import imported_by, matrix_of, planted, random_dna, reverse_complement, write_fasta
from simulation import WORD

import cknseq
from cknseq.formats.meme import format_meme
from cknseq.site_search import known as known_sites

FIRST, SECOND = "GATTACAG", "CCGTAAGC"


def motif_file(folder, *words):
    motifs = [cknseq.Motif(word, matrix_of(word, 0.1), f"={word}") for word in words]
    (folder / "motifs.meme").write_text(format_meme(motifs))
    return folder / "motifs.meme"


def table(result, **options):
    return pd.read_csv(io.StringIO(result.stdout), sep="\t", **options)


@pytest.mark.parametrize("gc", [0.5, 0.3])
def test_p_values_are_those_of_all_words(rng, gc):
    motif = cknseq.Motif("m", rng.dirichlet(np.ones(4), 6))
    words = list(map("".join, product("ACGT", repeat=6)))
    found = cknseq.sites([motif], words, p_value=0.02, background=gc, strands="forward")
    codes, chances = (
        np.array(list(product(range(4), repeat=6))),
        np.array([1 - gc, gc, gc, 1 - gc]) / 2,
    )
    weights = np.rint(100 * np.log2(motif.probabilities / chances))
    scores, each = weights[range(6), codes].sum(1), chances[codes].prod(1)
    p_values = np.array([each[scores >= one].sum() for one in scores])
    assert found.matched_sequence.tolist() == np.array(words)[p_values <= 0.02].tolist()
    assert found["p-value"].tolist() == pytest.approx(p_values[p_values <= 0.02])
    assert found.score.tolist() == pytest.approx(scores[p_values <= 0.02] / 100)


def test_a_genome_in_pieces_gives_every_site_once(world, run, tmp_path, monkeypatch):
    motifs = motif_file(tmp_path, WORD, FIRST)
    whole = cknseq.sites(motifs, [text.upper() for text in world.chromosomes.values()])
    monkeypatch.setattr(known_sites, "PIECE_BASES", 777)
    monkeypatch.setattr(known_sites, "MATRICES_AT_ONCE", 1)
    found = table(run("sites", motifs, world.genome, "--counts", tmp_path / "counts.tsv"))
    columns = ["motif_id", "start", "stop", "strand", "score", "matched_sequence"]
    assert len(found) > len(world.summits) / 2
    assert found[columns].values.tolist() == whole[columns].values.tolist()
    assert set(found.motif_alt_id) == {f"'={WORD}", f"'={FIRST}"}
    counts = pd.read_csv(tmp_path / "counts.tsv", sep="\t", dtype={"id": str})
    assert counts.id.tolist() == list(world.chromosomes)
    assert 0.9 * len(found) <= counts[[WORD, FIRST]].values.sum() <= len(found)


def test_sites_in_stranded_peaks_are_placed_in_the_genome(world, run, tmp_path):
    rows = (
        f"{name}\t{at - 50}\t{at + 50}\tp{n}\t0\t{'+-'[n % 2]}\n"
        for n, (name, at) in enumerate(world.summits)
    )
    (tmp_path / "peaks.bed").write_text("".join(rows))
    command = "sites", motif_file(tmp_path, WORD), tmp_path / "peaks.bed", "--genome", world.genome
    found = table(run(*command), dtype={"sequence_name": str})
    assert len(found) > len(world.summits) / 2
    for site in found.itertuples():
        text = world.chromosomes[site.sequence_name][site.start - 1 : site.stop].upper()
        assert site.matched_sequence == (text if site.strand == "+" else reverse_complement(text))
    bed = table(run(*command, "--format", "bed"), header=None)
    assert (
        bed[[1, 2, 5]].values.tolist()
        == found.assign(start=found.start - 1)[["start", "stop", "strand"]].values.tolist()
    )


@pytest.mark.parametrize(
    ("site", "orientation"),
    [
        (FIRST + "N" * 7 + SECOND, "downstream-same"),
        (FIRST + "N" * 7 + reverse_complement(SECOND), "downstream-opposite"),
        (SECOND + "N" * 7 + FIRST, "upstream-same"),
        (reverse_complement(SECOND) + "N" * 7 + FIRST, "upstream-opposite"),
        (FIRST + "N" * 7 + FIRST, "downstream-same"),
        ("TGACGTCA" + "N" * 7 + FIRST, "upstream-either"),
    ],
)
def test_a_planted_spacing(rng, tmp_path, site, orientation):
    sequences = planted(rng, 40, {site: 1}) + planted(rng, 400, {FIRST: 0.7, SECOND: 0.7})
    motifs = motif_file(tmp_path, FIRST, SECOND, "TGACGTCA")
    cknseq.sites(motifs, sequences, spacings=tmp_path / "gaps.tsv")
    (row,) = pd.read_csv(tmp_path / "gaps.tsv", sep="\t").itertuples()
    assert (row.first, row.orientation, row.gap) == (FIRST, orientation, 7)
    assert 35 <= row[5] <= 45


def test_sites_that_crowd_the_middle_have_no_spacing(rng, tmp_path):
    sequences = []
    for _ in range(5000):
        text = random_dna(rng, 100)
        for word in FIRST, SECOND:
            start = int(np.clip(rng.normal(46, 10), 0, 92))
            text = text[:start] + word + text[start + 8 :]
        sequences.append(text)
    cknseq.sites(motif_file(tmp_path, FIRST, SECOND), sequences, spacings=tmp_path / "gaps.tsv")
    assert pd.read_csv(tmp_path / "gaps.tsv", sep="\t").empty


def test_no_site_and_bad_options(run, tmp_path):
    command = "sites", motif_file(tmp_path, "ACGTA"), write_fasta(tmp_path / "a.fa", ["ACGTACGTA"])
    result = run(*command)
    assert table(result).empty
    assert "too short to reach p" in result.stderr
    assert len(table(run(*command, "--p-value", 0.001, "--background", "uniform"))) == 3
    assert "GC fraction" in run(*command, "--background", "human", status=2).stderr
    assert "of their own" in run(*command, "--counts", "-", status=2).stderr
    run(*command, "--counts", command[2], status=1)


def test_neither_torch_nor_pandas_is_imported(peaks, tmp_path):
    for command in ("sites", motif_file(tmp_path, FIRST), peaks), ("enrich", peaks):
        assert not {"torch", "pandas"} & imported_by(*command)


@pytest.mark.parametrize(
    ("width", "window", "warns"), [(400, None, True), (150, None, False), (400, "given", False)]
)
def test_peaks_that_are_mostly_unscanned(width, window, warns, world, tmp_path, caplog):
    rows = (f"{name}\t{at - width // 2}\t{at + width // 2}\n" for name, at in world.summits[:9])
    (tmp_path / "peaks.bed").write_text("".join(rows))
    cknseq.sites(WORD, tmp_path / "peaks.bed", genome=world.genome, window=window)
    assert ("--window given scans whole peaks" in caplog.text) == warns
