"""Sequences in a column of a table: CSV, TSV, DeepBind's files, or one sequence a line."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.entries import Entry, parse_label
from cknseq.formats.rows import Row, first_lines, split_rows, title

log = logging.getLogger(__name__)

_SEQUENCE_TITLES = ("sequence", "seq", "sequences", "seqs", "dna", "dnasequence")
_PROTEIN_TITLES = ("protein", "proteins", "peptide", "peptides", "aaseq", "proteinsequence")
_WORD = re.compile(r"[A-Za-z*]{3,}")
_LABEL_TITLES = ("label", "bound", "labels")
_VAGUE_LABEL_TITLES = ("class", "target", "y")
_NAME_TITLES = ("id", "name", "eventid", "seqid", "sequenceid", "peakid", "peak", "header")
_SEQUENCE = re.compile(r"[ACGTUN]+|(?=.*[ACGTUN]{4})[A-Z]{12,}|(?-i:[A-Z*]{15,})", re.IGNORECASE)
_SURELY_SEQUENCE = re.compile(r"(?<![A-Z])[ACGTUN]{5,}(?![A-Z])|[ACGTUN]{8}", re.IGNORECASE)


class _Columns(NamedTuple):
    total: int
    sequence: int
    name: int | None
    label: int | None


def parse_table(lines: Iterable[Line], source: str, is_protein: bool = False) -> Iterator[Entry]:
    lines = iter(lines)
    head = first_lines(lines)
    rows = split_rows(
        chain(head, lines), _delimiter(head, _WORD if is_protein else _SURELY_SEQUENCE), source
    )
    sample = list(islice(rows, len(head)))
    header, sample = _take_protein_header(sample) if is_protein else _take_header(sample, source)
    if not (data := [cells for number, cells in sample if not _is_comment((number, cells))]):
        return
    columns, count, skipped = _find_columns(header, data, source, is_protein), 0, 0
    for row in chain(sample, rows):
        if row[1] == header:  # Tables joined with `cat` repeat it.
            continue
        if _is_comment(row):
            skipped += any(map(_SURELY_SEQUENCE.fullmatch, row[1][1:]))
        else:
            count += 1
            yield _entry(row, columns, str(count), source)
    if skipped:
        log.warning(f"{source}: {skipped:,} row(s) start with '#', and are skipped as comments")


def _delimiter(head: list[Line], sequence: re.Pattern[str]) -> str:
    """The separator that most rows with a sequence in them have."""
    texts = [text.strip(" ") for _, text in head if sequence.search(text)]
    unquoted = [re.sub(r'"[^"]*"', "x", text) for text in texts or [head[-1][1]]]
    counts = {mark: sum(mark in text for text in unquoted) for mark in "\t;,| "}
    common = (mark for mark, count in counts.items() if count >= 0.9 * max(counts.values()))
    return next(common) if 2 * max(counts.values()) > len(unquoted) else "\t"


def _is_comment(row: Row) -> bool:
    return row[1][0].startswith("#")


def _take_header(rows: list[Row], source: str) -> tuple[list[str] | None, list[Row]]:
    """Part the column titles from the data, and drop title lines above both."""
    for index, (_, cells) in enumerate(rows):
        if not _is_comment(rows[index]) and any(map(_SURELY_SEQUENCE.search, cells)):
            break
    else:
        index = len(rows)
    above = rows[:index]
    titled = [row for row in above if set(map(title, row[1])) & set(_SEQUENCE_TITLES)]
    if titled:
        header = titled[-1]
    else:
        # Rows of very short sequences are data, though they could pass for titles.
        wordy = [row for row in above if not _is_comment(row) and _could_be_titles(row[1])]
        if not wordy:
            return None, rows
        header = wordy[-1]
        if index == len(rows):
            raise DataError(
                f"{source} holds no DNA sequences that cknseq can find; give FASTA, one "
                "sequence a line, or a table with a column titled 'sequence'"
            )
        if len(header[1]) == 1 and len(header[1][0]) > 30 and " " not in header[1][0]:
            return None, rows  # A broken first sequence, which must not pass as a title.
        log.info(f"{source}, line {header[0]}: holds no sequence, and is read as column titles")
    position = rows.index(header)
    if skipped := sum(not _is_comment(row) for row in rows[:position]):
        log.info(f"{source}: skipped {skipped} line(s) above the column titles")
    return header[1], rows[position + 1 :]


def _take_protein_header(rows: list[Row]) -> tuple[list[str] | None, list[Row]]:
    """Any word spells a protein, so a header shows by a known title, or by lacking capitals."""
    known = {*_SEQUENCE_TITLES, *_PROTEIN_TITLES, *_LABEL_TITLES, *_NAME_TITLES}
    first = next(
        (row for row in rows if not _is_comment(row) or known & set(map(title, row[1]))), None
    )
    if first:
        rest = rows[rows.index(first) + 1 :]
        stands_out = rest and all(map(_has_capitals, rest)) and not _has_capitals(first)
        if known & set(map(title, first[1])) or (stands_out and max(map(len, first[1])) < 20):
            return first[1], rest
    return None, rows


def _could_be_titles(cells: list[str]) -> bool:
    is_known = set(map(title, cells)) & {*_NAME_TITLES, *_LABEL_TITLES}
    return bool(is_known) or not any(map(_SEQUENCE.fullmatch, cells))


def _has_capitals(row: Row) -> bool:
    return any(cell.isupper() and _WORD.fullmatch(cell) for cell in row[1])


def _find_columns(
    header: list[str] | None, sample: list[list[str]], source: str, is_protein: bool
) -> _Columns:
    lengths = [len(cells) for cells in sample]
    count = max(sorted(set(lengths)), key=lengths.count)
    columns = list(zip(*(cells for cells in sample if len(cells) == count), strict=True))
    titles = [title(cell) for cell in header or []]
    if header and len(titles) == count - 1 and _has_row_names(titles, columns):
        titles.insert(0, "")  # R gives its row names no title.

    def titled(wanted: tuple[str, ...]) -> int | None:
        return next((titles.index(one) for one in wanted if one in titles[:count]), None)

    sequence = titled(_SEQUENCE_TITLES + _PROTEIN_TITLES[2:] * is_protein)
    if sequence is None:
        sequence = _sequence_column(columns, source, is_protein)
    label = titled(_LABEL_TITLES)
    if label is None and (vague := titled(_VAGUE_LABEL_TITLES)) is not None:
        label = vague if any(parse_label(cell) is not None for cell in columns[vague]) else None
    name = titled(_NAME_TITLES)
    others = [index for index in range(count) if index not in (sequence, label, name)]
    binary = [index for index in others if set(map(parse_label, columns[index])) == {True, False}]
    if label is None and binary:
        label = _untitled_label(binary, header is None and count <= 3, source)
    if name is None:
        skipped = set(binary)
        name = _name_column({index: columns[index] for index in others if index not in skipped})
    return _Columns(max(count, len(titles)), sequence, name, label)


def _has_row_names(titles: list[str], columns: list[tuple[str, ...]]) -> bool:
    """An untitled last column that is empty may only be a stray separator."""
    shifted = (columns[place + 1] for place, one in enumerate(titles) if one in _SEQUENCE_TITLES)
    return any(columns[-1]) or any(all(map(_SURELY_SEQUENCE.fullmatch, one)) for one in shifted)


def _sequence_column(columns: list[tuple[str, ...]], source: str, is_protein: bool) -> int:
    def is_sequence(cells: tuple[str, ...]) -> bool:
        pattern, words = (
            _WORD if is_protein else _SEQUENCE,
            (one for one in cells if not is_protein or parse_label(one) is None),
        )
        return sum(bool(pattern.fullmatch(cell)) for cell in words) > len(cells) / 2

    found = [index for index, cells in enumerate(columns) if is_sequence(cells)]
    if len(found) > 1:  # Alleles and fold letters look like very short sequences.
        found = [index for index in found if max(map(len, columns[index])) > 4]
    if len(found) == 1 or len(columns) == 1:
        return found[0] if found else 0
    problem = "several columns hold" if found else "no column holds"
    kind = "protein" if is_protein else "DNA"
    raise DataError(f"{source}: {problem} {kind}; give the right one the title 'sequence'")


def _untitled_label(candidates: list[int], may_guess: bool, source: str) -> int | None:
    """In a wide or titled table, ones and zeros are as likely a score or a strand."""
    if not may_guess:
        log.warning(
            f"{source}: column {candidates[0] + 1} is not read as labels; title it 'label' if "
            "it should be"
        )
        return None
    if len(candidates) > 1:
        raise DataError(
            f"{source}: several columns could be the labels; add a header line that names "
            "the columns 'sequence' and 'label'"
        )
    log.info(f"{source}: column {candidates[0] + 1} is read as the labels")
    return candidates[0]


def _name_column(columns: dict[int, tuple[str, ...]]) -> int | None:
    """The first with mostly distinct text, or else a leading one of distinct whole numbers."""
    for index, cells in columns.items():
        is_number = all(re.fullmatch(r"[\d.,eE+\-]*", cell) for cell in cells)
        if not is_number and len(set(cells)) > len(cells) / 2:
            return index
    first = columns.get(0, ("",))
    return 0 if all(map(str.isdecimal, first)) and len(set(first)) == len(first) else None


def _entry(row: Row, columns: _Columns, default_name: str, source: str) -> Entry:
    number, cells = row
    needed = max(index for index in columns[1:] if index is not None)
    if len(cells) <= needed or any(cells[columns.total :]):
        raise DataError.at(
            source,
            number,
            f"this row has {len(cells)} column(s) where the table has {columns.total}; "
            "look for a missing or stray separator",
        )
    label = None if columns.label is None else parse_label(cells[columns.label])
    if columns.label is not None and label is None:
        raise DataError.at(source, number, f"{cells[columns.label]!r} is no label; use 1 or 0")
    name = default_name if columns.name is None else cells[columns.name]
    return Entry(name, [(number, cells[columns.sequence])], label)
