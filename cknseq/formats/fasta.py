"""FASTA, its relative that has `>name SEQUENCE label` on one line, and FASTQ."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from io import StringIO
from itertools import chain

import numpy as np

from cknseq.errors import DataError
from cknseq.files.reading import Line, lines_of
from cknseq.formats.columns import checked_columns
from cknseq.formats.labels import parse_label, read_labels
from cknseq.formats.layouts import Choices
from cknseq.formats.table import Table
from cknseq.formats.values import read_values
from cknseq.sequences import Mask

log = logging.getLogger(__name__)

Batch = tuple[list[str], list[str]]  # Headers, and their sequences.

_BATCH_LETTERS = 100_000
# R, pandas and GenBank's pages number the lines; spreadsheets add quotes and empty cells.
_NUMBER = r'(?:(?:"\d++"|\[\d++\]|\d++)[ \t,;]++(?=["A-Za-z>]))'
_BEFORE = re.compile(rf'\n(?![A-Za-z>])[^\S\n]*+(?:"?[#;!].*|{_NUMBER}?"?)')
_AFTER = re.compile(r'(?<![",;\t ])[",;\t ]++$', re.MULTILINE)
_HEADER = re.compile(rf'\s*+(?:"?>|{_NUMBER}(?:">[^"]*+"|>[^,;\t]*+)\s*$)')
_INLINE = re.compile(
    r'(.*?[^\s,;"])[\s,;"]++([ACGTUN]{8}[A-Z]*+|[A-Z]++(?=[\s,;"]++-?[01]$))(?:[\s,;"]++(.+))?',
    re.I,
)
_FIELD = re.compile(r"([A-Za-z]\w*+)(?:=|:(?![\d,]++-))\s*+([^\s;,|]++)|([^\s;,|]++)")
_ACCESSION = re.compile(r"[ANXY][CGMPRTWZ]_[A-Z]*+\d{6}")  # RefSeq's, which has no parts.
_MAX_FIELDS = 5  # More words are a description, in which a place means nothing.


def is_fasta(head: Iterable[Line]) -> bool:
    return any(_HEADER.match(text[:10_000]) for _, text in head)


def parse_fasta(
    chunks: Iterable[Line], source: str, check: Callable[[Iterable[Line], str], None]
) -> Iterator[tuple[str, str]]:
    """Headers and sequences. `check` is shown the sequences' lines, and all their text."""

    def texts() -> Iterator[str]:
        has_begun = False
        for number, chunk in chunks:
            text = _BEFORE.sub("\n", "\n" + chunk)
            text = _AFTER.sub("", text) if any(map(text.__contains__, '",;')) else text
            start = 0 if has_begun else (text + "\n>").find("\n>")
            for line, words in lines_of([(number - 1, text[:start])]):
                if re.search("(?i)[ACGTUN]{8}", words):
                    raise DataError.at(source, line, "a sequence comes before any '>' line")
                log.info(f"{source}, line {line}: comes before the first record, and is skipped")
            has_begun |= start < len(text)
            letters = re.sub("\n>.*", "\n", text[start:])
            check(lines_of([(number - 1 + text.count("\n", 0, start), letters)]), letters)
            yield text[start:]

    for header, sequence in _records(texts()):
        if not sequence and (inline := _INLINE.fullmatch(header)):
            if inline[3] and parse_label(inline[3]) is None:
                problem = f"only a label may follow a sequence in a '>' line, not {inline[3]!r:.40}"
                raise DataError(f"{source}, record {inline[1][:80]!r}: {problem}")
            header, sequence = inline[1] + f" label={inline[3]}" * bool(inline[3]), inline[2]
        yield header, sequence


def _records(texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Headers and sequences, from runs of lines after a newline. Biopython is slow to import."""
    header, parts = None, []
    for text in chain(texts, ["\n>"]):
        rest, *records = text.split("\n>")
        parts.append(rest)
        for record in records:
            if header is not None:
                yield header.rstrip(), "".join("".join(parts).split())
            header, _, sequence = record.partition("\n")
            parts = [sequence]


def in_batches(entries: Iterable[tuple[str, str]]) -> Iterator[Batch]:
    """The entries in batches, since a call for each of millions of reads would be slow."""
    names, texts, size = [], [], 0
    for name, text in entries:
        names.append(name)
        texts.append(text)
        if (size := size + len(text) + 1) > _BATCH_LETTERS:
            yield names, texts
            names, texts, size = [], [], 0
    yield names, texts


def parse_fastq(chunks: Iterable[Line], source: str) -> Iterator[Batch]:
    log.info(f"{source}: reads in FASTQ, without their qualities; ChIP-seq needs peaks instead")
    texts, lines = (text for _, text in chunks), list[str]()
    for text in texts:  # For as long as each read has four lines.
        lines += text.split("\n")
        end = len(lines) - len(lines) % 4
        titles, reads, pluses, qualities = (lines[first:end:4] for first in range(4))
        headers = [title[1:] for title in titles if title[:1] == "@"]
        if (
            len(headers) < len(titles)
            or (set(pluses) - {"+"} and pluses != ["+" + header for header in headers])
            or list(map(len, reads)) != list(map(len, qualities))
            or any(map("".join(reads).__contains__, " \t"))
        ):
            break
        yield headers, reads
        del lines[:end]
    if (rest := "\n".join(chain(lines, texts))).strip():
        from Bio.SeqIO.QualityIO import FastqGeneralIterator

        try:
            others = FastqGeneralIterator(StringIO(rest.lstrip() + "\n"))
            yield from in_batches(read[:2] for read in others)
        except ValueError as error:
            raise DataError(f"{source} is broken FASTQ, or cut short: {error}") from error


def header_labels(
    headers: list[str], names: list[str], source: str, choices: Choices
) -> Mask | None:
    """The labels in headers, whose fields are columns: `key=value` by title, others by number."""
    step = len(headers) // 1000 + 1
    table = _fields(headers[::step], source, with_prose=False)
    if "label" in choices.roles or {"class", "label"} & set(table.keys):
        table = _fields(headers, source, with_prose=bool(choices.columns))
    elif len(names) > 4 and set(names) in ({"0", "1"}, {"-1", "1"}):  # As in sets of proteins.
        table = Table(source, ["label"], [[name] for name in names])
    roles = checked_columns(table, {"label": "label class"}, choices)
    return read_labels(table, roles, choices, "FASTA records")


def header_values(headers: list[str], source: str, choices: Choices) -> dict[str, np.ndarray]:
    """The values in the headers' fields, such as `activity=2.5`."""
    if not choices.values:
        return {}
    return read_values(_fields(headers, source, with_prose=True), {}, choices)


def format_fasta(names: Iterable[str], sequences: Iterable[str]) -> Iterator[str]:
    for name, sequence in zip(names, sequences, strict=True):
        yield f">{'_'.join(name.split())}\n{sequence}\n"


def _fields(headers: list[str], source: str, with_prose: bool) -> Table:
    rows = []
    for header in headers:
        fields = _FIELD.findall(header[:1000])
        row = {f"field {n}": word for n, (*_, word) in enumerate(fields, 1) if word}
        if len(row) > _MAX_FIELDS and not with_prose:
            row = {}
        name = re.split(r"\s", header.strip()[:1000])[0]
        if len(parts := name.split("_")) > 1 and not _ACCESSION.match(name):
            row |= {"name prefix": parts[0], "name suffix": parts[-1]}
        rows.append(row | {key.lower(): value for key, value, _ in fields if key})
    titles = list(dict.fromkeys(key for row in rows for key in row))[:100]
    return Table(source, titles, [[row.get(key, "") for key in titles] for row in rows])
