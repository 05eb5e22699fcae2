"""The one matrix type behind every logo, export and match."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from Bio.Data.IUPACData import ambiguous_dna_values
from numpy.typing import NDArray

from cknseq.errors import DataError
from cknseq.motifs.information import information
from cknseq.motifs.symbols import factor_in, with_factors

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Matrix = NDArray[np.float64]

MOTIF_WIDTHS = (5, 30)  # Narrower is no motif, and wider is a repeat.
LETTERS, RNA_LETTERS = "ACGT", "ACGU"
IUPAC_LETTERS = "ACGTURYSWKMBDHVN"
_IUPAC = {letters: symbol for symbol, letters in ambiguous_dna_values.items()}


@dataclass(frozen=True, eq=False)
class Motif:
    """A named position probability matrix.

    Attributes:
        name: An identifier without spaces.
        probabilities: Shape (width, letters); each row sums to 1.
        label: A second name for people, such as the factor or the consensus.
        sites: How many sites the matrix was counted from, where it was.
        log10_evalue: The significance, where the motif was tested.
        threshold: The minimum score of a site, in bits against a uniform background.
        letters: What the columns stand for: ACGT, ACGU or the 20 amino acids.
        family: What such a site is commonly called, such as AP-1, where that is known.
        match: The name of the closest known motif, and `match_id` its identifier.
        parent: For a half-site, dimer or other variant, the name of the motif that it belongs to.
        usual_name: What the field calls its site, where it has a name. It is finer than `family`,
            as in "E-box (MYC/MAX)". `printed_name` is the tables' `label`.
        expressed: The factors with this site that are expected or expressed, highest first.
        former_family: What earlier releases called its family. It still finds the motif.
    """

    name: str
    probabilities: Matrix
    label: str = ""
    sites: int | None = None
    log10_evalue: float | None = None
    threshold: float | None = None
    letters: str = LETTERS
    family: str = ""
    match: str = ""
    match_id: str = ""
    parent: str = ""
    usual_name: str = ""
    expressed: tuple[str, ...] = ()
    former_family: str = field(default="", repr=False)

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def factor(self) -> str:
        """The title without what databases add to it, as in MAX_f1 or CTCF(Zf)/CD4."""
        return factor_in(self.title)

    @property
    def printed_name(self) -> str:
        """Its usual name with any expressed factors in brackets, or else its consensus."""
        return with_factors(self.usual_name, self.expressed) or self.core

    @property
    def width(self) -> int:
        return len(self.probabilities)

    @property
    def bits(self) -> float:
        """The information of all positions together."""
        return float(information(self.probabilities).sum())

    @property
    def consensus(self) -> str:
        if len(self.letters) == len(LETTERS):
            return consensus(self.probabilities).replace("T", self.letters[3])
        return "".join(
            self.letters[row.argmax()] if row.max() > 0.4 else "X" for row in self.probabilities
        )

    @property
    def core(self) -> str:
        """The consensus without its uninformative ends."""
        return self.consensus.strip("N" if len(self.letters) == len(LETTERS) else "X")

    def reverse_complement(self) -> Self:
        return replace(self, probabilities=reverse_complement(self.probabilities))

    def to_frame(self) -> "pd.DataFrame":
        """The probabilities, with a row for each position from 1 on."""
        import pandas as pd

        positions = pd.RangeIndex(1, self.width + 1, name="pos")
        return pd.DataFrame(self.probabilities.copy(), positions, list(self.letters))

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw its logo in bits, on these axes or on new ones. `style` goes to `logomaker.Logo`."""
        import logomaker

        from cknseq.motifs.logo import colours

        heights = self.to_frame() * information(self.probabilities)[:, None]
        usual = {"color_scheme": colours(self.letters), "figsize": (1 + 0.35 * self.width, 1.8)}
        axes = logomaker.Logo(heights, ax=ax, **usual | style).ax
        axes.set(ylim=(0, np.log2(len(self.letters))), ylabel="bits", xticks=heights.index)
        axes.spines[["top", "right"]].set_visible(False)
        return axes

    def to_biopython(self) -> Any:
        """A `Bio.motifs.jaspar.Motif`, whose counts add up to `sites`, or else to 100."""
        from Bio.motifs import jaspar

        columns = (self.probabilities * (self.sites or 100)).T.tolist()
        counts = dict(zip(self.letters, columns, strict=True))
        return jaspar.Motif(
            self.name, self.title, self.letters, counts=counts, tf_family=self.family or None
        )

    @classmethod
    def from_biopython(cls, motif: Any) -> Self:
        """From the counts of any `Bio.motifs.Motif`, without pseudocounts."""
        if getattr(motif, "counts", None) is None:
            raise DataError(f"{motif!r:.40} is no motif with counts")
        letters = "".join(sorted(motif.alphabet))
        counts = np.array([motif.counts[letter] for letter in letters], np.float64).T
        totals, label = counts.sum(1, keepdims=True), motif.name or ""
        if not (totals > 0).all() or (counts < 0).any():
            raise DataError(f"the motif {label!r} has a position without counts")
        name = "_".join((getattr(motif, "matrix_id", None) or label or "motif").split())
        sites = round(totals.max()) if totals.max() > 1.5 else None  # Or they are probabilities.
        return cls(name, counts / totals, label, sites, letters=letters)

    def __repr__(self) -> str:
        known = f", like {self.match}" if self.match else ""
        return f"<Motif {self.name}: {self.consensus}{known}>"

    def _repr_svg_(self) -> str:
        """What a notebook shows."""
        from cknseq.motifs.logo import logo_svg

        title = f"{self.name}: {self.printed_name}" if self.usual_name else self.title
        return logo_svg(self.probabilities, title, self.letters).decode().partition("\n")[2]


class Consensus(Motif):
    """A word of IUPAC letters as a motif. Its sites are its exact matches."""

    @classmethod
    def of(cls, word: str) -> Self:
        word = word.upper()
        allowed = np.array([bases_of(symbol) for symbol in word])
        letters = RNA_LETTERS if "U" in word else LETTERS
        return cls(word, allowed / allowed.sum(1, keepdims=True), letters=letters, family=word)


def bases_of(symbol: str) -> list[bool]:
    """Which of A, C, G and T an IUPAC letter stands for."""
    return [letter in ambiguous_dna_values[symbol.replace("U", "T")] for letter in LETTERS]


def centred(matrix: Matrix) -> Matrix:
    """The matrix less the uniform one."""
    return matrix - 1 / matrix.shape[-1]


def blurred(matrix: Matrix, fraction: float) -> Matrix:
    """The matrix with this fraction of the uniform one mixed in."""
    return (1 - fraction) * matrix + fraction / matrix.shape[-1]


def reverse_complement(matrix: Matrix) -> Matrix:
    return matrix[..., ::-1, ::-1].copy()


def consensus(probabilities: Matrix) -> str:
    """One letter where it dominates, an IUPAC letter where two do, and N elsewhere."""
    return "".join(_consensus_letter(row) for row in probabilities.tolist())


def _consensus_letter(row: list[float]) -> str:
    first, second = sorted(range(len(row)), key=row.__getitem__, reverse=True)[:2]
    if row[first] > 0.5 and row[first] > 2 * row[second]:
        return LETTERS[first]
    if row[first] + row[second] > 0.75:
        return _IUPAC["".join(sorted(LETTERS[first] + LETTERS[second]))]
    return "N"


def informative_span(probabilities: Matrix, edge_bits: float) -> slice:
    """The stretch whose information most exceeds `edge_bits` at each position."""
    return best_span(information(probabilities) - edge_bits)


def best_span(gains: NDArray[np.float64]) -> slice:
    """The stretch with the largest sum: a gap stays only if what lies beyond makes up for it."""
    totals = np.r_[0, np.cumsum(gains)]
    sums = totals[None, :] - totals[:, None]
    widths = np.arange(len(totals))[None, :] - np.arange(len(totals))[:, None]
    min_width, max_width = MOTIF_WIDTHS
    sums[(widths < min(min_width, len(gains))) | (widths > max_width)] = -np.inf
    return slice(*divmod(int(sums.argmax()), len(totals)))
