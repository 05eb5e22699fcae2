"""Finding motifs by what users call them: an identifier, a factor or a family."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence

from cknseq.motifs.matrix import Motif
from cknseq.motifs.symbols import factor_in, plain, symbols_in


class Names:
    """An index of motifs. Case and punctuation are ignored, and a factor has all of its names."""

    def __init__(self, motifs: Sequence[Motif]) -> None:
        self._motifs = motifs
        self._own, self._dimers, self._families = (
            defaultdict[str, list[Motif]](list) for _ in range(3)
        )
        for motif in motifs:
            symbols = symbols_in(motif.title)
            unversioned = re.sub(r"^(MA\d{4})\.\d+$", r"\1", motif.name)
            spellings = map(plain, (motif.name, unversioned, motif.title, motif.factor))
            parts = [part for part in motif.family.split("/") if len(part) > 1]
            families = map(plain, (motif.family, motif.former_family, motif.usual_name, *parts))
            for index, keys in (
                (self._own, {*spellings, _joined(symbols)}),
                (self._dimers, set(symbols if len(symbols) > 1 else ())),
                (self._families, set(families)),
            ):
                for key in keys - {""}:
                    index[key].append(motif)

    def own(self, name: str) -> list[Motif]:
        """The motifs with this identifier, or of this factor alone."""
        return _found(self._own, name)

    def in_dimers(self, name: str) -> list[Motif]:
        return _found(self._dimers, name)

    def in_family(self, name: str) -> list[Motif]:
        return _found(self._families, name)

    def closest(self, name: str) -> list[Motif]:
        """The factor's own motifs, or else its dimers', or else its family's."""
        return self.own(name) or self.in_dimers(name) or self.in_family(name)

    def similar(self, name: str) -> list[str]:
        """Names that a mistyped one may stand for."""
        if re.fullmatch(r"(?i)MA\d{4}\.\d+", name):  # Another version of the matrix.
            return [motif.name for motif in self.own(name.partition(".")[0])]
        known = dict.fromkeys(motif.factor.upper() for motif in self._motifs)
        return difflib.get_close_matches(name.upper(), known, 3, 0.75)


def _found(index: dict[str, list[Motif]], name: str) -> list[Motif]:
    """The motifs of the whole name. Were it cut, a missing CTCF.meme would pass for CTCF."""
    keys = plain(name), _joined(symbols_in(name) if factor_in(name) == name else ())
    return list(dict.fromkeys(motif for key in keys for motif in index.get(key, ())))


def _joined(symbols: Sequence[str]) -> str:
    return "::".join(sorted(symbols))
