"""A column has a meaning only from an option, its title, or a layout that every row fits."""

import logging
import re

import numpy as np
import pytest
import samples
from helpers import ROOT, reverse_complement

from cknseq.datasets.reading import read_dataset
from cknseq.errors import DataError, OptionError
from cknseq.formats.genome import Genome
from cknseq.formats.layouts import PEAKS, VARIANTS, Choices
from cknseq.formats.sequence_file import Reader

CENTRES = [9000, 20_000, 31_000, 42_000]
SIGNALS = [2.5, 9.5, 1.5, 4.5]
BY_SIGNAL, IN_ORDER = [1, 3, 0, 2], [0, 1, 2, 3]
# The centre is midway from s to e, and 200 bp into s to far. s1 and at1 count from 1.
FILES = {
    "consensus of replicates": (
        "{c} {s} {e} {s},{s} {e},{e} 5.5,6.5 1.5,2.5 {c}:5-9,{c}:5-9 a,b 2",
        "BED3",
    ),
    "multiinter": ("{c} {s} {e} 2 1,3 1 0 1 1 1 1", "BED3"),
    "multicov": ("{c} {s} {e} p{n} 960 200 563 214 1260 {n}7", "BED4+"),
    "DiffBind": ("{c} {s} {e} 400 * 6.1 7.2 4.4 -4.9 1 0.01", "BED3"),
    "numbered names": ("{c} {s} {e} {n}", "BED4"),
    "bedGraph": ("{c} {s} {e} {x}", "bedGraph"),
    "BED9": ("{c} {s} {e} p{n} 0 + {s} {e} 255,0,0", "BED9"),
    "SEACR": ("{c} {s} {far} {x} 3.5 {c}:{left}-{right}", "SEACR"),
    "HMMRATAC": ("{c} {s} {far} p . . {left} {right} 255,0,0 2 1,1 0,9 {x} -1 -1", "gappedPeak"),
    "gappedPeak without a core": ("{c} {s} {e} p 0 . 0 0 0 1 400 0 {x} 3 2", "gappedPeak"),
    "MACS without titles": ("{c} {s1} {far} 1100 {at1} 30 5.5 {x} 4.5 p", "MACS"),
    "Signac": (
        "seqnames start end width strand name score fold_change relative_summit_position|"
        "{c} {s1} {far} 1100 * p 5 {x} 200",
        "a table with titles",
    ),
    "ChIPseeker": (
        '"","seqnames","start","end","width","strand","V4","V5","V6","V7","V8","V9","V10","gene"|'
        '"{n}","{c}",{s1},{far},1100,"*","p",5,".",{x},3.5,2.5,200,"Intron (a, 1 of 4)"',
        "a table with titles",
    ),
    "rtracklayer": (
        "seqnames start end width strand name score signalValue pValue qValue peak|"
        "{c} {s1} {far} 1100 * p 5 {x} 3 2 200",
        "a table with titles",
    ),
    "HOMER": ("{n} {c} {s1} {e} +", "HOMER"),
    "mergePeaks": (
        "#name chr start end strand Stat Total_subpeaks|m{n} {c} {s1} {e} + 7 2",
        "HOMER",
    ),
    "SAF": ("GeneID Chr Start End Strand|g{n} {c} {s1} {e} +", "SAF"),
    "featureCounts without titles": ("g{n} {c} {s1} {e} . 400 {n}7", "SAF+"),
    "GTF": ('{c} caller peak {s1} {e} . + . id_"p{n}";', "GFF"),
    "regions": ("{c}:{s}-{e}", "regions"),
    "regions from a browser": ("{c}:{s:,}-{e:,}", "regions"),
    "regions from Signac": ("{c}-{s}-{e}", "regions"),
    "regions with counts": ("loc A B|{c}:{s}-{e} {n} 40", "a table with titles"),
    "regions as row names": (",A,B|{c}:{s}-{e},40,{n}", "regions"),
    "FIMO": (
        "motif_id motif_alt_id sequence_name start stop strand score p-value q-value "
        "matched_sequence|m CTCF {c} {s1} {e} + {x} 1e-07 0.01 ACGTTGCAACGTTGCAACGT",
        "FIMO",
    ),
}


@pytest.fixture
def read(world, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    reader = Reader(Genome(world.genome))

    def read_rows(form, **choices):
        head, _, line = form.rpartition("|")
        rows = [
            line.format(
                c="chr1",
                n=n,
                x=x,
                s=at - 200,
                s1=at - 199,
                e=at + 200,
                far=at + 900,
                at1=at + 1,
                left=at - 10,
                right=at + 10,
                odd=n % 2,
            )
            for n, (at, x) in enumerate(zip(CENTRES, SIGNALS, strict=True), 1)
        ]
        text = "\n".join([head, *rows])
        (tmp_path / "peaks").write_text(text if '"V4"' in text else text.replace(" ", "\t"))
        return reader.read(tmp_path / "peaks", Choices(**choices))

    return read_rows


def centres(records):
    return (records.coordinates.starts + 50).tolist()


@pytest.mark.parametrize("kind", FILES)
def test_other_tools_files(kind, read, caplog):
    form, layout = FILES[kind]
    order = BY_SIGNAL if "{x}" in form else IN_ORDER
    assert centres(read(form).strongest(4)) == [CENTRES[row] for row in order]
    assert f"4 peaks, as {layout}," in caplog.text
    assert ("ranked by" in caplog.text) == ("{x}" in form)
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize("head", ["", "#PeakID chr start end strand|"])
def test_homers_names_and_numbered_strands(head, read, world):
    records = read(head + "site{n} {c} {s1} {e} {odd}")
    plus = [world.window("chr1", at) for at in CENTRES[:2]]
    assert records.names[:2] == ["site1", "site2"]
    assert list(records.sequences.strings())[:2] == [reverse_complement(plus[0]), plus[1]]


def test_our_own_sites_are_peaks(world, found_in_world):
    sites = Reader(Genome(world.genome)).read(found_in_world / "sites.tsv")
    assert set(sites.sequences.lengths) == {101}
    assert len(sites) >= len(world.summits)


def test_the_line_says_where_everything_came_from(read, caplog):
    read("chrom start end summit signal label note|{c} {s} {far} 200 {x} {odd} a")
    assert caplog.messages[-1].endswith(
        "4 peaks, as a table with titles, counted from 0; windows of 101 bp around 'summit'; "
        "ranked by 'signal'; labels from 'label' (2 positive, 2 negative); not used: 'note'"
    )


@pytest.mark.parametrize(
    ("form", "choices"),
    [
        ("{c} {s} {e} {x:.0f}", {"layout": "bedGraph"}),
        ("{c} {s} {e} p {x} 7", {"layout": "BED5"}),
        ("{c} {s} {e} p 0 . {x} 3 2 {n}", {"layout": "broadPeak"}),
        ("{c} {s} {e} p 0 . {x} 3 2 {n}", {"columns": {"summit": "none"}}),
        ("{c} {s} {far} {x} a 200", {"columns": {"summit": 6, "signal": "4"}}),
        ("{x} {e} {s} {c}", {"columns": {"chrom": 4, "start": 3, "end": 2, "signal": 1}}),
        (
            "h von bis wo|{x} {s} {e} {c}",
            {"columns": {"chrom": "wo", "start": "Von", "end": "bis", "signal": "h"}},
        ),
        (
            "id chr start end strand h|p {c} {s1} {e} + {x}",
            {"layout": "SAF", "columns": {"signal": "h"}},
        ),
    ],
)
def test_options_name_the_layout_or_a_column(form, choices, read):
    assert centres(read(form, **choices).strongest(4)) == [CENTRES[row] for row in BY_SIGNAL]


@pytest.mark.parametrize(
    ("choices", "error", "message"),
    [
        ({"layout": "narrowPeak"}, DataError, "4 columns, which do not fit narrowPeak"),
        ({"layout": "bedGraph"}, DataError, "line 2: 'p' in column 4 cannot be the signal"),
        ({"layout": "bad"}, OptionError, "layout must be one of"),
        ({"columns": {"summit": 9}}, OptionError, "no column 9, only column 1"),
        ({"columns": {"top": 4}}, OptionError, "role in --column must be one of"),
        ({"positive": "p"}, OptionError, "--positive needs labels"),
    ],
)
def test_options_that_do_not_fit(choices, error, message, read):
    with pytest.raises(error, match=message):
        read("{c} {s} {e} p", **choices)


def test_one_row_that_does_not_fit_is_named(read, caplog):
    records = read("chr1 500 600 p 0 . 1.5 3 2 300|{c} {s} {e} p 0 . {x} 3 2 30")
    assert centres(records) == [550, *CENTRES]
    assert "line 1: '300' in column 10 cannot be the summit of narrowPeak" in caplog.text
    assert "read as broadPeak" in caplog.text


@pytest.mark.parametrize(
    ("form", "warning"),
    [
        ("{c} {s} {e} p 0 . {x} 3 2 {n}", "4 of 4 summits lie at the edges"),
        ("{c} {s} {far}", "far wider (1,100 bp) than the window"),
    ],
)
def test_doubtful_centres_get_a_warning(form, warning, read, caplog):
    read(form)
    assert warning in caplog.text


def test_negatives_on_positives_are_counted(world, tmp_path, caplog):
    for name, shifts in ("pos", [0, 0, 0, 0]), ("neg", [60, -100, 101, 3000]):
        places = np.add(CENTRES, shifts)
        (tmp_path / name).write_text("".join(f"chr1\t{at}\t{at + 1}\n" for at in places))
    read_dataset(tmp_path / "pos", tmp_path / "neg", Reader(Genome(world.genome)))
    assert "2 of the 4 negatives" in caplog.text


def test_the_command_line_takes_layouts_in_any_case(world, genomic_model, run):
    command = "predict", genomic_model, world.peaks, "--genome", world.genome
    messages = run(*command, "--layout", "broadpeak", "--column", "name=7").stderr
    assert "as broadPeak" in messages
    assert "ROLE=COLUMN" in run(*command, "--column", "7", status=2).stderr


def test_the_docs_name_every_layout_and_role():
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    for name in *PEAKS.layouts, *VARIANTS.layouts, *PEAKS.titles, *VARIANTS.titles:
        assert f"`{name}`" in page or re.fullmatch(r"BED\d+", name)


@pytest.mark.parametrize(
    "form",
    [
        "58{odd} {c} {s} {far} . 1000 . {x} -1 4.5 200",  # UCSC's bin.
        "{at1} 1 {s} {far} . 1000 . {x} -1 4.5 200",  # Row names that a filter has left.
        "X1 X2 X3 X4 X5 X6 X7 X8 X9 X10|{c} {s} {far} p 0 . {x} 3 2 200",
        "{c} {s} {e} p{n} {x} {c} 5 9 gene",
        "id region start end strand score|{n} {c} {s} {e} + {x}",
    ],
)
def test_columns_before_and_after_a_layout(form, read, caplog):
    assert centres(read(form).strongest(4)) == [CENTRES[row] for row in BY_SIGNAL]
    assert "WARNING" not in caplog.text


def test_a_strand_after_a_score_that_is_text(read):
    assert read("{c} {s} {e} ENSG{n} GENE{n} -").coordinates.reverse.all()


@pytest.mark.parametrize("form", ["a b c d|{c}:{s}-{e} 1e-9 {x} 20.5 1", "{c}:{s}-{e} {n} 3"])
def test_numbers_beside_regions_are_no_coordinates(form, read, caplog):
    assert centres(read(form)) == CENTRES
    assert "WARNING" not in caplog.text


def test_a_sequence_that_is_named_for_its_region_is_the_input(read):
    assert set(read("{c}:{s}-{e} ACGTTGCAACGT").sequences.strings()) == {"ACGTTGCAACGT"}


def test_summits_under_an_unknown_title_are_pointed_out(read, caplog):
    records = read("chr start end name score strand fc p q top|{c} {s} {e} p 0 . {x} 3 2 150")
    assert centres(records) == CENTRES
    assert "'top' could be the summits" in caplog.text


def test_summits_that_are_all_absent_are_not_claimed(read, caplog):
    read("{c} {s} {far} p 0 . {x} 3 2 -1")
    assert "around the midpoints" in caplog.text
    assert "far wider" in caplog.text


def test_signals_that_are_grouped_or_no_numbers(read, caplog):
    records = read("chr start end signal\nchr1 500 600 #DIV/0!|{c} {s} {e} {n}\xa0000,5")
    assert records.peaks.signals[1:].tolist() == [1000.5, 2000.5, 3000.5, 4000.5]
    assert "line 2: '#DIV/0!' is no number, so 1 peak(s) rank last" in caplog.text


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("chr1 abc 120000|{c} {s} {e}", "line 1: 'abc'"),
        ("ACGTTGCAACGTA C-T|ACGTTGCAACGT", "line 1: "),
        ("chr start end|", "holds no peaks"),
    ],
)
def test_a_broken_first_row_is_not_taken_for_titles(form, message, read):
    with pytest.raises(DataError, match=message):
        read(form)


@pytest.mark.parametrize(
    ("row", "variant"),
    [
        ("1 500 - A G", ("1", 500, "-", "A", "G")),  # As DeepSEA takes them.
        ("1 500 3385321 AG A", ("1", 500, "3385321", "AG", "A")),  # ClinVar numbers its variants.
        ("1 v 0 500 <CN0> G", ("1", 500, "v", "<CN0>", "G")),
    ],
)
def test_variants_without_titles(row, variant, tmp_path):
    (tmp_path / "variants").write_text(row.replace(" ", "\t"))
    assert [one[:5] for one in samples.variants(tmp_path / "variants")] == [variant]


def test_only_the_alleles_that_are_used_are_reported(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    (tmp_path / "variants").write_text("CHROM,POS,REF,ALT,A1\n1,500,A,G,G\n")
    samples.variants(tmp_path / "variants")
    assert caplog.messages[-1].endswith("ref from 'REF', alt from 'ALT'")


def test_a_chromosomes_number_from_pandas(read):
    assert centres(read("chr start end|1.0 {s} {e}")) == CENTRES
