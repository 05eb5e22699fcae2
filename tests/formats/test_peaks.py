import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from helpers import reverse_complement
from simulation import WORD, peak_lines

import cknseq
from cknseq.errors import DataError
from cknseq.formats.genome import Genome
from cknseq.formats.peaks import read_regions
from cknseq.formats.sequence_file import Reader

CENTRES = [("chr1", 100_000), ("chr2", 5000), ("chr2", 7000)]
LAYOUTS = {
    "narrowPeak": "{c}\t{s}\t{far}\tp\t5\t.\t2.5\t-1\t-1\t30",
    "no summit": "{c}\t{s}\t{e}\t.\t0\t.\t2.5\t-1\t-1\t-1",
    "placeholders": "{c}\t{s}\t{e}\t.\t.\t.\t.\t.\t.\t.",
    "broadPeak": "{c}\t{s}\t{e}\t.\t0\t.\t2.5\t-1\t-1",
    "BED3": "{c}\t{s}\t{e}",
    "BED10": "{c}\t{s}\t{e}\tp\t0\t+\t{s}\t{e}\t0\t1",
    "BED12": "{c}\t{s}\t{e}\tp q\t0\t+\t{s}\t{e}\t255,0,0\t2\t5,55,\t0,5,",
    "summits": "{c}\t{at}\t{next}\tp\t3.5",
    "spaces": " {c}  {s} {e} ",
    "CSV": '"{c}",{s},{e},,',
    "semicolons": "{c};{s};{far};p;5;.;2,5;-1;-1;30",
    "floats": "{c}\t{s}.0\t{e:.5e}",
    "thousands": "{c}\t{s:,}\t{e:,}",
    "alias": "{n}\t{s}\t{e}",
    "track": "browser position chr1:1-9\ntrack name=x a b\n# note\n|{c}\t{s}\t{e}",
    "titles": "name\tChr\tEnd\tStart\n|p\t{c}\t{e}\t{s}",
    "R": '"chr" "start" "end"\n|"{row}" "{n}" {s} {e}',
    "R without titles": '"{row}" "{n}" {s} {e}',
    "MACS": "# d = 200\n\nchr\tstart\tend\tlength\tabs_summit\n|{c}\t{s1}\t{far}\t200\t{next}",
    "annotated": "PeakID (cmd=x y)\tChr\tStart\tEnd\n|p{row}\t{c}\t{s1}\t{e}",
    "late columns": "a\tscore\tchr\tstart\tend\tpeak\n|a\tx\t{c}\t{s}\t{e}\t{row}",
    "BED12 with dots": "{c}\t{s}\t{e}\tp\t0\t+\t.\t.\t.\t1\t60,\t0,",
    "joined": "{c}\t{s}\t{e}\tp\t0\t+\tchr1\t5\t9\t4",
    "far summit": "{c}\t{early:,}\t{far:,}\tp\t5\t.\t1,500.5\t6\t7\t1,500",
    "HOMER": "#PeakID\tchr\tstart\tend\tstrand\n|p{row}\t{c}\t{s1}\t{e}\t+",
}


@pytest.fixture(scope="module")
def reader(world):
    return Reader(Genome(world.genome))


def read(reader, tmp_path, text):
    (tmp_path / "peaks").write_text(text)
    return reader.read(tmp_path / "peaks")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_windows_around_the_summits(layout, world, reader, tmp_path):
    head, _, line = LAYOUTS[layout].rpartition("|")
    rows = (
        line.format(
            c=c,
            n=c[3:],
            at=at,
            next=at + 1,
            s=at - 30,
            s1=at - 29,
            e=at + 30,
            far=at + 170,
            row=row,
            early=at - 1500,
        )
        for row, (c, at) in enumerate(CENTRES, 1)
    )
    records = read(reader, tmp_path, head + "\n".join(rows))
    assert list(records.sequences.strings()) == [world.window(*centre) for centre in CENTRES]


@pytest.mark.parametrize(
    "text", ['"chr" "start" "end"\n"1" 3 9000 9002', '"","V1","V2","V3"\n"1",3,9000,9002']
)
def test_one_row_from_r(text, reader, tmp_path):
    assert read(reader, tmp_path, text).names == ["3:8951-9052"]


def test_regions_that_would_exclude_nothing_are_not_passed_over(reader, tmp_path, caplog):
    (tmp_path / "out").write_text("chr1 from 1 to 300000\n")
    with pytest.raises(DataError, match="a row needs a chromosome"):
        read_regions(tmp_path / "out", reader.genome)
    (tmp_path / "out").write_text("chr1\t5000000\t6000000\n")
    assert read_regions(tmp_path / "out", reader.genome).size == 0
    assert "another assembly" in caplog.text


def test_the_minus_strand_is_turned(world, reader, tmp_path):
    records = read(reader, tmp_path, "chr1\t5000\t5001\ta\t0\t-\nchr1\t5000\t5001\t.\t0\t+\n")
    plus = world.window("chr1", 5000)
    assert list(records.sequences.strings()) == [reverse_complement(plus), plus]
    assert records.names == ["a", "chr1:4950-5051"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t1.2E+04\t1.3E+04\n", "line 1: .* has rounded"),
        ("chr1\t10\t30\n", "a shorter --window"),
        ("chr1\t500\t400\n", "line 1: the interval ends before"),
        ("chr1\t5\t9\nchr1\t5\t9\nchr1\tx\t9\n", "line 3: 'x' in column 2 cannot be the start"),
        ("chr1\t5\t9\nchr1\t5\t9\nchr1\t1.2E+05\t9\n", "a spreadsheet has rounded"),
        ("chr1\t5\t9\nchr1\t5\t9\nchr1\t5\n", "line 3: a column is missing"),
        ("chr,start,end,summit\nchr1,500,600,300\n", "summit lies outside"),
        (
            "chr9\t500\t600\nchr8\t500\t600\nchr1\t500\t600\n",
            "lacks 'chr9', 'chr8'.*another assembly",
        ),
        ("chr3\t500000\t600000\n", "beyond their chromosome's end.*another assembly"),
    ],
)
def test_refusals(text, message, reader, tmp_path):
    with pytest.raises(DataError, match=message):
        read(reader, tmp_path, text)


def test_lost_peaks_are_counted_and_keep_their_rows(world, genomic_model, run):
    lines = peak_lines([*world.summits[:3], ("chr9", 500), ("chr3", 99_990)])
    result = run(
        "predict",
        genomic_model,
        "-",
        "--genome",
        world.genome,
        stdin=gzip.compress("".join(lines).encode()),
    )
    scores = pd.read_csv(io.StringIO(result.stdout), sep="\t")["peaks"]
    expected = cknseq.predict(genomic_model, [world.window(*one) for one in world.summits[:3]])
    np.testing.assert_allclose(scores, [*expected["peaks"], np.nan, np.nan], rtol=1e-5)
    assert "1 are on a missing chromosome" in result.stderr
    assert "1 have a window that runs past" in result.stderr


def test_top_goes_by_signal_and_else_by_order(world, reader, tmp_path):
    strongest = sorted(peak_lines(world.summits), key=lambda line: -float(line.split()[6]))[:5]
    expected = read(reader, tmp_path, "".join(strongest)).names
    assert reader.read(world.peaks).strongest(5).names == expected
    plain = read(reader, tmp_path, "chr9\t200\t300\nchr2\t200\t300\nchr1\t200\t300\n")
    assert plain.strongest(1).names == ["chr2:200-301"]


def test_peaks_without_a_genome(world, run, tmp_path):
    assert "--genome" in run("train", world.peaks, "-o", tmp_path / "m", status=1).stderr
    arguments = "shuffle", world.peaks, "--genome", world.genome, "--window", 30
    assert set(map(len, run(*arguments).stdout.split()[1::2])) == {30}


def test_discover_writes_sites_in_the_genome(world, found_in_world):
    bed = pd.read_csv(found_in_world / "sites.bed", sep="\t", header=None)
    table = pd.read_csv(found_in_world / "sites.tsv", sep="\t")
    listed = {tuple(row) for row in table[["sequence_name", "start", "stop", "strand"]].to_numpy()}
    assert {(row[0], row[1] + 1, row[2], row[5]) for row in bed.to_numpy()} == listed
    for site in table.itertuples():
        text = world.chromosomes[site.sequence_name][site.start - 1 : site.stop].upper()
        assert site.matched_sequence == (text if site.strand == "+" else reverse_complement(text))
    first = table[table.motif_id == "motif_1"].matched_sequence
    assert first.str.contains(f"{WORD}|{reverse_complement(WORD)}").sum() >= len(world.summits)
    scores = json.loads((found_in_world / "metrics.json").read_text())["tasks"]["peaks"]
    assert scores["negatives_kind"] == "genomic"
    assert scores["auroc"] > 0.98


def test_logos_tests_on_the_blocks_that_the_model_never_saw(world, genomic_model, tmp_path):
    (motif, *_) = cknseq.logos(genomic_model, tmp_path, sequences=world.peaks, genome=world.genome)
    assert motif.log10_evalue < -20
    assert (tmp_path / "sites.bed").exists()
    cknseq.logos(genomic_model, tmp_path, sequences=[world.window(*one) for one in world.summits])
    assert not (tmp_path / "sites.bed").exists()


def test_real_files(real_data, run):
    genome = Reader(Genome(real_data / "chr20/20.fa.gz"))
    for path in sorted((real_data / "chr20/peaks").iterdir())[::10]:
        assert set(genome.read(path).sequences.lengths) == {101}
    with pytest.raises(DataError, match="another assembly"):
        genome.read(next((real_data / "other").glob("*Nrsf*")))


def test_each_summit_of_one_interval_is_a_peak(world, reader, tmp_path):
    rows = "".join(f"chr1\t5000\t5400\t.\t0\t.\t3\t-1\t-1\t{summit}\n" for summit in (90, 300))
    windows = list(read(reader, tmp_path, rows).sequences.strings())
    assert windows == [world.window("chr1", 5090), world.window("chr1", 5300)]
