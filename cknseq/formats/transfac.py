"""TRANSFAC's matrix format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.motif_text import build_motif, numbers, read_with_biopython, site_count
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
    fields = {key: " ".join(words) for key, *words in (text.split() for _, text in record[::-1])}
    texts = [_plain_row(text) for _, text in record if re.match(r"(P[0O]|\d+)\s", text)]
    if sum(map(is_matrix_header, texts)) > 1:
        raise DataError.at(source, record[0][0], "expected one matrix before each '//'")
    rows = read_with_biopython([*texts, "//"], "transfac", record[0], source)
    name = fields.get("AC") or fields.get("ID") or default_name
    label = next((fields[key] for key in ("NA", "ID", "DE") if fields.get(key, name) != name), "")
    return build_motif(name, label, rows, record[0], source)


def _plain_row(text: str) -> str:
    """Biopython knows neither U nor decimal commas."""
    key, *words = text.upper().replace("U", "T").split()
    return "  ".join([key, *map(str, numbers(" ".join(words[:4])) or words)])
