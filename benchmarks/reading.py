"""This version's readers beside another checkout's: the same records, and their speed.

Usage: `python benchmarks/reading.py OTHER_CHECKOUT`.
"""

import hashlib
import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import numpy as np
from common import data_folder

PEAKS, READS, READ_LENGTH = 400_000, 2_000_000, 40


def digests(genome: str) -> dict[str, dict[str, str]]:
    """For each file of the real data, a digest of what each reader that takes it gives."""
    import cknseq
    from cknseq.files.reading import TextFile
    from cknseq.formats.sequence_file import Reader

    has_vcf_module = Path(cknseq.__file__).with_name("formats").joinpath("vcf.py").exists()
    read_variants = import_module(
        f"cknseq.formats.{'vcf' if has_vcf_module else 'variants'}"
    ).read_variants

    def records(reader, path):
        found = reader.read(path).strongest(10**9)
        labels = None if found.labels is None else found.labels.tolist()
        return found.names, list(found.sequences.strings()), labels

    dna, protein = Reader.of(genome, None), Reader.of(None, None, alphabet="protein")
    readers = {
        "DNA": lambda path: records(dna, path),
        "protein": lambda path: records(protein, path),
        "variants": lambda path: [one[:5] for one in read_variants(TextFile(path))],
        "motifs": lambda path: [
            (one.name, one.label, one.sites, one.probabilities.round(9).tolist())
            for one in cknseq.read_motifs(path)
        ],
    }
    found = {}
    for path in sorted(one for one in data_folder().rglob("*") if one.is_file()):
        found[name := str(path.relative_to(data_folder()))] = {}
        for kind, read in readers.items():
            with suppress(ValueError):
                found[name][kind] = hashlib.sha256(repr(read(path)).encode()).hexdigest()
    return found


def seconds(genome: str, path: str) -> float:
    from cknseq.formats.sequence_file import Reader

    reader = Reader.of(genome, None)
    reader.genome.fetch(np.array([10**6]), np.array([9]))  # Loads the compiled code.
    start = time.process_time()
    reader.read(path)
    return time.process_time() - start


def large_files(folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    starts, widths = rng.integers(10**6, 6 * 10**7, PEAKS), rng.integers(150, 900, PEAKS)
    peaks = (
        f"chr20\t{start}\t{start + width}\tpeak_{n}\t{n % 1000}\t.\t{x:.5f}\t{2 * x:.5f}\t-1\t70\n"
        for n, (start, width, x) in enumerate(zip(starts, widths, rng.random(PEAKS), strict=True))
    )
    bases = rng.choice(np.frombuffer(b"ACGT", np.uint8), (READS, READ_LENGTH))
    reads = [row.tobytes().decode() for row in bases]
    contents = {
        "peaks.narrowPeak": peaks,
        "reads.fa": (f">read_{n}\n{read}\n" for n, read in enumerate(reads)),
        "reads.txt": (f"{read}\n" for read in reads),
    }
    for name, lines in contents.items():
        (folder / name).write_text("".join(lines))
    return [folder / name for name in contents]


def in_version(checkout: Path, *arguments: object):
    command = [sys.executable, __file__, "--call", *map(str, arguments)]
    return json.loads(
        subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout)})
    )


def main(other: Path) -> None:
    versions = other, Path(__file__).parents[1]
    with tempfile.TemporaryDirectory() as scratch:
        genome = Path(scratch, "genome.2bit")
        index = "index", data_folder() / "chr20/20.fa.gz", "-o", genome
        subprocess.run([sys.executable, "-m", "cknseq", *index], check=True)
        old, new = (in_version(one, "digests", genome) for one in versions)
        pairs = [(name, kind) for name in old for kind in old[name] | new[name]]
        for name, kind in pairs:
            before, after = old[name].get(kind), new[name].get(kind)
            if before != after:
                print(
                    name, kind, "differs" if before and after else "is new" if after else "is lost"
                )
        same = sum(old[name].get(kind) == new[name].get(kind) for name, kind in pairs)
        print(f"{same} of {len(pairs)} readings of {len(old)} files are the same")
        for path in large_files(Path(scratch)):
            before, after = (in_version(one, "seconds", genome, path) for one in versions)
            print(f"{path.name}: {after:.1f} s against {before:.1f} s, {after / before:.2f} times")


if __name__ == "__main__":
    if sys.argv[1] == "--call":
        logging.disable()
        print(json.dumps({"digests": digests, "seconds": seconds}[sys.argv[2]](*sys.argv[3:])))
    else:
        main(Path(sys.argv[1]).resolve())
