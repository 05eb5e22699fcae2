"""MEME's motif formats: minimal, and the full text and XML output of its programs.

Biopython rounds probability × nsites, which ruins a matrix of few sites.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import dropwhile, pairwise, takewhile
from xml.etree import ElementTree

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.motif_text import (
    Entry,
    Parsed,
    broken_row,
    build_motif,
    is_broken_row,
    numbers,
    site_count,
)
from cknseq.formats.tsv import scientific
from cknseq.motifs.matrix import LETTERS, RNA_LETTERS, Motif

_ENDS = re.compile(r"END\s+ALPHABET|\*{10}|MOTIF\s")
_WIDTH = re.compile(r"\swidth\s*=")
_RNA_BACKGROUND = re.compile(r"A\s+\S+\s+C\s+\S+\s+G\s+\S+\s+U\s")
_HEADER = """\
MEME version 4

ALPHABET= {letters}

{strands}Background letter frequencies
{background}

"""


def format_meme(motifs: Iterable[Motif], both_strands: bool = True, letters: str = LETTERS) -> str:
    """MEME's minimal format, in the layout that the MEME suite, Biopython and memelite read."""
    strands = f"strands: {'+ -' if both_strands else '+'}\n\n" if len(letters) == 4 else ""
    background = " ".join(f"{letter} {1 / len(letters):g}" for letter in letters)
    header = _HEADER.format(letters=letters, strands=strands, background=background)
    return header + "".join(map(_format_motif, motifs))


def parse_meme(lines: Sequence[Line], source: str) -> Iterator[Entry]:
    is_rna = _is_rna(lines, source)
    starts = [index for index, (_, text) in enumerate(lines) if re.match(r"MOTIF\s+\S", text)]
    for start, stop in pairwise([*starts, len(lines)]):
        yield partial(_parse_motif, lines[start:stop], source, is_rna)


def parse_meme_xml(lines: Sequence[Line], source: str) -> Iterator[Entry]:
    if re.match(r"(?i)<!doctype\s+html|<html", lines[0][1]):
        raise DataError(f"{source} is a web page; give the motifs' text or XML file")
    try:
        root = ElementTree.fromstring("\n".join(text for _, text in lines))
        is_rna = root.find(".//alphabet/letter[@symbol='U']") is not None
        letters = RNA_LETTERS if is_rna else LETTERS
        for motif in root.iter("motif"):
            arrays = motif.iterfind("probabilities/alphabet_matrix/alphabet_array")
            rows = [[float(value.text or "") for value in array] for array in arrays]
            rows += [[float(row.attrib[key]) for key in letters] for row in motif.iterfind("pos")]
            name = motif.get("name") or motif.attrib["id"]
            yield partial(build_motif, name, motif.get("alt", ""), rows, lines[0], source, is_rna)
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        problem = f"is not the XML of MEME or STREME for DNA or RNA ({error})"
        raise DataError(f"{source} {problem}") from error


def _is_rna(lines: Sequence[Line], source: str) -> bool:
    """Whether the alphabet is RNA's, by the word after `ALPHABET=` or a block of letters.

    Without either, the background's letters tell.
    """
    rest, letters = iter(lines), ""
    for number, text in rest:
        if word := re.match(r"ALPHABET\s*=\s*(\S+)", text):
            letters = word[1]
        elif re.match(r"ALPHABET\b", text):
            texts = dropwhile(_ENDS.match, (line for _, line in rest))
            block = takewhile(lambda line: not _ENDS.match(line), texts)
            bare = (re.sub(r'"[^"]*"|#.*', "", line) for line in block)
            halves = (half.split() for line in bare if "=" not in line for half in line.split("~"))
            letters = "".join(sorted(words[0] for words in halves if words and len(words[0]) == 1))
        else:
            if not letters and _RNA_BACKGROUND.match(text):
                letters = RNA_LETTERS
            continue
        if letters.upper() not in (LETTERS, RNA_LETTERS):
            raise DataError.at(source, number, f"the alphabet is {letters}, not DNA or RNA")
    return letters.upper() == RNA_LETTERS


def _format_motif(motif: Motif) -> str:
    lines = [
        f"MOTIF {motif.name} {motif.label}".rstrip(),
        f"letter-probability matrix: alength= {len(motif.letters)} w= {motif.width} "
        f"nsites= {site_count(motif)} E= {scientific(motif.log10_evalue or 0)}",
        *(" ".join(f"{value:.6f}" for value in row) for row in motif.probabilities),
    ]
    return "\n".join(lines) + "\n\n"


def _parse_motif(block: Sequence[Line], source: str, is_rna: bool) -> Parsed:
    _, name, *label = _WIDTH.split(block[0][1])[0].split()
    has_probabilities = any(text.startswith("letter-probability") for _, text in block)
    lines, title = iter(block), "letter-probability" if has_probabilities else "log-odds"
    summary = next((text for _, text in lines if text.startswith(title)), "")
    rows = []
    for line in lines:
        if (row := numbers(line[1])) is None:
            if is_broken_row(line[1]):
                raise broken_row(line[0], source)
            break
        rows.append(row)
    stated = dict(re.findall(r"\b(\w++)\s*+=\s*+(\d{1,15})\b", summary))
    if int(stated.get("w", len(rows))) != len(rows):
        problem = f"the motif {name!r} has {len(rows)} readable rows, where w= says {stated['w']}"
        raise DataError.at(source, block[0][0], problem)
    motif, remark, _ = build_motif(name, " ".join(label), rows, block[0], source, is_rna)
    return Parsed(replace(motif, sites=int(stated.get("nsites", 0)) or None), remark)
