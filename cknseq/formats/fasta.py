"""FASTA, and its relative that has `>name SEQUENCE label` on one line."""

import logging
import re
from collections.abc import Iterable, Iterator

from cknseq.errors import DataError
from cknseq.formats.entries import Entry, Line, parse_label

log = logging.getLogger(__name__)

_LABEL_IN_HEADER = re.compile(r"(?:^|[\s;,|])(?:class|label)[:=]\s*([^\s;,|]+)", re.IGNORECASE)
_ONE_LINE_RECORD = re.compile(r"(.*?)[\s,;]+([A-Za-z]+)(?:[\s,;]+([^\s,;]+))?")
_BASES = re.compile(r"[ACGTUN]{8}", re.IGNORECASE)


def parse_fasta(lines: Iterable[Line], source: str) -> Iterator[Entry]:
    header: Line | None = None
    body: list[Line] = []
    for number, raw in lines:
        text = _without_spreadsheet_marks(raw)
        if not text or text[0] in "#;!":
            continue
        if text[0] == ">":
            if header:
                yield _entry(header, body, source)
            header, body = (number, text[1:].strip()), []
        elif header:
            body.append((number, text))
        elif _BASES.search(text):
            raise DataError.at(source, number, "a sequence comes before any '>' line; add one")
        else:
            log.info(f"{source}, line {number}: skipped text before the first record")
    if header:
        yield _entry(header, body, source)


def format_fasta(names: Iterable[str], sequences: Iterable[str]) -> Iterator[str]:
    for name, sequence in zip(names, sequences, strict=True):
        yield f">{'_'.join(name.split())}\n{sequence}\n"


def _without_spreadsheet_marks(line: str) -> str:
    """Spreadsheets and R put quotes around lines, and empty cells after them."""
    text = line.strip().rstrip(",;\x1a")
    return text[1:-1].strip() if text[:1] == text[-1:] == '"' else text


def _entry(header: Line, body: list[Line], source: str) -> Entry:
    number, title = header
    name = title.split(maxsplit=1)[0] if title else ""
    inline = None if body else _ONE_LINE_RECORD.fullmatch(title)
    label = parse_label(inline[3]) if inline and inline[3] else None
    # The description of an empty record is no sequence, though it may spell "cat".
    if inline and (label is not None or _BASES.search(inline[2])):
        if inline[3] and label is None:
            raise DataError.at(source, number, f"{inline[3]!r} is no label; use 1 or 0")
        return Entry(name if " " in title else inline[1], [(number, inline[2])], label)
    tagged = _LABEL_IN_HEADER.search(title)
    return Entry(name, body, parse_label(tagged[1]) if tagged else None)
