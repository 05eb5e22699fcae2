"""What Python users hold, as the text that they would have saved. It is then read as a file is."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from cknseq.errors import DataError
from cknseq.files.reading import TextFile

_LIST = "the list of sequences"


def is_instance(value: object, module: str, name: str) -> bool:
    """Without importing the module: unless it is loaded, nothing can be of its classes."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_frame(value: object) -> bool:
    return is_instance(value, "pandas", "DataFrame")


def is_record(value: object) -> bool:
    return is_instance(value, "Bio.SeqRecord", "SeqRecord")


def is_one_sequence(value: object) -> bool:
    return is_record(value) or any(
        is_instance(value, "Bio.Seq", one) for one in ("Seq", "MutableSeq")
    )


def is_record_dictionary(value: object) -> bool:
    """As `Bio.SeqIO.to_dict` gives."""
    return isinstance(value, Mapping) and any(map(is_one_sequence, value.values()))


def as_table(source: Any) -> TextFile:
    """A path or a data frame. An index is a column, unless it only numbers the rows."""
    if isinstance(source, str | os.PathLike):
        return TextFile(source)
    if not is_frame(source):
        raise DataError(f"give a path or a pandas data frame, not {type(source).__name__}")
    if source.columns.nlevels > 1:
        raise DataError("the data frame has several rows of titles; give each column one")
    is_named = any(source.index.names) or source.index.dtype.kind not in "iu"
    text = source.to_csv(sep="\t", index=is_named, lineterminator="\n")
    return TextFile.of_text(text, "the data frame")


def as_sequences(source: Any) -> TextFile | list[str]:
    """Text, or sequences that have no names."""
    if isinstance(source, str | os.PathLike) or is_frame(source):
        return as_table(source)
    if type(source) is bytes or (not hasattr(source, "__iter__") and not is_one_sequence(source)):
        raise DataError(
            f"give a path, a data frame or a list of sequences, not {type(source).__name__}"
        )
    has_names = is_instance(source, "pandas", "Series") and source.index.dtype.kind not in "iu"
    if has_names or is_record_dictionary(source):
        pairs = [("_".join(str(name).split()), one) for name, one in source.items()]
    else:
        items = [source] if is_one_sequence(source) else list(source)
        if not items or not all(map(is_record, items)):
            return [_letters(one, number) for number, one in enumerate(items, 1)]
        pairs = [(_header(one), one) for one in items]
    records = (f">{name}\n{_letters(one, number)}\n" for number, (name, one) in enumerate(pairs, 1))
    return TextFile.of_text("".join(records), _LIST)


def _header(record: Any) -> str:
    """As Biopython writes it, since labels and values may be in the description."""
    words = record.description.replace("<unknown description>", "").split()
    name = "_".join(record.id.split())
    return " ".join(words if words[:1] == [name] else [name, *words])


def _letters(item: Any, number: int) -> str:
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, str) or is_one_sequence(item):
        return str(item.seq if is_record(item) else item)
    raise DataError(
        f"{_LIST} must hold strings or Biopython records; number {number:,} is {item!r:.40}"
    )
