"""An option beats a guess, and what can be read in two ways gets a message."""

import logging

import numpy as np
import pandas as pd
import pytest
from helpers import planted, random_dna

import cknseq
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import TextFile
from cknseq.formats.layouts import Choices, Split
from cknseq.formats.peaks import read_intervals
from cknseq.formats.sequence_file import Reader
from cknseq.formats.variants import read_variants

A, B = "ACGTTGCAACGT", "GGGTTTAAACCC"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table").write_text(text.replace(" ", "\t").replace("|", "\n"))
        return tmp_path / "table"

    return save


@pytest.fixture
def read(saved, tmp_path, rng):
    (tmp_path / "genome").write_text(f">chr1\n{random_dna(rng, 3000)}\n")
    reader = Reader.of(tmp_path / "genome", 1)
    return lambda text, **choices: reader.read(saved(text), Choices(**choices))


@pytest.mark.parametrize(
    ("text", "choices", "position", "is_unordered"),
    [
        ("1 50 A C v", {"columns": {"a1": 3, "a2": 4}}, 50, True),
        ("chr pos ref alt x y|1 50 G T A C", {"columns": {"a1": "x", "a2": "y"}}, 50, True),
        ("chr id cm pos ref alt|1 v 0 50 A C", {"layout": "PLINK"}, 50, True),
        ("1 v 0 50 A C", {"columns": {"ref": 5, "alt": 6}}, 50, False),
        ("1 49 50 A C", {"columns": {"pos": 3}}, 50, False),
        ("chr pos s e ref alt|1 7 49 50 A C", {"columns": {"start": "s", "end": "e"}}, 50, False),
    ],
)
def test_options_decide_among_a_variants_columns(text, choices, position, is_unordered, saved):
    (variant,) = read_variants(TextFile(saved(text)), Choices(**choices))
    assert (variant.position, variant.ref, variant.alt) == (position, "A", "C")
    assert bool(variant.columns) == is_unordered


def test_half_of_a_pair_of_options_is_not_passed_over(saved):
    with pytest.raises(OptionError, match="also needs --column a2="):
        list(read_variants(TextFile(saved("1 50 A C v")), Choices(columns={"a1": 3})))


@pytest.mark.parametrize(
    ("text", "columns", "centres"),
    [
        ("chr start end old|chr1 100 200 chr1:500-600", {"region": "old"}, [550]),
        ("chr1 100 200 5.5 2.5 chr1:110-120", {"summit": "none"}, [150]),
        ("chr1 100 200 p 9 . 1 2 3 40|chr1 300 400 q 8 . 2 2 3 60", {"score": 5}, [140, 360]),
        ("chr1 100 200 p 9 . 2 2 3 40|chr1 300 400 q 8 . 1 2 3 60", {"signal": 10}, [350, 150]),
    ],
)
def test_options_decide_among_a_peaks_columns(text, columns, centres, read, caplog):
    assert read(text, columns=columns).strongest(2).coordinates.starts.tolist() == centres
    assert "could be the summits" not in caplog.text


def test_fold_changes_that_may_be_no_logarithms(read, caplog):
    text, split = f"seq Fold FDR|{A} 0.2 0.01|{B} 0.4 0.7", Split("up:unchanged")
    with pytest.raises(DataError, match=r"'Fold' has no negative value.*--column change=Fold"):
        read(text, split=split)
    read(text.replace("Fold", "logFC"), split=split)
    read(text.replace("0.4", "-0.4"), split=split)
    assert "logarithm" not in caplog.text
    assert read(text, split=split, columns={"change": "Fold"}).labels.tolist() == [True, False]
    assert "may be no logarithm" in caplog.text


def test_a_title_that_is_also_a_number(read):
    text = f"seq 0 2 4|{A} 1 2 3|{B} 4 5 6"
    with pytest.raises(OptionError, match="write title:2 for the one, or title:0 for the other"):
        read(text, values=("2",))
    values = read(text, values=("title:2", "title:0", "4")).values
    assert {title: numbers[0] for title, numbers in values.items()} == {"2": 2, "0": 1, "4": 3}
    assert read(f"0 1 2|{A} 7 8|{B} 9 9", values=("2",)).values["1"].tolist() == [7, 9]


def test_a_model_finds_its_numbered_column_again(rng):
    table = pd.DataFrame({"seq": planted(rng, 40, {}, 30), "0": np.ones(40), "2": rng.random(40)})
    model = cknseq.train(table, values="title:2", filters=2, threads=1)
    assert cknseq.evaluate(model, table, threads=1)["tasks"]["2"]["sequences"] == 40


@pytest.mark.parametrize(
    ("rows", "numbers", "message"),
    [
        ("{};0,5;27.524|{};1;950", [27_524, 950], "27.524 is read as 27524"),
        ("{};0,5;1,250|{};1;2", [1.25, 2], "1,250 is read as 1.250"),
        ("{} 1 1.027.524|{} 1 4.791", [1_027_524, 4791], "is read as 1027524"),
        ("{};1;27.524|{};1;4.791", [27.524, 4.791], "if it means 27524"),
        ("{} 0,5 27.524|{} 1 4.791", [27.524, 4.791], "if it means 27524"),
        ("{} 1 27.524|{} 1 950", [27.524, 950], "if it means 27524"),
        ("{};0.5;27.524|{};1;4.791", [27.524, 4.791], None),
        ("{} 1 27.524|{} 1 4.791", [27.524, 4.791], None),
    ],
)
def test_three_digits_after_a_mark(rows, numbers, message, read, caplog):
    caplog.set_level(logging.INFO)
    assert read(rows.format(A, B), values=("3",)).values["column_3"].tolist() == numbers
    assert message in caplog.text if message else "is read as" not in caplog.text


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("chr1 100 200 3|chr1 300 400 8", "column 4, add --column signal=4"),
        ("chr start end reads|chr1 100 200 3|chr1 300 400 8", "'reads', add --column signal=4"),
        (f"seq reads|{A} 3|{B} 8", "'reads', sort the file"),
        ("chr1 100 200 8|chr1 300 400 3", None),
        (f"seq reads padj|{A} 3 0.01|{B} 8 0.2", None),
        (f"id seq|1 {A}|2 {B}", None),
        ("chr1 100 200 p 3|chr1 300 400 q 8", None),
    ],
)
def test_top_by_order_beside_unused_numbers(text, remedy, read, caplog):
    read(text, top=2)
    assert "--top" not in caplog.text
    read(text, top=1)
    assert remedy in caplog.text if remedy else "--top" not in caplog.text


def test_a_column_of_no_numbers(saved):
    assert read_intervals(saved("chrom start end signal")).chromosomes == []


def test_commands_pass_top_on(world, run, tmp_path):
    rows = (f"{name}\t{at}\t{at + 1}\t{n}\n" for n, (name, at) in enumerate(world.summits[:30]))
    (path := tmp_path / "peaks").write_text("".join(rows))
    options = path, "--genome", world.genome, "--top", 20, "--threads", 1, "-o", tmp_path / "out"
    for command in ["train", "--filters", 2], ["enrich", "--database", "urochordates"]:
        assert "--column signal=4" in run(*command, *options).stderr


def test_a_word_after_label_in_a_header_is_no_error(tmp_path, caplog):
    (path := tmp_path / "a.fa").write_text(f">a label=peak\n{A}\n>b label=peak\n{B}\n")
    assert Reader().read(path).labels is None
    path.write_text(f">a label=peak\n{A}\n>b label=flank\n{B}\n")
    assert Reader().read(path).labels is None
    assert "'label' holds 'peak', 'flank'" in caplog.text


@pytest.mark.parametrize("row", ["{} 1 1.5 x", "{} 5 20", "a {} 5 20", "{} 1 30 20"])
def test_a_sequence_is_no_chromosome(row, read):
    assert list(read(f"{row.format(A)}|{row.format(B)}").sequences.strings()) == [A, B]


def test_peaks_that_are_named_by_a_sequence(read):
    assert read(f"{A} chr1 101 200 +").coordinates.starts.tolist() == [150]


def test_measurements_without_sequences_are_no_peaks(read, saved):
    text = "name ratio barcodes|e1 1.25 9|e2 0.5 7"
    with pytest.raises(DataError, match="no column of sequences, and no peaks"):
        read(text)
    with pytest.raises(DataError, match="no column of sequences; if"):
        Reader().read(saved("name dna rna|e1 12 90|e2 5 70".replace("dna", "plasmid")))
