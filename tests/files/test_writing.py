import gzip
import os
import shutil
import subprocess

import pytest
from Bio import bgzf

from cknseq.errors import OutputError
from cknseq.files.writing import write_file, write_text
from cknseq.formats.tsv import format_tsv, scientific


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def chunks():
        yield b"new"
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    with pytest.raises(OutputError, match="No space"):
        write_file(tmp_path / "out", chunks())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write_text(tmp_path / "link", ["new"])
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


def test_a_gz_name_gets_gzip(tmp_path):
    write_text(tmp_path / "out.gz", ["a", "é"])
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == "aé"


def test_cells_stay_text_in_a_spreadsheet():
    lines = format_tsv(["=a"], [["@b", "-", -1.5, float("nan"), 'c"\td']])
    assert list(lines) == ["'=a\n", '\'@b\t-\t-1.5\tNA\t"c""\td"\n']


@pytest.mark.parametrize(
    ("power", "text"), [(0, "1.0e+00"), (-1234.5, "3.2e-1235"), (-2.001, "1.0e-02")]
)
def test_scientific(power, text):
    assert scientific(power) == text


def test_old_drafts_are_cleared_and_a_running_jobs_are_not(tmp_path):
    old = [
        tmp_path / name
        for name in (".cknseq-0123456789ab.part", ".cknseq-a1b2c3d4", ".cknseq-mine")
    ]
    old[1].mkdir()
    for path in old:
        path.touch()
        os.utime(path, (0, 0))
    (fresh := tmp_path / ".cknseq-ba9876543210.part").touch()
    write_text(tmp_path / "out", ["x"])
    assert set(tmp_path.iterdir()) == {old[2], fresh, tmp_path / "out"}


def test_a_gz_table_is_bgzf(tmp_path):
    lines = [f"chr1\t{start}\t{start + 5}\n" for start in range(30_000)]
    write_text(path := tmp_path / "sites.bed.gz", lines)
    with bgzf.open(path, "rt") as file:
        assert list(file) == lines
    if not shutil.which("tabix"):
        pytest.skip("tabix is not installed")
    subprocess.run(["tabix", "-p", "bed", path], check=True)
    assert subprocess.check_output(["tabix", path, "chr1:30004-30100"], text=True) == lines[-1]
