"""Measurements and sequences in two files, and a column of mutants."""

import numpy as np
import pytest

from cknseq.errors import DataError, OptionError
from cknseq.formats.layouts import Choices
from cknseq.formats.sequence_file import Reader

A, B, C = "ACGTACGTAAGG", "TTGGCCAATTGC", "GATTACAGATTA"
FASTA = f">a first\n{A}\n>b\n{B}\n>c\n{C}\n"


@pytest.fixture
def read(tmp_path):
    def reading(table, design=None, values=("log2",), mutant_values=None, **columns):
        (tmp_path / "input").write_text(table)
        (tmp_path / "design").write_text(design or "")
        choices = Choices(None, columns, values=values, design=design and tmp_path / "design")
        return Reader().read(tmp_path / "input", choices.paired(mutant_values))

    return reading


@pytest.mark.parametrize("design", [FASTA, f"id,seq\na,{A}\nb,{B}\nc,{C}\n", FASTA + f">a\n{A}\n"])
@pytest.mark.parametrize(
    "table",
    [
        "name\tlog2\tbarcodes\nc\t1.5\t7\na\t-2\t9\n",
        "oligo\tlog2\tbarcodes\nc\t1.5\t7\t\na\t-2\t9\t\n",
        "Results\n\nlog2;oligo\n1,5;c\n-2;a\n",
        '"log2"\t"n"\n"c"\t1.5\t7\n"a"\t-2\t9\n',
    ],
)
def test_rows_get_their_sequence_by_name(read, table, design):
    records = read(table, design)
    assert (records.names, list(records.sequences.strings())) == (["c", "a"], [C, A])
    assert records.values["log2"].tolist() == [1.5, -2]


def test_labels_are_joined_too(read):
    assert read("id,label\nb,0\na,1\n", FASTA, values=()).labels.tolist() == [False, True]


def test_unmatched_and_repeated_rows_are_named(read, caplog):
    records = read("name\tlog2\ncontrol\t0\na\t1\nb\t2\na\t3\n", FASTA)
    assert records.values["log2"].tolist() == [1, 2, 3]
    assert "1 of 4 names in 'name' are not in" in caplog.text
    assert "'control' in line 2" in caplog.text
    assert "1 name(s) are in several rows, such as 'a'" in caplog.text


@pytest.mark.parametrize(
    ("table", "design", "problem"),
    [
        ("name\tlog2\nA_1\t1\nB_1\t2\n", FASTA, "2 of 2 names .* 'A_1' in line 2; .* like 'a'"),
        ("name\tlog2\na\t1\n", FASTA + f">a second\n{B}\n", "several sequences are named 'a'"),
        ("x\ty\tlog2\na\tb\t1\nb\tc\t2\n", FASTA, "'x' and 'y' both hold names"),
        ("name\tlog2\noligo1\t1\noligo2\t2\n", None, "no column of sequences.*--design"),
        ("name\tlog2\tn\nx\t0.5\t1\ny\t0.7\t2\n", f"{A}\n{B}\n", "2 of 2 names in 'name'"),
        (FASTA, FASTA, "--design for a table of names"),
    ],
)
def test_what_cannot_be_joined_is_refused(read, table, design, problem):
    with pytest.raises((DataError, OptionError), match=problem):
        read(table, design)


@pytest.mark.parametrize(
    ("table", "design"),
    [
        (f"alt\tref\tlog2\tafter\n{B}\t{A}\t1\t2\nNA\t{C}\t3\tNA\n", None),
        ("id\talt\tlog2\tafter\na\tb\t1\t2\nc\t\t3\t\n", FASTA),
        ("alt\toligo\tlog2\tafter\nb\ta\t1\t2\nNA\tc\t3\t\n", FASTA),
        ("id\tlog2\tafter\na\t1\t2\nc\t3\tNA\n", f"id\tref\talt\nc\t{C}\t\na\t{A}\t{B}\n"),
    ],
)
def test_mutants_come_from_either_file(read, table, design):
    records = read(table, design, mutant_values="after", mutant="alt")
    assert list(records.sequences.strings()) == [A, C]
    assert list(records.mutants.sequences.strings()) == [B, ""]
    np.testing.assert_array_equal(records.mutants.values["log2"], [2, np.nan])


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"mutant": "alt"}, "need both"),
        ({"mutant_values": "after"}, "need both"),
        ({"mutant": "sequence", "mutant_values": "after"}, "both the references and the mutants"),
        ({"mutant": "allele", "mutant_values": "after"}, "whole sequences"),
        ({"mutant": "other", "mutant_values": "after"}, "has no column 'other'"),
        ({"mutant": "alt", "mutant_values": "log2"}, "both name 'log2'"),
        ({"mutant": "alt", "mutant_values": ["after", "4"]}, "once for each"),
    ],
)
def test_wrong_columns_are_refused(read, options, problem):
    with pytest.raises((DataError, OptionError), match=problem):
        read(f"sequence\talt\tlog2\tafter\tallele\n{A}\t{B}\t1\t2\tG\n", **options)
