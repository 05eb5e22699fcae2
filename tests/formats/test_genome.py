import gzip
import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from Bio import SeqIO, bgzf
from hypothesis import given
from hypothesis import strategies as st
from simulation import fasta_text

from cknseq.errors import DataError
from cknseq.files import reading
from cknseq.formats import genome as genome_module
from cknseq.formats.genome import Genome
from cknseq.formats.sequence_file import Reader
from cknseq.sequences.regions import MISSING, Chromosomes, Regions

SMALL = {"chr1": "NNACGTacgtnnRACGTTGCAtt", "empty": "", "chr2": "acgtACGTN", "MT": "GATTACA"}
PLAIN = fasta_text(SMALL, 7)


def whole(genome, mask=False):
    chromosomes = genome.chromosomes
    texts = genome.fetch(chromosomes.offsets[:-1], chromosomes.lengths, mask).strings()
    return dict(zip(chromosomes.names, texts, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        gzip.compress(PLAIN.encode()),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").encode("utf-16"),
        ("; note\n" + PLAIN.replace("\n", " \n\n").rstrip()).encode(),
        fasta_text(SMALL, 1000).encode(),
    ],
    ids=["plain", "gzip", "windows", "utf-16", "loose", "unwrapped"],
)
@pytest.mark.parametrize("block", [1, 5, 1000])
def test_every_form_of_fasta_gives_the_same_genome(content, block, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK_CHARACTERS", block)
    (tmp_path / "genome").write_bytes(content)
    genome = Genome(tmp_path / "genome")
    assert whole(genome) == {name: text.upper().replace("R", "N") for name, text in SMALL.items()}
    assert whole(genome, mask=True)["chr2"] == "NNNNACGTN"
    assert os.listdir(tmp_path) == ["genome"]  # noqa: PTH208


def test_bgzip_and_2bit_equal_fasta_and_biopython_reads_our_2bit(world, tmp_path, run):
    with bgzf.BgzfWriter(tmp_path / "genome.gz") as file:
        file.write(world.genome.read_bytes())
    run("index", tmp_path / "genome.gz", "-o", tmp_path / "genome.2bit")
    with (tmp_path / "genome.2bit").open("rb") as file:
        assert {one.id: str(one.seq) for one in SeqIO.parse(file, "twobit")} == world.chromosomes
    assert whole(Genome(tmp_path / "genome.2bit")) == whole(Genome(world.genome))


@pytest.mark.parametrize(("order", "version"), [("<", 0), (">", 0), ("<", 1)])
def test_2bit_as_specified(order, version, tmp_path):
    index = struct.pack(
        f"{order}4IB1s{'IQ'[version]}", 0x1A412743, version, 1, 0, 1, b"c", 22 + 4 * version
    )
    record = struct.pack(f"{order}8I", 7, 1, 4, 1, 1, 0, 2, 0) + bytes([0b00011011, 0b00111000])
    (tmp_path / "g").write_bytes(index + record)
    assert whole(Genome(tmp_path / "g")) == {"c": "TCAGNGA"}
    assert whole(Genome(tmp_path / "g"), mask=True) == {"c": "NNAGNGA"}
    (tmp_path / "g").write_bytes(index + record[:-1])
    with pytest.raises(DataError, match="cut short"):
        Genome(tmp_path / "g")


def test_stretches_in_any_order(world, rng):
    genome, text = Genome(world.genome), "".join(world.chromosomes.values())
    starts = rng.choice([0, 300_000, 500_000], 300) + rng.integers(0, 3000, 300)
    lengths = rng.integers(0, 400, 300)
    expected = [text[start : start + size] for start, size in zip(starts, lengths, strict=True)]
    assert list(genome.fetch(starts, lengths).strings()) == [one.upper() for one in expected]
    shares = [sum(map(str.islower, one)) / max(len(one), 1) for one in expected]
    np.testing.assert_allclose(genome.repeat_fractions(starts, lengths), shares)
    assert genome.known().size == len(text) - text.count("N")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nACGT\n>a\nACGT\n", "line 3: 'a' names a second"),
        (">a\nACGT\nAC!T\n", "line 3: '!' is not a DNA letter"),
        ("chr1\t10\t20\n", "is no genome"),
        (">a\nAC#T\n", "line 2: '#' is not"),
        ("", "holds no sequences"),
    ],
)
def test_broken_genomes(text, message, tmp_path):
    (tmp_path / "g").write_text(text)
    with pytest.raises(DataError, match=message):
        Genome(tmp_path / "g")


def test_a_large_genome_is_packed_once_and_anew_when_it_changes(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(genome_module, "MIN_CACHED_BYTES", 0)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    caplog.set_level("INFO")
    for letters in ("ACGT", "GGGGG"):
        (tmp_path / "g").write_text(f">c\n{letters}\n")
        assert whole(Genome(tmp_path / "g")) == whole(Genome(tmp_path / "g")) == {"c": letters}
    assert caplog.text.count("packing") == 2
    assert len(list(tmp_path.glob("cache/cknseq/*.2bit"))) == 1
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "g"))
    assert whole(Genome(tmp_path / "g")) == {"c": "GGGGG"}


def test_jobs_that_start_together_pack_a_genome_once(world, tmp_path):
    code = (
        "import logging, sys; from cknseq.formats import genome; logging.basicConfig(level=20);"
        "genome.MIN_CACHED_BYTES = 0; print(genome.Genome(sys.argv[1]).known().size)"
    )
    options = {"env": {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}, "stdout": -1, "stderr": -1}
    jobs = [
        subprocess.Popen([sys.executable, "-c", code, world.genome], **options) for _ in range(3)
    ]
    sizes, messages = zip(*(job.communicate() for job in jobs), strict=True)
    assert set(map(int, sizes)) == {600_000 - 3 * 303}
    assert b"".join(messages).count(b"packing") == 1


def test_exact_names_come_before_aliases_and_ambiguous_ones_fail():
    names = ("20", "MT", "chr1", "1", "GL000220.1", "chrX")
    found = Chromosomes(names, np.ones(6, int)).find(
        ["chr20", "chrM", "1", "Chr1", "chrUn_gl000220", "x", "GL000220.2"], "peaks"
    )
    assert list(found.values()) == [0, 1, 3, MISSING, 4, 5, MISSING]


INTERVALS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 9)), max_size=6)


@given(INTERVALS, INTERVALS)
def test_regions_behave_as_sets(first, second):
    def regions(pairs):
        starts, sizes = np.array(pairs, int).reshape(-1, 2).T
        return Regions.covering(starts, starts + sizes)

    def members(one):
        return [at for pair in zip(one.starts, one.ends, strict=True) for at in range(*pair)]

    a, b = (
        {at for start, size in one for at in range(start, start + size)} for one in (first, second)
    )
    assert members(regions(first) | regions(second)) == sorted(a | b)
    assert members(regions(first) - regions(second)) == sorted(a - b)
    counts = regions(first).overlaps(np.arange(50), np.arange(50) + 5)
    assert counts.tolist() == [len(a & set(range(at, at + 5))) for at in range(50)]
    starts, _ = regions(first).sample(np.full(30, 3), np.random.default_rng(0))
    assert all(set(range(at, at + 3)) <= a for at in starts)


def test_nothing_is_written_beside_a_genome(tmp_path, monkeypatch):
    (folder := tmp_path / "read-only").mkdir()
    (folder / "genome.fa").write_text(">1\nACGT\n")
    folder.chmod(0o555)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("cknseq.formats.genome.MIN_CACHED_BYTES", 0)
    assert Genome(folder / "genome.fa").chromosomes.total == 4
    assert [path.name for path in folder.iterdir()] == ["genome.fa"]


@pytest.mark.parametrize(
    ("genome", "asked", "expected"),
    [
        ("NC_000020.10 NC_000023.10 NC_012920.1", "chr20 X chrM chr2", [0, 1, 2, MISSING]),
        ("chr1 chr20 chrX chrY chrM", "NC_000020.11 23 24 26 Mito", [1, 2, 3, 4, 4]),
        ("I IV IX X XVI Mito", "chr4 chr10 chrX chr16 chrM", [1, 3, 3, 4, 5]),
        ("1 4 10 16", "chrIV chrX chrXVI NC_001136.10", [1, 2, 3, 1]),
        ("I V X", "5 chrX 10", [1, 2, MISSING]),
        ("1 10 23 X", "chrX chr23 chr10", [3, 2, 1]),
    ],
)
def test_chromosomes_under_other_names(genome, asked, expected):
    names = tuple(genome.split())
    found = Chromosomes(names, np.ones(len(names), int)).find(asked.split(), "peaks")
    assert list(found.values()) == expected


def test_other_names_are_not_blamed_on_the_assembly(tmp_path):
    (tmp_path / "genome").write_text(f">NC_099999.1\n{'ACGT' * 100}\n")
    (tmp_path / "peaks").write_text("chr1\t100\t200\n")
    with pytest.raises(DataError, match="name chromosomes differently") as caught:
        Reader(Genome(tmp_path / "genome")).read(tmp_path / "peaks")
    assert "assembly" not in str(caught.value).replace(str(tmp_path), "")


@pytest.mark.parametrize("keeps_its_time", [False, True])
@pytest.mark.parametrize("kept", [0, 10, -3])
def test_a_damaged_copy_is_packed_again(kept, keeps_its_time, tmp_path, monkeypatch):
    monkeypatch.setattr("cknseq.formats.genome.MIN_CACHED_BYTES", 0)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "g").write_text(f">c\n{'ACGTT' * 20}\n")
    Genome(tmp_path / "g")
    (packed,) = tmp_path.glob("cknseq/*.2bit")
    status = packed.stat()
    packed.write_bytes(packed.read_bytes()[:kept])
    if keeps_its_time:
        os.utime(packed, ns=(status.st_atime_ns, status.st_mtime_ns))
    (draft := packed.with_name(".cknseq-0123456789ab.part")).touch()
    assert whole(Genome(tmp_path / "g")) == {"c": "ACGTT" * 20}
    assert not draft.exists()


@pytest.fixture
def cached(tmp_path, monkeypatch, rng):
    """A genome whose copy has many blocks of bases and of runs, and that copy."""
    monkeypatch.setattr("cknseq.formats.genome.MIN_CACHED_BYTES", 0)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    pieces = ["ACG", "TTAG", "CAGGATCA", "GTC" * 9, "acgt", "N"]
    chromosomes = {name: "".join(rng.choice(pieces, 9000)) for name in ("chr1", "chr2")}
    (tmp_path / "g").write_text(fasta_text(chromosomes))
    Genome(tmp_path / "g")
    return tmp_path / "g", next(tmp_path.glob("cknseq/*.2bit"))


def overwrite(path, place, content):
    """The size and the time stay."""
    status = path.stat()
    with path.open("r+b") as file:
        file.seek(place)
        file.write(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_one_wrong_bit_anywhere_in_the_copy_changes_no_window(cached, caplog):
    source, packed = cached
    right, intact = whole(Genome(source), mask=True), packed.read_bytes()
    for place in [*range(0, 44, 3), *range(44, len(intact), 2000), len(intact) - 30]:
        overwrite(packed, place, bytes([intact[place] ^ 1]))
        assert whole(Genome(source), mask=True) == right
        assert packed.read_bytes() == intact
    assert "is damaged" in caplog.text


def test_only_the_blocks_that_are_read_are_checked(cached):
    source, packed = cached
    right = whole(Genome(source))
    overwrite(packed, packed.stat().st_size - 6000, bytes(100))
    damaged, genome = packed.read_bytes(), Genome(source)
    assert list(genome.fetch(np.array([0]), np.array([50])).strings()) == [right["chr1"][:50]]
    assert packed.read_bytes() == damaged
    assert whole(genome) == right


def test_an_earlier_releases_copy_has_no_checksums_and_is_packed_again(cached):
    source, packed = cached
    intact = packed.read_bytes()
    genome_module.pack_genome(source, packed)
    assert intact.startswith(packed.read_bytes())
    Genome(source)
    assert packed.read_bytes() == intact
