import gzip
import json
import subprocess
import sys

import pytest
from helpers import ROOT, planted
from samples import FASTA, genome, motifs, peaks, sequences, sheet, variants

import cknseq
from cknseq import limits
from cknseq.errors import CknseqError, DataError

CAPPED = "ulimit -d 2500000; ulimit -t 100; "  # In kB of memory and CPU seconds.


def capped(line, folder):
    script = CAPPED + line.replace("cknseq", f"'{sys.executable}' -m cknseq")
    return subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True)


def model_with(edit, model_path):
    content = model_path.read_bytes()
    size = int.from_bytes(content[:8], "little")
    header = json.loads(content[8 : 8 + size])
    edit(header)
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + content[8 + size :]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tr '\\0' A < /dev/zero | cknseq shuffle -", "line 1: this line is over the limit"),
        ("cknseq shuffle bomb.gz", "unpacks to over 400 times"),
        ("tr '\\0' A < /dev/zero | cknseq compare -", "over the limit of about 100 MB"),
        ("cknseq shuffle /dev/zero", "binary"),
        ("cknseq info lying.ckn", "declares 4,000,000,000,000 bytes"),
    ],
)
def test_past_a_limit_the_refusal_fits_under_caps(line, cause, model_path, tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b">a\n") + gzip.compress(b"A" * 10**6) * 10**4)
    lie = {"shape": [10**6, 10**6], "data_offsets": [0, 4 * 10**12]}
    lying = model_with(lambda header: header["head.weight"].update(lie), model_path)
    (tmp_path / "lying.ckn").write_bytes(lying)
    result = capped(line, tmp_path)
    assert result.returncode == 1
    (message,) = (one for one in result.stderr.splitlines() if not one.startswith("tr:"))
    assert cause in message


@pytest.mark.parametrize("shape", [[10**5, 10**4], [-1, 32], [0], "x"], ids=str)
def test_a_declared_shape_must_fit_the_bytes(shape, model_path, tmp_path):
    lying = model_with(lambda header: header["head.weight"].update(shape=shape), model_path)
    (tmp_path / "m").write_bytes(lying)
    with pytest.raises(DataError, match="damaged"):
        cknseq.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("place", "value", "read", "text"),
    [
        ("formats.encoding.MAX_RECORDS", 3, sequences, FASTA),
        ("formats.encoding.MAX_SEQUENCE_LENGTH", 20, sequences, FASTA),
        ("formats.encoding.MAX_BASES", 47, sequences, FASTA),
        ("limits.MAX_RECORDS", 2, peaks, "1\t1\t2\tp\t5\n" * 2),
        ("limits.MAX_LINE_LENGTH", 3_000_000, sequences, f">a\n{'A' * 3_000_000}\n>b\nA"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_a_limit_is_the_largest_that_works(place, value, read, text, tmp_path, monkeypatch):
    (tmp_path / "file").write_text(text)
    whole = read(tmp_path / "file")
    monkeypatch.setattr(f"cknseq.{place}", value)
    assert read(tmp_path / "file") == whole
    monkeypatch.setattr(f"cknseq.{place}", value - 1)
    with pytest.raises(DataError, match="over the limit"):
        read(tmp_path / "file")


def test_limits_of_settings(rng):
    strings = planted(rng, 20, {})
    for call, cause in [
        (lambda: cknseq.train({str(n): strings for n in range(10_001)}), "number of tasks"),
        (lambda: cknseq.train(strings, filters=4097), "filters must be"),
        (lambda: cknseq.train(strings, width=129), "width must be"),
        (lambda: cknseq.train(["ACGT" * 26_000] * 10), "limit for training"),
        (lambda: cknseq.shuffle(strings * 10, copies=10**6), "ask for fewer"),
    ]:
        with pytest.raises(CknseqError, match=cause):
            call()


@pytest.mark.parametrize("read", [sequences, peaks, genome, variants, motifs, sheet])
def test_a_long_line_is_read_or_refused(read, tmp_path):
    """A pattern that backtracked would take hours over these."""
    outcomes = []
    for start in "", ">", "A ", "MOTIF a\nletter-probability matrix: ", '"', "1\t2\t3\t":
        for filler in " ", "1", "A", ",", "a ", "]":
            (tmp_path / "file").write_text(f"{start}x{filler * 150_000}!\n")
            try:
                outcomes.append(bool(read(tmp_path / "file")))
            except DataError:
                outcomes.append(False)
    assert not all(outcomes)


def test_the_docs_state_every_limit():
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    values = (getattr(limits, name) for name in dir(limits) if name.isupper())
    for value in (one[-1] if isinstance(one, tuple) else one for one in values):
        assert f"{int(value):,}" in page
