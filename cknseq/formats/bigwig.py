"""bigWig tracks, through pybigtools."""

from collections.abc import Iterable, Iterator
from typing import Any

from cknseq.errors import OptionError, OutputError
from cknseq.files.reading import PathLike
from cknseq.files.writing import drafted
from cknseq.sequences import Chromosomes

Bin = tuple[str, int, int, float]


def require_bigwig() -> Any:
    try:
        import pybigtools
    except ImportError as error:
        raise OptionError("a bigWig file needs pybigtools: `pip install pybigtools`") from error
    return pybigtools


def write_bigwig(path: PathLike, chromosomes: Chromosomes, bins: Iterable[Bin]) -> None:
    """Write bins that are sorted within each chromosome, and do not overlap."""
    pybigtools, bins = require_bigwig(), iter(bins)
    if (first := next(bins, None)) is None:
        raise OutputError(f"cannot write {path}: no bin has a score; scan more, or lower --step")
    errors: list[BaseException] = []

    # pybigtools swallows errors, the iterator's and its own, and leaves a broken file.
    def guarded() -> Iterator[Bin]:
        try:
            yield first
            yield from bins
        except BaseException as error:
            errors.append(error)

    sizes = dict(zip(chromosomes.names, chromosomes.lengths.tolist(), strict=True))
    with drafted(path, ".bw") as draft:
        draft.touch()
        pybigtools.open(str(draft), "w").write(sizes, guarded())
        if errors:
            raise errors[0]
        try:
            pybigtools.open(str(draft)).close()
        except Exception as error:
            raise OutputError(
                f"cannot write {path}: it came out damaged; is the disk full?"
            ) from error
