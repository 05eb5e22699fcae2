"""What Python users hold: data frames, lists of sequences or regions, and Biopython's objects."""

import hashlib
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from numbers import Number
from typing import Any, NamedTuple

from cknseq.errors import DataError
from cknseq.files.reading import TextFile, visible
from cknseq.formats.layouts import REGION
from cknseq.formats.table import Cells, Row

log = logging.getLogger(__name__)

LIST = "the list of sequences"
_CELLS_AT_ONCE = 1_000_000
_LETTERS = re.compile(r"(?i:[ACGTUN]++)|[A-Z*]{8,}|(?i:[ACGTUN]{8}[A-Z.\-]*+)")


class HeldTable:
    """A table in memory. Readers take it as they take a `TextFile`, but its rows are cells."""

    def __init__(self, name: str, rows: Iterable[Cells]) -> None:
        self.name = name
        self.digest = hashlib.sha256()
        self._rows = rows

    def lines(self) -> Iterator[Row]:
        """The rows that are not blank, numbered from 1 and without their last empty cells.

        A single column may hold a file's lines that pandas did not split, so it stays text.
        """
        for number, cells in enumerate(self._rows, 1):
            self.digest.update((text := "\t".join(cells) + "\n").encode(errors="replace"))
            row = list(cells if text.isascii() else map(visible, cells))
            while row and not row[-1].strip():
                row.pop()
            if row:
                yield number, tuple(row) if len(cells) > 1 else "".join(row[0].splitlines())


class HeldSequences(NamedTuple):
    """Sequences in memory, with a FASTA header for each if they have names."""

    texts: list[str]
    headers: list[str]


def is_instance(value: object, module: str, *names: str) -> bool:
    """`isinstance` without importing the module: until that is loaded, nothing is of its types."""
    return any(isinstance(value, getattr(sys.modules.get(module), name, ())) for name in names)


def is_frame(value: object) -> bool:
    return is_instance(value, "pandas", "DataFrame")


def is_record(value: object) -> bool:
    return is_instance(value, "Bio.SeqRecord", "SeqRecord")


def is_one_sequence(value: object) -> bool:
    return is_record(value) or is_instance(value, "Bio.Seq", "Seq", "MutableSeq")


def is_sequence_dictionary(value: object) -> bool:
    """Whether it has sequences or regions by name, as from `SeqIO.to_dict`, rather than inputs."""

    def is_item(item: object) -> bool:
        if not isinstance(item, str):
            return is_one_sequence(item)
        is_spelled = _LETTERS.fullmatch(item) or (":" in item and re.fullmatch(REGION, item))
        return bool(is_spelled) and not os.path.exists(item)  # noqa: PTH110

    return isinstance(value, Mapping) and any(map(is_item, value.values()))


def as_table(source: Any) -> TextFile | HeldTable:
    """A path or a data frame, to be read once."""
    if isinstance(source, str | os.PathLike):
        return TextFile(source)
    if not is_frame(source):
        raise DataError(f"give a path or a pandas data frame, not {type(source).__name__}")
    if source.columns.nlevels > 1:
        raise DataError("the data frame has several rows of titles; give each column one")
    rows = _rows_of(source)
    if source.shape[1] == 1 and ";" in str(source.columns[0]) and ";" in str([*source.index[:1]]):
        log.warning(
            "the data frame was split at decimal commas, so those numbers cannot be read; give "
            "pandas sep=';' and decimal=','"
        )
        rows = (("|".join(filter(None, row)),) for row in rows)  # It may have made 3,77 of 3,077.
    return HeldTable("the data frame", rows)


def _rows_of(frame: Any) -> Iterator[Cells]:
    """The titles, and then the rows. An index is a column, unless it only numbers the rows."""
    is_named = any(frame.index.names) or frame.index.dtype.kind not in "iu"
    levels = frame.index.names if is_named else []
    yield tuple("" if title is None else str(title) for title in (*levels, *frame.columns))
    for first in range(0, len(frame), step := _CELLS_AT_ONCE // (frame.shape[1] + 1) + 1):
        part = frame.iloc[first : first + step]
        columns = [part.index.get_level_values(level) for level in range(len(levels))]
        columns += [column for _, column in part.items()]
        texts = (column.astype(str).where(column.notna(), "").tolist() for column in columns)
        yield from zip(*texts, strict=True)


def as_sequences(source: Any) -> TextFile | HeldTable | HeldSequences:
    """Any input of sequences or peaks, to be read once. Strings such as `chr1:5-90` are peaks."""
    if isinstance(source, str | os.PathLike) or is_frame(source):
        return as_table(source)
    if type(source) is bytes or (not hasattr(source, "__iter__") and not is_one_sequence(source)):
        raise DataError(
            f"give a path, a data frame or a list of sequences, not {type(source).__name__}"
        )
    if isinstance(source, Mapping) and _lists_its_keys(source):
        source = list(source)
    elif isinstance(source, Mapping) and not is_sequence_dictionary(source):
        raise DataError(
            "a dictionary must hold a sequence for each name; only `train` and `discover` take an "
            "input for each task. Give one input at a time, and columns as a data frame"
        )
    has_names = is_instance(source, "pandas", "Series") and source.index.dtype.kind not in "iu"
    if has_names or isinstance(source, Mapping):
        names = ["_".join(str(name).split()) for name, _ in source.items()]
        items = [item for _, item in source.items()]
    else:
        items = [source] if is_one_sequence(source) else list(source)
        names = list(map(_header, items)) if all(map(is_record, items)) else []
    texts = [_letters(item, number) for number, item in enumerate(items, 1)]
    if texts and all(re.fullmatch(REGION, text.strip()) for text in texts):
        rows = [("region", "name"), *zip(texts, names, strict=True)] if names else zip(texts)
        return HeldTable("the list of regions", rows)
    return HeldSequences(texts, names)


def _lists_its_keys(mapping: Mapping[Any, Any]) -> bool:
    """Whether the keys are the sequences, as in a `Counter` of reads or a note for each."""
    if all(isinstance(value, Number) for value in mapping.values()):
        return True
    are_sequences = all(len(str(key)) >= 8 and _LETTERS.fullmatch(str(key)) for key in mapping)
    return are_sequences and not any(map(is_one_sequence, mapping.values()))


def _header(record: Any) -> str:
    """A record's FASTA header, as Biopython writes it. It may hold labels and values."""
    words = record.description.replace("<unknown description>", "").split()
    name = "_".join(record.id.split())
    return " ".join(words if words[:1] == [name] else [name, *words])


def _letters(item: Any, number: int) -> str:
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, str) or is_one_sequence(item):
        return visible(str(item.seq if is_record(item) else item))
    raise DataError(
        f"{LIST} must hold strings or Biopython records; number {number:,} is {item!r:.40}"
    )
