import numpy as np
import pytest
from helpers import random_dna

from cknseq.formats.layouts import Choices
from cknseq.formats.sequence_file import Reader

A, B, C = "ACGTACGTACGTAA", "TTGACGTACGTACC", "GGGTACGTACGTAT"


@pytest.mark.parametrize(
    ("text", "column", "title"),
    [
        (f"sequence\ty\n{A}\t-1\n{B}\tNA\n{C}\t2.5\n", "y", "y"),
        (f"probe;Mean Signal\n{A};-1,0\n{B};\n{C};2,5\n", "mean_signal", "Mean Signal"),
        (f"{A},−1\n{B},#N/A\n{C},25e-1\n", "2", "column_2"),
        (f"seq,label,fit\n{A},x,-1\n{B},y,-Inf\n{C},z,2.5\n", "fit", "fit"),
        (f">a fit=-1\n{A}\n>b\n{B}\n>c fit=2.5\n{C}\n", "fit", "fit"),
    ],
)
def test_values_as_people_save_them(text, column, title, tmp_path):
    (path := tmp_path / "input").write_text(text, encoding="utf-8")
    records = Reader().read(path, Choices(values=(column,)))
    assert list(records.sequences.strings()) == [A, B, C]
    assert records.labels is None
    np.testing.assert_array_equal(records.values[title], [-1, np.nan, 2.5])


@pytest.mark.parametrize("column", ["7", "signalValue"])
def test_values_stay_with_their_peaks(column, rng, tmp_path):
    (genome := tmp_path / "g.fa").write_text(f">1\n{random_dna(rng, 2000)}\n")
    rows = (f"1\t{n}00\t{n}90\tp{n}\t0\t.\t{n}.5\t-1\t-1\t40\n" for n in (3, 9, 5))
    (peaks := tmp_path / "p.narrowPeak").write_text("".join(rows))
    records = Reader.of(genome, None).read(peaks, Choices(values=(column,))).strongest(2)
    assert records.names == ["p9", "p5"]
    assert [one.tolist() for one in records.values.values()] == [[9.5, 5.5]]
