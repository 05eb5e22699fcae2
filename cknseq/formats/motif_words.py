"""Motifs that are given as words: names of factors, and consensus strings."""

import logging
import re
from collections.abc import Iterable, Sequence

from cknseq.errors import DataError
from cknseq.formats.jaspar_core import bundled_motifs
from cknseq.formats.taxa import TAXA
from cknseq.limits import MAX_MOTIF_WIDTH
from cknseq.motifs.matrix import IUPAC_LETTERS, Consensus, Motif
from cknseq.motifs.names import Names
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

_MIN_CONSENSUS = 4  # Letters; a shorter word is more likely a name.


def motifs_of_words(text: str) -> list[Motif]:
    """The motifs of words that are names in JASPAR, vertebrates first, or consensus strings."""
    collections = {taxon: Names(bundled_motifs(taxon)) for taxon in ("vertebrates", "all")}
    motifs = []
    for word in _words(text):
        is_path = word.strip("./\\~") != word
        found = ((taxon, names.closest(word)) for taxon, names in collections.items())
        taxon, named = next((pair for pair in found if pair[1] and not is_path), ("", []))
        if named:
            _announce(word, named, f"JASPAR ({taxon})")
            if _is_iupac(word):
                log.warning(
                    f"{word} is read as a name, though it is a consensus too; write "
                    f"consensus:{word} or {taxon}:{word} to choose"
                )
        elif _looks_like_a_consensus(word):
            log.info(f"{word} is no file and no name in JASPAR, and is read as a consensus")
        else:
            raise _unknown(text, word, collections["all"])
        motifs += named or consensus_motifs(word)
    return _each_once(motifs)


def chosen_from(motifs: Sequence[Motif], text: str, source: str) -> list[Motif]:
    names, chosen = Names(motifs), []
    for word in _words(text):
        if not (named := names.closest(word)):
            known = names.similar(word) or (motif.title for motif in motifs)
            raise DataError(f"{source} has no motif named {word!r}; it has {some_names(known)}")
        _announce(word, named, source)
        chosen += named
    return list(dict.fromkeys(chosen))


def consensus_motifs(text: str) -> list[Motif]:
    for word in (words := _words(text)):
        if not _is_iupac(word) or len(word) > MAX_MOTIF_WIDTH or not word.upper().strip("N"):
            raise DataError(
                f"{word[:50]!r} is no consensus; give up to {MAX_MOTIF_WIDTH} of the IUPAC letters "
                f"{IUPAC_LETTERS}, not all of them N"
            )
    return _each_once(map(Consensus.of, words))


def _words(text: str) -> list[str]:
    """The words between commas. HOMER's names hold some in brackets, as in Oct4(POU,Homeobox)."""
    return [word.strip() for word in re.split(r",(?![^()]*+\))", text.strip(","))]


def _is_iupac(word: str) -> bool:
    return word.isascii() and word.isalpha() and not word.upper().strip(IUPAC_LETTERS)


def _looks_like_a_consensus(word: str) -> bool:
    """Whether a word is a consensus. A missing file, such as `mydata`, is IUPAC letters too."""
    telling = word if word.isupper() else re.findall("(?i)[ACGTU]", word)
    return _is_iupac(word) and len(telling) >= _MIN_CONSENSUS


def _announce(word: str, named: Sequence[Motif], source: str) -> None:
    titles = some_names(f"{motif.name} {motif.label}".strip() for motif in named)
    log.info(f"{word} is {len(named):,} motif(s) of {source}: {titles}")


def _unknown(text: str, word: str, names: Names) -> DataError:
    problem = f"cannot read {text}: No such file or directory"
    if re.search(r"[/\\]|\.[A-Za-z]", word):
        return DataError(problem)
    problem += f". Nor is {word!r} a consensus, a name in JASPAR or one of {', '.join(TAXA)}"
    if similar := names.similar(word):
        problem += f"; similar names are {', '.join(similar)}"
    return DataError(problem + f"; for a consensus, write consensus:{word}" * _is_iupac(word))


def _each_once(motifs: Iterable[Motif]) -> list[Motif]:
    return list({motif.name: motif for motif in motifs}.values())
