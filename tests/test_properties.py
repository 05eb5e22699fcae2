"""Seeded searches for counterexamples: to the parsers, the writers and the numerics."""

import csv
import io
from collections import Counter
from itertools import pairwise

import fuzzing
import numpy as np
import pytest
import samples
import torch
from helpers import encode, random_model, reverse_complement
from hypothesis import given, settings
from hypothesis import strategies as st

import cknseq
from cknseq.files.reading import TextFile, lines_of
from cknseq.formats.bed import format_bed
from cknseq.formats.fasta import format_fasta
from cknseq.formats.genome import pack_genome
from cknseq.formats.homer import format_homer
from cknseq.formats.jaspar import format_jaspar
from cknseq.formats.loci import locate
from cknseq.formats.meme import format_meme
from cknseq.formats.transfac import format_transfac
from cknseq.formats.tsv import format_tsv
from cknseq.workflow.sheet import format_sheet

NAMES = st.from_regex(r"[A-Za-z][\w.:()é-]{0,12}", fullmatch=True).filter(str.isprintable)
DNA = st.text("ACGT" * 5 + "N", max_size=80)
RECORDS = st.dictionaries(NAMES, DNA, min_size=1, max_size=5)
PLACES = st.integers(0, 2**31)
COUNTS = st.lists(st.integers(1, 1000), min_size=4, max_size=4)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "file"

    def save(parts):
        path.write_bytes("".join(parts).encode())
        return path

    return save


@given(st.text("ab \n", max_size=40), st.integers(1, 9))
def test_lines_do_not_depend_on_where_blocks_end(saved, text, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cknseq.files.reading._BLOCK_CHARACTERS", size)
        lines = list(lines_of(TextFile(saved(text)).chunks()))
    assert lines == [line for line in enumerate(text.split("\n"), 1) if line[1].strip()]


@given(RECORDS)
def test_fasta_and_2bit_come_back(saved, records):
    path = saved(format_fasta(records, records.values()))
    assert samples.sequences(path) == (list(records), list(records.values()), None)
    pack_genome(path, packed := path.with_name("packed"))
    assert samples.genome(packed) == (tuple(records), list(records.values()))


@given(st.lists(st.tuples(NAMES, st.text("ACGT", min_size=5), st.integers(0, 1)), min_size=1))
def test_a_table_of_sequences_comes_back(saved, rows):
    path = saved(format_tsv(["id", "sequence", "label"], rows))
    assert samples.sequences(path) == tuple(map(list, zip(*rows, strict=True)))


@given(
    st.lists(
        st.tuples(st.sampled_from(["1", "22", "chrX"]), PLACES, PLACES, NAMES, st.booleans()),
        min_size=1,
    )
)
def test_bed_comes_back(saved, rows):
    rows = [(name, at, at + size, own, 0, "+-"[turned]) for name, at, size, own, turned in rows]
    chromosomes, names, (starts, ends, _, reverse, _) = samples.peaks(saved(format_bed(rows)))
    strands = ["+-"[one] for one in reverse]
    assert (
        list(zip(chromosomes, starts, ends, names, [0] * len(rows), strands, strict=True)) == rows
    )


ALLELES = st.text("ACGT", min_size=1, max_size=4)


@given(
    st.lists(st.tuples(NAMES, PLACES, NAMES, ALLELES, st.lists(ALLELES, min_size=1)), min_size=1)
)
def test_a_vcf_gives_a_row_for_each_allele(saved, rows):
    lines = format_tsv(
        ["#CHROM", "POS", "ID", "REF", "ALT"], [(*row[:4], ",".join(row[4])) for row in rows]
    )
    expected = [(*row[:4], alt, (), "", ()) for row in rows for alt in row[4]]
    assert samples.variants(saved(lines)) == expected


@pytest.mark.parametrize("writer", [format_meme, format_jaspar, format_homer, format_transfac])
@settings(max_examples=40)
@given(st.dictionaries(NAMES, st.lists(COUNTS, min_size=1, max_size=8), min_size=1, max_size=3))
def test_motifs_come_back(saved, writer, counts):
    motifs = [
        cknseq.Motif(name, np.array(rows) / np.sum(rows, 1, keepdims=True), threshold=1.0)
        for name, rows in counts.items()
    ]
    for motif, back in zip(motifs, cknseq.read_motifs(saved(writer(motifs))), strict=True):
        assert back.name == motif.name
        np.testing.assert_allclose(
            back.probabilities,
            motif.probabilities,
            atol=1.01e-3 if writer is format_jaspar else 1e-4,
        )


@given(st.lists(st.from_regex(r"\w([ -~]*[!-~])?", fullmatch=True), min_size=1, unique=True))
def test_a_sheet_comes_back(saved, names):
    rows = [{"experiment": name, "path": "/a.fa"} for name in names]
    assert samples.sheet(saved(format_sheet(rows, None))) == rows


@given(
    st.lists(
        st.text(st.characters(exclude_characters="\0") | st.sampled_from('=+-@"\t\n ')), min_size=2
    )
)
def test_any_name_is_one_cell_and_no_formula(names):
    table, bed = list(format_tsv([], [names]))[1], "".join(format_bed([names]))
    for text in table, bed:
        (cells,) = csv.reader(io.StringIO(text, newline=""), delimiter="\t")
        assert len(cells) == len(names)
        assert not any(len(cell.strip()) > 1 and cell.strip()[0] in "=+-@" for cell in cells)
    (cells,) = csv.reader(io.StringIO(table, newline=""), delimiter="\t")
    assert all(cell in (name, f"'{name}") for cell, name in zip(cells, names, strict=True))


@given(st.lists(DNA, min_size=1), st.integers(0, 99))
def test_a_shuffle_keeps_the_dinucleotides_of_each_known_stretch(strings, seed):
    def summary(text):
        return [(part[:1], Counter(pairwise(part))) for part in text.split("N")]

    assert list(map(summary, cknseq.shuffle(strings, seed=seed))) == list(map(summary, strings))


@given(st.lists(DNA, min_size=1), st.integers(1, 9))
def test_window_counts_against_a_loop(strings, width):
    counts = [sum(max(len(part) - width + 1, 0) for part in text.split("N")) for text in strings]
    assert encode(strings).window_counts(width).tolist() == counts


@settings(max_examples=60)
@given(
    st.lists(DNA | st.sampled_from(["A" * 70, "AC" * 40]), min_size=1, max_size=4),
    st.fixed_dictionaries(
        {
            "filters": st.sampled_from([1, 32, 33, 200]),
            "width": st.sampled_from([4, 5, 12, 31, 32]),
            "sigma": st.sampled_from([0.15, 0.28, 10.0]),
            "strands": st.sampled_from(["max", "mean"]),
        }
    ),
)
def test_at_extreme_settings_strands_and_back_ends_agree(strings, options):
    model = random_model(**options)
    with torch.no_grad():  # One filter is at the largest response there is, and no bias hides any.
        model.first_layer.anchors[0] = torch.eye(4)[:, :1]
        model.head.weight.abs_()
        model.head.bias.zero_()
    plain = cknseq.predict(model, strings, backend="reference", device="cpu").to_numpy()
    for strand in strings, list(map(reverse_complement, strings)):
        fused = cknseq.predict(model, strand, backend="fused").to_numpy()
        np.testing.assert_allclose(fused, plain, rtol=2e-4)


def test_mutated_files_get_errors_for_users(tmp_path):
    assert fuzzing.faults(tmp_path, rounds=150, seed=0) == {}


def test_a_number_too_long_for_python_is_no_position():
    name = f"chr1:{'9' * 5000}-18"
    assert locate(name, 8) == (name, 0, 8, False)
