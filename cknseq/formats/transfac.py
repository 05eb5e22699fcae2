"""TRANSFAC's matrix format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.motif_text import build_motif, numbers, site_count
from cknseq.motifs.matrix import LETTERS, Motif


def format_transfac(motifs: Iterable[Motif]) -> str:
    return "".join(f"{line}\n" for motif in motifs for line in _lines(motif))


def parse_transfac(lines: Sequence[Line], source: str) -> Iterator[Motif]:
    records = (list(group) for ends, group in groupby(lines, _ends_record) if not ends)
    matrices = (record for record in records if any(is_matrix_header(text) for _, text in record))
    for count, record in enumerate(matrices, 1):
        yield _parse_record(record, f"matrix_{count}", source)


def is_matrix_header(text: str) -> bool:
    return bool(re.match(r"P[0O]\s", text))


def _ends_record(line: Line) -> bool:
    return line[1].startswith("//")


def _lines(motif: Motif) -> Iterator[str]:
    yield from (f"AC  {motif.name}", "XX", f"ID  {motif.name}", "XX")
    yield from (f"NA  {motif.title}", "XX")
    yield "P0  " + " ".join(f"{letter:>9}" for letter in LETTERS)
    rows = zip(site_count(motif) * motif.probabilities, motif.consensus, strict=True)
    for position, (counts, letter) in enumerate(rows, 1):
        yield f"{position:02d}  {' '.join(f'{count:9.2f}' for count in counts)}  {letter}"
    yield from ("XX", "//")


def _parse_record(record: list[Line], default_name: str, source: str) -> Motif:
    fields: dict[str, str] = {}
    rows: list[list[float]] = []
    order = list(LETTERS)
    for number, text in record:
        key, *words = text.split()
        if is_matrix_header(text):
            order = [word.upper().replace("U", "T") for word in words]
            if sorted(order) != list(LETTERS) or rows:
                problem = "expected one matrix, with columns A, C, G and T, before each '//'"
                raise DataError.at(source, number, problem)
        elif key.isdecimal():
            row = numbers(" ".join(words[:4])) or []
            if len(row) != 4:
                raise DataError.at(source, number, "a matrix row needs four numbers")
            rows.append([row[order.index(letter)] for letter in LETTERS])
        else:
            fields.setdefault(key, " ".join(words))
    name = fields.get("AC") or fields.get("ID") or default_name
    label = next((fields[key] for key in ("NA", "ID", "DE") if fields.get(key, name) != name), "")
    return build_motif(name, label, rows, record[0], source)
