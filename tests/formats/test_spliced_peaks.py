"""The blocks of BED12 are joined, and sites in them keep their places in the genome."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import matrix_of, random_dna, reverse_complement
from simulation import WORD, fasta_text

import cknseq
from cknseq.api.arguments import for_search
from cknseq.datasets.reading import read_dataset
from cknseq.errors import DataError
from cknseq.formats.layouts import Choices
from cknseq.formats.peaks import read_regions
from cknseq.formats.sequence_file import Reader

TITLES = (
    "chr chromStart chromEnd name score strand thickStart thickEnd itemRgb blockCount blockSizes "
    "blockStarts"
)


class Transcripts:
    """Peaks of one to four exons. Each has the word once: anywhere, so often across a junction."""

    def __init__(self, folder, rng, count=60, sizes=(15, 60)):
        self.genome, self.path = folder / "genome.fa", folder / "peaks.bed"
        letters, self.exons, self.strands = [*random_dna(rng, 3000 * count + 1000)], [], []
        for number in range(count):
            steps = rng.integers(*sizes, 2 * (number % 4) + 1)
            steps[1::2] += 200
            self.exons.append(3000 * number + 500 + np.r_[0, steps.cumsum()].reshape(-1, 2))
            self.strands.append(rng.choice(["+", "-"]))
            bases = self.bases(number)
            word = WORD if self.strands[-1] == "+" else reverse_complement(WORD)
            for position, letter in zip(bases[rng.integers(len(bases) - 9) :], word, strict=False):
                letters[position] = letter
        self.letters = np.array(letters)
        self.genome.write_text(fasta_text({"other": "ACGT" * 99, "c": "".join(letters)}))
        self.save()

    def save(self, head="", tail="", strand=None):
        lines = [head]
        for number, exons in enumerate(self.exons):
            start, end = exons[0, 0], exons[-1, 1]
            lists = (",".join(map(str, own)) for own in (np.diff(exons)[:, 0], exons[:, 0] - start))
            lines.append(
                f"c {start} {end} p{number} 0 {strand or self.strands[number]} {start} {end} 0 "
                f"{len(exons)} {', '.join(lists)}{tail}"
            )
        self.path.write_text("\n".join(lines).replace(" ", "\t"))
        return self.path

    def bases(self, number, flank=0):
        exons = self.exons[number].copy()
        exons[0, 0], exons[-1, 1] = exons[0, 0] - flank, exons[-1, 1] + flank
        return np.concatenate([np.arange(*exon) for exon in exons])

    def windows(self, size=None):
        for number, strand in enumerate(self.strands):
            bases = self.bases(number, 400 if size else 0)
            text = "".join(
                self.letters[bases[len(bases) // 2 - size // 2 :][:size] if size else bases]
            )
            yield text if strand == "+" else reverse_complement(text)

    def read(self, window="given", **choices):
        return Reader.of(self.genome, window).read(self.path, Choices(**choices))

    def check(self, sites):
        """Each site's letters are the exons' from its start to its stop. Gives their spans."""
        for site in sites.itertuples():
            bases = self.bases(site.start // 3000, 400)
            text = "".join(self.letters[bases[(bases >= site.start - 1) & (bases < site.stop)]])
            assert site.matched_sequence == (
                text if site.strand == "+" else reverse_complement(text)
            )
            assert {site.start - 1, site.stop - 1} <= set(bases.tolist())
        return sites.stop - sites.start + 1


@pytest.fixture
def spliced(tmp_path, rng):
    return Transcripts(tmp_path, rng)


@pytest.mark.parametrize("size", [None, 1, 30, 101, 400])
def test_windows_follow_the_exons(size, spliced):
    assert list(spliced.read(size or "given").sequences.strings()) == list(spliced.windows(size))


@pytest.mark.parametrize(
    ("saving", "choices", "is_joined"),
    [
        ({"strand": "."}, {}, True),
        ({"head": f"{TITLES} lg.p lg.fdr fold", "tail": " -5.5 -3.5 8.5"}, {}, True),
        ({"tail": " 5.5 3.5 2.5"}, {"layout": "BED12"}, True),
        ({"tail": " 5.5 3.5 2.5"}, {}, False),
        ({"tail": " 5.5 3.5 2.5", "strand": "."}, {}, False),
        ({"tail": " 5.5 3.5 2.5 gene", "strand": "."}, {}, False),
        ({"head": f"{TITLES} signalValue p q", "tail": " 5.5 3.5 2.5", "strand": "."}, {}, False),
        ({}, {"columns": {"block_sizes": "none"}}, False),
    ],
)
def test_which_blocks_are_exons(saving, choices, is_joined, spliced, caplog):
    spliced.save(**saving)
    whole = [exons[-1, 1] - exons[0, 0] for exons in spliced.exons]
    expected = list(map(len, spliced.windows())) if is_joined else whole
    assert spliced.read(**choices).sequences.lengths.tolist() == expected
    is_doubtful = saving == {"tail": " 5.5 3.5 2.5"} and not choices
    assert ("add --layout BED12" in caplog.text) == is_doubtful


def test_a_summit_in_a_spliced_peak(spliced):
    rows = (f'c,100,400,{summit},+,"20,30","0,270"\n' for summit in (5, 100, 275, -1))
    spliced.path.write_text(
        "chrom,start,end,summit,strand,blockSizes,blockStarts\n" + "".join(rows)
    )
    assert spliced.read(1).coordinates.named()[1].tolist() == [105, 370, 375, 375]


@pytest.mark.parametrize("blocks", ["50,50 0,30", "50,50 100,350", "50,50 0,300", "50,50 0"])
def test_blocks_that_do_not_fit_are_refused(blocks, spliced):
    spliced.path.write_text(f"c 100 400 p 0 + 100 400 0 2 {blocks}".replace(" ", "\t"))
    with pytest.raises(DataError, match="line 1: blocks of the sizes '50,50'"):
        spliced.read()


def test_a_last_exon_beyond_the_chromosome_loses_only_its_peak(spliced, caplog):
    with spliced.path.open("a") as file:
        file.write("\nc\t100\t900000\tq\t0\t+\t100\t100\t0\t2\t50,50\t0,899850")
    assert list(spliced.read(101).sequences.strings()) == [*spliced.windows(101), ""]
    assert "runs past a chromosome's end" in caplog.text


def test_sites_lie_in_the_genome_and_span_their_introns(spliced, run, tmp_path):
    motif = cknseq.Motif("m", matrix_of(WORD, 0.01))
    options = {"genome": spliced.genome, "window": "given", "p_value": 2e-6, "threads": 1}
    sites = cknseq.sites(motif, spliced.path, **options)
    assert len(sites) == 60
    assert spliced.check(sites).max() > 200
    rows = "".join(" ".join(map(str, row)) + "\n" for row in motif.probabilities)
    (path := tmp_path / "motif").write_text(f">m\n{rows}")
    flags = "--genome", spliced.genome, "--window", 301, "--p-value", 2e-6, "--threads", 1
    printed = pd.read_csv(io.StringIO(run("sites", path, spliced.path, *flags).stdout), sep="\t")
    assert set(printed.start) >= set(sites.start)
    spliced.check(printed)


def test_wider_windows_and_negatives_follow_the_exons(tmp_path, rng):
    spliced = Transcripts(tmp_path, rng, sizes=(100, 140))
    reader = Reader.of(spliced.genome, None)
    dataset = read_dataset(spliced.path, None, reader)
    assert list(dataset.kind.shiftable(dataset.positives).strings()) == list(spliced.windows(101))
    wider = for_search(dataset, reader, None)
    assert list(wider.sequences.strings()) == list(spliced.windows(201))
    exons, first = np.concatenate(spliced.exons) + 396, spliced.exons[1] + 396
    assert not wider.background.regions.overlaps(*exons.T).any()
    assert (
        wider.background.regions.overlaps(first[:1, 1], first[1:, 0]) == first[1, 0] - first[0, 1]
    )
    spans = sum(exons[-1, 1] - exons[0, 0] for exons in spliced.exons)
    assert read_regions(spliced.path, reader.genome).size == spans


def test_discover_reports_sites_across_junctions(spliced, tmp_path):
    (others := tmp_path / "others.bed").write_text(
        "".join(f"c\t{3000 * n + 2500}\t{3000 * n + 2600}\n" for n in range(60))
    )
    options = {"genome": spliced.genome, "window": 201, "filters": 16, "threads": 1}
    found = cknseq.discover(spliced.path, negatives=others, database="diatoms", **options)
    sites = found.tables["sites"].query("motif_id == 'motif_1'")
    assert len(sites) > 50
    assert spliced.check(sites).max() > 200


def test_a_background_overlaps_by_exons(spliced, tmp_path):
    spliced.path.write_text("c\t1000\t2050\tp\t0\t+\t1000\t1000\t0\t2\t50,50\t0,1000\n")
    starts = 2020, 1060, 5000, 6000, 7000
    (others := tmp_path / "others.bed").write_text(
        "".join(f"c\t{start}\t{start + 100}\tn{start}\n" for start in starts)
    )
    dataset = read_dataset(spliced.path, others, Reader.of(spliced.genome, "given"))
    assert dataset.negatives.names == ["n1060", "n5000", "n6000", "n7000"]


def test_blocks_that_a_spreadsheet_made_into_numbers_are_reported(world, tmp_path, caplog):
    (tmp_path / "peaks").write_text("chr1 1000 2000 a 0 + 1000 2000 0 2 100200 800\n")
    Reader.of(world.genome, None).read(tmp_path / "peaks")
    assert "no valid blocks, so none are joined" in caplog.text
