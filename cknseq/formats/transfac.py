"""TRANSFAC's matrix format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.motif_text import (
    Entry,
    Parsed,
    build_motif,
    numbers,
    read_with_biopython,
    site_count,
)
from cknseq.motifs.matrix import IUPAC_LETTERS, LETTERS, Motif


def format_transfac(motifs: Iterable[Motif]) -> str:
    return "".join(f"{line}\n" for motif in motifs for line in _lines(motif))


def parse_transfac(lines: Sequence[Line], source: str) -> Iterator[Entry]:
    groups = groupby(lines, lambda line: line[1].startswith("//"))
    for record in (list(group) for is_end, group in groups if not is_end):
        if any(is_matrix_header(text) or re.match(r"(AC|ID)\s", text) for _, text in record):
            yield partial(_parse_record, record, source)


def is_matrix_header(text: str) -> bool:
    return bool(re.match(r"P[0O]\s", text))


def _lines(motif: Motif) -> Iterator[str]:
    yield from (f"AC  {motif.name}", "XX", f"ID  {motif.name}", "XX")
    yield from (f"NA  {motif.title}", "XX")
    yield "P0  " + " ".join(f"{letter:>9}" for letter in LETTERS)
    rows = zip(site_count(motif) * motif.probabilities, motif.consensus, strict=True)
    for position, (counts, letter) in enumerate(rows, 1):
        yield f"{position:02d}  {' '.join(f'{count:9.2f}' for count in counts)}  {letter}"
    yield from ("XX", "//")


def _parse_record(record: list[Line], source: str) -> Parsed:
    fields = {key: " ".join(words) for key, *words in (text.split() for _, text in record[::-1])}
    texts = [_plain_row(text) for _, text in record if re.match(r"(P[0O]|\d+)\s", text)]
    if sum(map(is_matrix_header, texts)) > 1:
        raise DataError.at(source, record[0][0], "expected one matrix before each '//'")
    is_empty = all(map(is_matrix_header, texts))
    rows = [] if is_empty else read_with_biopython([*texts, "//"], "transfac", record[0], source)
    name = fields.get("AC") or fields.get("ID") or fields.get("NA", "")
    labels = fields.get("NA"), fields.get("ID"), _described(fields.get("DE", ""), name, len(rows))
    label = next((text for text in labels if text and text != name), "")
    is_rna = "U" in fields.get("P0", fields.get("PO", "")).upper()
    return build_motif(name, label, rows, record[0], source, is_rna)


def _described(description: str, name: str, width: int) -> str:
    """The factor in a DE line. RSAT writes the consensus there, or `ID NAME; from JASPAR`."""
    if len(description) >= width and not description.upper().strip(IUPAC_LETTERS + "-."):
        return ""
    return description.partition(";")[0].removeprefix(f"{name} ").strip()


def _plain_row(text: str) -> str:
    """A row without U and decimal commas, which Biopython does not know."""
    key, *words = text.upper().replace("U", "T").split()
    return "  ".join([key, *map(str, numbers(" ".join(words[:4])) or words)])
