"""The motifs that a user names: a file of any format, a folder, JASPAR, or a choice from these."""

import logging
import os
import re
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cknseq.errors import DataError
from cknseq.files.reading import Line, PathLike, TextFile
from cknseq.formats.cisbp import factor_tables, matrix_folder
from cknseq.formats.factor_table import read_factor_table
from cknseq.formats.jaspar import is_jaspar, parse_jaspar
from cknseq.formats.jaspar_core import bundled_motifs, with_families
from cknseq.formats.meme import parse_meme, parse_meme_xml
from cknseq.formats.motif_text import Entry, Parsed
from cknseq.formats.motif_words import chosen_from, consensus_motifs, motifs_of_words
from cknseq.formats.plain_matrices import parse_plain_matrices
from cknseq.formats.table import split_line
from cknseq.formats.taxa import PARTS
from cknseq.formats.transfac import is_matrix_header, parse_transfac
from cknseq.motifs.matrix import Motif
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

_SHOWN_FAULTS = 3


def read_motifs(path: PathLike) -> list[Motif]:
    """The motifs of a file or a folder. An entry that cannot be read is skipped, with a warning.

    A string that names no file may be a taxon of JASPAR, factors or consensus strings, as in
    `"CTCF,TGASTCA"`, or a choice, as in `"hocomoco.meme:CTCF"` and `"plants:ABI3"`.
    A MEME file may hold no motif, as `discover` writes it when it finds none.
    """
    if is_taxon(path) and not Path(path).is_file():
        return bundled_motifs(str(path))
    source, words = _split(path)
    if words is None:
        return _read_collection(source)
    if not source:
        return motifs_of_words(words)
    if source == "consensus":
        return consensus_motifs(words)
    return chosen_from(read_database(source), words, str(source))


def is_taxon(database: object) -> bool:
    return isinstance(database, str) and database in PARTS


def read_database(database: PathLike) -> list[Motif]:
    """As `read_motifs`, but at least one, and each with its family."""
    if is_taxon(database):
        return bundled_motifs(str(database))
    if not (motifs := read_motifs(database)):
        raise DataError(f"{database} holds no motifs to compare with")
    return with_families(motifs)


def motif_files(motifs: object) -> list[Path]:
    """The files that `read_motifs` would open, which no output may replace."""
    if isinstance(motifs, list | tuple):
        return [path for given in motifs for path in motif_files(given)]
    if not isinstance(motifs, str | os.PathLike) or not (source := _split(motifs)[0]):
        return []
    if not Path(source).is_dir():
        return [Path(source)]
    return _files_in(folder := matrix_folder(source)) + factor_tables(folder)


def _split(given: PathLike) -> tuple[PathLike, str | None]:
    """The collection and the words that choose from it. A name may hold colons too."""
    if not isinstance(given, str) or given == "-" or os.path.lexists(given):
        return given, None
    for colon in re.finditer(":", given):
        source = given[: colon.start()]
        if source == "consensus" or is_taxon(source) or os.path.lexists(source):
            return source, given[colon.end() :]
    return "", given


def _read_collection(path: PathLike) -> list[Motif]:
    if is_folder := path != "-" and Path(path).is_dir():
        path = matrix_folder(path)
    name = TextFile(path).name
    outcomes = _read_folder(path) if is_folder else list(_read_file(path, "matrix"))
    parsed = [outcome for outcome in outcomes if isinstance(outcome, Parsed)]
    faults = [outcome for outcome in outcomes if isinstance(outcome, DataError)]
    if is_folder:
        inner = [inner.name for inner in sorted(Path(path).glob("[!.]*/"))]
        unread = f"; the folders in it ({some_names(inner)}) are not read" * bool(inner)
        if not parsed:
            cause = f" ({faults[0]})" if faults else ""
            raise DataError(f"the folder {name} holds no motifs{cause}{unread}")
        log.info(f"{name} is a folder, whose files hold {len(parsed):,} motif(s){unread}")
    if faults and not parsed:
        raise faults[0]
    if faults:
        causes = [*map(str, faults[:_SHOWN_FAULTS]), "…"][: len(faults)]
        log.warning(
            f"{name}: {len(faults):,} of {len(outcomes):,} entries have no usable matrix, and are "
            f"skipped: {' | '.join(causes)}"
        )
    _report(parsed, name)
    motifs = [entry.motif for entry in parsed]
    return _with_factors(motifs, factor_tables(path)) if is_folder else motifs


def _with_factors(motifs: list[Motif], tables: list[Path]) -> list[Motif]:
    factors = dict(ChainMap(*map(read_factor_table, tables)))
    if count := sum(motif.name in factors for motif in motifs):
        names = some_names(table.name for table in tables)
        log.info(f"{count:,} motif(s) get their factors' names from {names}")
    return [replace(motif, label=motif.label or factors.get(motif.name, "")) for motif in motifs]


def _report(parsed: list[Parsed], source: str) -> None:
    subjects = defaultdict(list)
    for motif, remark, doubt in parsed:
        subjects[logging.INFO, remark].append(motif.name)
        subjects[logging.WARNING, doubt].append(motif.name)
    for (level, text), names in subjects.items():
        if text:
            log.log(level, f"{source}: {len(names):,} motif(s) ({some_names(names)}) are {text}")


def _read_folder(folder: PathLike) -> list[Parsed | DataError]:
    outcomes: list[Parsed | DataError] = []
    for path in sorted(set(_files_in(folder)) - set(factor_tables(folder))):
        try:
            outcomes += list(_read_file(path, _stem(path)))
        except DataError as error:
            outcomes.append(error)
    return outcomes


def _files_in(folder: PathLike) -> list[Path]:
    try:
        paths = sorted(Path(folder).iterdir())
        return [path for path in paths if path.name[0] != "." and path.is_file()]
    except OSError as error:
        raise DataError.unreadable(folder, error) from error


def _read_file(path: PathLike, prefix: str) -> Iterator[Parsed | DataError]:
    """A file's motifs and faults. An unnamed matrix takes the file's name, or else a number."""
    file = TextFile(path)
    lines = [(number, text.strip()) for number, text in file.whole()]
    if not (lines and lines[0][1].startswith("<")):
        lines = list(_out_of_cells(lines))
    parse = _parser([text for _, text in lines])
    entries = list(parse(lines, file.name))
    if not entries and parse is not parse_meme:
        raise DataError(
            f"{file.name} holds no motifs; give a file in MEME, JASPAR, HOMER or TRANSFAC format"
        )
    is_alone = len(entries) == 1 and Path(path).is_file()
    for number, entry in enumerate(entries, 1):
        try:
            parsed = entry()
        except DataError as error:
            yield error
        else:
            name = parsed.motif.name or (_stem(path) if is_alone else f"{prefix}_{number}")
            yield parsed._replace(motif=replace(parsed.motif, name=name))


def _stem(path: PathLike) -> str:
    """A file's name as a motif's: CIS-BP's M1_2.00.txt is M1_2.00, with or without its suffix."""
    stem = re.sub(r"(?<=.)(\.[A-Za-z]+)?(\.(gz|bz2|xz|zst|zip))?$", "", Path(path).name, count=1)
    return "_".join(stem.split()) or "matrix"


def _out_of_cells(lines: list[Line]) -> Iterator[Line]:
    """The lines without the delimiters of a spreadsheet, and without R's quotes around cells."""
    marks = (mark for mark in ";," if all(mark in text and "\t" not in text for _, text in lines))
    delimiter = next(marks, None)
    for number, text in lines:
        mark = delimiter or ("\t" if "\t" in text else " ")
        cells = split_line(text, mark) if delimiter or text[0] == '"' else [text]
        if joined := "\t".join(cells).strip(",;\t "):
            yield number, joined


def _parser(texts: list[str]) -> Callable[[Sequence[Line], str], Iterator[Entry]]:
    if texts and texts[0].startswith("<"):
        return parse_meme_xml
    if any(re.match(r"MEME\s+version|letter-probability", text) for text in texts):
        return parse_meme
    if is_jaspar(texts):
        return parse_jaspar
    return parse_transfac if any(map(is_matrix_header, texts)) else parse_plain_matrices
