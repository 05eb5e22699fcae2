"""A genome with random access, whatever file it came in."""

import hashlib
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from cknseq.errors import DataError, OutputError
from cknseq.files.naming import user_cache
from cknseq.files.reading import PathLike, TextFile
from cknseq.files.writing import clear_drafts, drafted, exclusive
from cknseq.formats.genome_checksums import DamagedCopyError, append_checksums, is_intact
from cknseq.formats.genome_fasta import parse_genome
from cknseq.formats.twobit import Part, TwoBit, is_twobit
from cknseq.formats.twobit_writing import write_twobit
from cknseq.sequences import DNA, Alphabet, Indices, Regions, Sequences

log = logging.getLogger(__name__)

MIN_CACHED_BYTES = 100_000_000  # A smaller file is packed again in a few seconds.

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _mending(read: _Method) -> _Method:
    """Where a method meets damage in the cached copy, pack that again, and repeat the call."""

    @wraps(read)
    def mending(genome: "Genome", *arguments: Any, **named: Any) -> Any:
        try:
            return read(genome, *arguments, **named)
        except DamagedCopyError:
            genome._reopen()
            return read(genome, *arguments, **named)

    return cast(_Method, mending)


class Genome:
    """A genome's letters by position. Positions count through all its `Chromosomes`."""

    def __init__(self, path: PathLike, alphabet: Alphabet = DNA) -> None:
        self.source, self._alphabet = os.fspath(path), alphabet
        self._store = _open(Path(path), self.source)
        self.chromosomes = self._store.chromosomes
        self._latest: tuple[int, Part] | None = None

    @_mending
    def fetch(self, starts: Indices, lengths: Indices, mask_lowercase: bool = False) -> Sequences:
        """The sequences of intervals that each lie within one chromosome."""
        order = np.argsort(starts, kind="stable")
        parts = [np.empty(0, np.uint8)]
        for part, rows, firsts in self._by_part(starts[order], lengths[order]):
            parts.append(part.cut(firsts, np.r_[0, lengths[order[rows]].cumsum()], mask_lowercase))
        fetched = Sequences.of_lengths(np.concatenate(parts), lengths[order], self._alphabet)
        return fetched if (order[1:] > order[:-1]).all() else fetched[np.argsort(order)]

    def flanked(
        self, starts: Indices, lengths: Indices, reach: Indices | int, mask_lowercase: bool = False
    ) -> Sequences:
        """`fetch` with up to `reach` more bp on each side, within the chromosomes."""
        offsets, numbers = self.chromosomes.offsets, self.chromosomes.numbers_at(starts)
        firsts = np.maximum(starts - reach, offsets[numbers])
        ends = np.minimum(starts + lengths + reach, offsets[numbers + 1])
        return self.fetch(firsts, ends - firsts, mask_lowercase)

    @_mending
    def repeat_fractions(self, starts: Indices, lengths: Indices) -> np.ndarray:
        """The fraction of each interval that is in lower case."""
        order, counts = np.argsort(starts, kind="stable"), np.zeros(len(starts))
        for part, rows, firsts in self._by_part(starts[order], lengths[order]):
            counts[order[rows]] = part.lower_case.overlaps(firsts, firsts + lengths[order[rows]])
        return counts / np.maximum(lengths, 1)

    @_mending
    def known(self, numbers: Indices | None = None) -> Regions:
        """The chromosomes with these numbers, or all, without their runs of unknown bases."""
        offsets = self.chromosomes.offsets
        numbers = np.arange(len(offsets) - 1) if numbers is None else np.unique(numbers)
        parts = map(self._part, np.unique(self._store.parts[numbers]).tolist())
        gaps = np.concatenate([[part.unknown.starts, part.unknown.ends] for part in parts], axis=1)
        return Regions.covering(offsets[numbers], offsets[numbers + 1]) - Regions.covering(*gaps)

    def summary(self) -> dict[str, Any]:
        sizes = {"chromosomes": len(self.chromosomes.names), "letters": self.chromosomes.total}
        return {"name": Path(self.source).name, **sizes}

    def _reopen(self) -> None:
        store = _open(Path(self.source), self.source, is_suspect=True)
        if not np.array_equal(store.chromosomes.offsets, self.chromosomes.offsets):
            raise DataError(f"{self.source} changed while it was being read; run this again")
        self._store, self._latest = store, None

    def _by_part(
        self, starts: Indices, lengths: Indices
    ) -> Iterator[tuple[Part, Indices, Indices]]:
        """For sorted intervals: each part, the rows that lie in it, and their starts."""
        filled, offsets = np.flatnonzero(lengths), self.chromosomes.offsets
        numbers = self.chromosomes.numbers_at(starts[filled])
        # The compiled code checks no bounds.
        assert (numbers >= 0).all()
        assert ((starts + lengths)[filled] <= offsets[numbers + 1]).all()
        distinct, firsts = np.unique(self._store.parts[numbers], return_index=True)
        for number, rows in zip(distinct.tolist(), np.split(filled, firsts[1:]), strict=False):
            yield self._part(number), rows, starts[rows]

    def _part(self, number: int) -> Part:
        if self._latest is None or self._latest[0] != number:
            self._latest = number, self._store.part(number)
        return self._latest[1]


def pack_genome(source: PathLike, target: PathLike, with_checksums: bool = False) -> None:
    """Write a genome as a 2bit file."""
    with drafted(target) as draft, draft.open("w+b") as file:
        if is_packed(Path(source)):
            Genome(source)
            with Path(source).open("rb") as packed:
                shutil.copyfileobj(packed, file)
        else:
            write_twobit(file, parse_genome(TextFile(source)), str(draft.parent))
        if with_checksums:
            append_checksums(file)


def is_packed(path: Path) -> bool:
    try:
        if re.fullmatch(r"\w+", str(path)) and not path.exists():
            raise DataError(f"cannot read {path}: a genome is a FASTA or 2bit file, not a name")
        if not path.is_file():  # Looking into a pipe would use up its start.
            return False
        with path.open("rb") as file:
            return is_twobit(file.read(4))
    except OSError as error:
        raise DataError.unreadable(path, error) from error


def _open(path: Path, source: str, is_suspect: bool = False) -> TwoBit:
    if is_packed(path):
        return TwoBit(path.open("rb"), source)
    if path.is_file() and path.stat().st_size >= MIN_CACHED_BYTES:
        try:
            return _cached(path, source, is_suspect)
        except (OSError, OutputError) as error:
            log.warning(f"the packed genome cannot be kept ({error}); `cknseq index` packs it once")
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write_twobit(file, parse_genome(TextFile(path)))
    except BaseException:
        file.close()
        raise
    return TwoBit(file, source)


def _cached(path: Path, source: str, is_suspect: bool) -> TwoBit:
    """The cache's packed copy, which the first job writes while the others wait.

    A suspect copy is checked whole, since another job may have replaced it already.
    """
    folder = user_cache()
    status, key = path.stat(), hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
    packed = folder / f"genome-{key}-{status.st_size}-{status.st_mtime_ns}.2bit"

    def usable() -> TwoBit | None:
        with suppress(FileNotFoundError, DataError):
            if not is_suspect or is_intact(packed):
                return TwoBit(packed.open("rb"), source, has_checksums=True)
        return None

    if opened := usable():
        return opened
    folder.mkdir(parents=True, exist_ok=True)
    with exclusive(folder / "genomes.lock"):
        if opened := usable():
            return opened
        if is_suspect:
            log.warning(f"the packed copy of {path} is damaged")
        log.info(f"packing {path} into {folder}, once")
        clear_drafts(folder, min_age=0)
        for outdated in folder.glob(f"genome-{key}-*.2bit"):
            outdated.unlink(missing_ok=True)
        pack_genome(path, packed, with_checksums=True)
        # Earlier releases that share the cache would replace a copy with another time.
        os.utime(packed, (int(status.st_mtime) - 2,) * 2)
        return TwoBit(packed.open("rb"), source, has_checksums=True)
