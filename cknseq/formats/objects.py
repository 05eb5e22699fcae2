"""What Python users hold, as the text that they would have saved. It is then read as a file is."""

import os
import re
import sys
from collections.abc import Mapping
from numbers import Number
from typing import Any

from cknseq.errors import DataError
from cknseq.files.reading import TextFile
from cknseq.formats.layouts import REGION

_LIST = "the list of sequences"
_LETTERS = re.compile(r"(?i:[ACGTUN]++)|[A-Z*]{8,}|(?i:[ACGTUN]{8}[A-Z.\-]*+)")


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


def is_sequence_dictionary(value: object) -> bool:
    """Whether it has sequences or regions by name, as from `SeqIO.to_dict`, rather than inputs."""

    def is_item(item: object) -> bool:
        if not isinstance(item, str):
            return is_one_sequence(item)
        is_spelled = _LETTERS.fullmatch(item) or (":" in item and re.fullmatch(REGION, item))
        return bool(is_spelled) and not os.path.exists(item)  # noqa: PTH110

    return isinstance(value, Mapping) and any(map(is_item, value.values()))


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
    """Text, or sequences that have no names. Strings such as `chr1:5-90` are peaks."""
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
        rows = ["region\tname", *map("{}\t{}".format, texts, names)] if names else texts
        return TextFile.of_text("\n".join(rows), "the list of regions")
    if not names:
        return texts
    return TextFile.of_text("".join(map(">{}\n{}\n".format, names, texts)), _LIST)


def _lists_its_keys(mapping: Mapping[Any, Any]) -> bool:
    """As a `Counter` of reads does, or a note for each sequence."""
    if all(isinstance(value, Number) for value in mapping.values()):
        return True
    are_sequences = all(len(str(key)) >= 8 and _LETTERS.fullmatch(str(key)) for key in mapping)
    return are_sequences and not any(map(is_one_sequence, mapping.values()))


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
