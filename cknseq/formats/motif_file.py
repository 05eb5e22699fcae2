"""Reads any motif file, telling its format by content, and the bundled JASPAR."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib.resources import as_file, files
from pathlib import Path

import numpy as np

from cknseq.errors import DataError
from cknseq.files.reading import Line, PathLike, TextFile
from cknseq.formats.jaspar import is_jaspar, parse_jaspar
from cknseq.formats.meme import parse_meme, parse_meme_xml
from cknseq.formats.plain_matrices import parse_plain_matrices
from cknseq.formats.table import split_line
from cknseq.formats.taxa import PARTS, TAXA
from cknseq.formats.transfac import is_matrix_header, parse_transfac
from cknseq.motifs.matrix import Motif


def read_motifs(path: PathLike) -> list[Motif]:
    """A MEME file may hold no motif, as `discover` writes it when it finds none."""
    file = TextFile(path)
    lines = [(number, text.strip()) for number, text in file.whole()]
    if not (lines and lines[0][1].startswith("<")):
        lines = list(_out_of_cells(lines))
    parse = _parser([text for _, text in lines])
    motifs = list(parse(lines, file.name))
    if not motifs and parse is not parse_meme:
        raise DataError(
            f"{file.name} holds no motifs; give a file in MEME, JASPAR, HOMER or TRANSFAC format"
        )
    return motifs


def is_taxon(database: PathLike) -> bool:
    return isinstance(database, str) and database in PARTS


def read_database(database: PathLike) -> list[Motif]:
    """A motif file, or the bundled JASPAR matrices of one of `PARTS`; each with its family."""
    if is_taxon(database):
        return _jaspar(*PARTS[str(database)])
    if re.fullmatch(r"\w+", str(database)) and not Path(database).exists():
        raise DataError(f"{database} is neither a file nor one of {', '.join(TAXA)}")
    if not (motifs := read_motifs(database)):
        raise DataError(f"{database} holds no motifs to compare with")
    return with_families(motifs)


def with_families(motifs: Sequence[Motif]) -> list[Motif]:
    """That of JASPAR's matrix with the same identifier, else the same name. Or else its own."""
    rows = sorted(_jaspar_rows(), key=lambda row: row[3] == "vertebrates")
    by_id = {row[1].split(".")[0]: row[4] for row in rows}
    by_name = {row[2].upper(): row[4] for row in rows}
    return [
        replace(
            one,
            family=one.family
            or by_id.get(one.name.split(".")[0])
            or by_name.get(one.factor.upper(), one.title),
        )
        for one in motifs
    ]


def _out_of_cells(lines: list[Line]) -> Iterator[Line]:
    """A spreadsheet gives every line its delimiter, and R puts quotes around cells."""
    marks = (one for one in ";," if all(one in text and "\t" not in text for _, text in lines))
    delimiter = next(marks, None)
    for number, text in lines:
        mark = delimiter or ("\t" if "\t" in text else " ")
        cells = split_line(text, mark) if delimiter or text[0] == '"' else [text]
        if joined := "\t".join(cells).strip(",;\t "):
            yield number, joined


def _parser(texts: list[str]) -> Callable[[Sequence[Line], str], Iterator[Motif]]:
    if texts and texts[0].startswith("<"):
        return parse_meme_xml
    if any(re.match(r"MEME\s+version|letter-probability", text) for text in texts):
        return parse_meme
    if is_jaspar(texts):
        return parse_jaspar
    return parse_transfac if any(map(is_matrix_header, texts)) else parse_plain_matrices


def _jaspar(taxon: str, year: str) -> list[Motif]:
    motifs = []
    for years, name, label, group, family, _, numbers in _jaspar_rows():
        if taxon in (group, "all") and year in years:
            counts = np.array(numbers.split(), np.float64).reshape(-1, 4)
            totals = counts.sum(axis=1, keepdims=True)
            motifs.append(Motif(name, counts / totals, label, round(totals.max()), family=family))
    return motifs


def _jaspar_rows() -> list[list[str]]:
    with as_file(files("cknseq.formats") / "jaspar_core.tsv.gz") as path:
        return [text.split("\t") for _, text in TextFile(path).whole() if text[0] != "#"]
