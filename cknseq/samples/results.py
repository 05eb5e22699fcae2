"""What `activity` found."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from cknseq.discovery.naming import RELATIVES_CORRELATION, SAME_MOTIF
from cknseq.model.weights import Weights
from cknseq.motifs.alignment import mutual_correlations
from cknseq.motifs.matrix import Motif
from cknseq.motifs.textbook import textbook_sites
from cknseq.samples.measuring import Activities
from cknseq.samples.normalisation import Normalised
from cknseq.sequences import Floats

MOTIFS_IN_MODEL = 10


@dataclass(frozen=True, eq=False)
class MeasuredMotif:
    """A group's representative.

    Attributes:
        relatives: The known matrices that it stands for.
        found_in: For a discovered one, the samples in whose rows it passed the test.
    """

    motif: Motif
    relatives: list[Motif]
    found_in: list[str] = field(default_factory=list)
    flags: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        return "discovered" if self.found_in else "known"

    @property
    def label(self) -> str:
        return self.motif.printed_name

    def with_relatives(self, relatives: list[Motif]) -> Self:
        """With these known matrices, strongest first. The first that nearly matches best names it.

        So the table decides between families that a matrix leaves open, such as C/EBP and ATF4.
        """
        motif = self.motif
        is_textbook = any(site.usual_name == motif.usual_name for site in textbook_sites())
        if self.found_in and motif.match and relatives and not is_textbook:
            matrices = [relative.probabilities for relative in relatives]
            likeness = mutual_correlations(motif.probabilities, matrices)
            is_near = likeness >= max(likeness.max() - RELATIVES_CORRELATION, SAME_MOTIF)
            if is_near.any():
                first = relatives[int(is_near.argmax())]
                motif = replace(motif, family=first.family, usual_name=first.usual_name)
                motif = replace(motif, expressed=first.expressed)
        return replace(self, motif=motif, relatives=relatives)

    @property
    def named(self) -> Motif:
        """The motif with its match, which for a known matrix is itself."""
        return replace(self.motif, match=self.match[0], match_id=self.match[1])

    @property
    def match(self) -> tuple[str, str]:
        """The name and identifier of the closest known matrix, which may be itself."""
        motif = self.motif
        return (motif.match, motif.match_id) if self.found_in else (motif.title, motif.name)


@dataclass(frozen=True, eq=False)
class ActivityResults:
    """All that `activity` reports. `motifs` are the rows of `activities`.

    Attributes:
        origin: The input's name, size and digest.
        deviations: For single cells, shape (cells, motifs).
    """

    table: Normalised
    origin: dict[str, Any]
    motifs: list[MeasuredMotif]
    activities: Activities
    both_strands: bool
    model: Weights | None
    cells: list[str] = field(default_factory=list)
    deviations: Floats | None = None

    @property
    def discovered(self) -> list[MeasuredMotif]:
        return [measured for measured in self.motifs if measured.found_in]

    @property
    def held_out(self) -> dict[str, dict[str, Any]]:
        """The model's test, by sample."""
        assessments = self.model.metadata.assessments if self.model else {}
        return {sample: assessment.scores for sample, assessment in assessments.items()}

    def with_motifs_in_model(self) -> Self:
        """With each sample's highest motifs stored in the model, for `variants` to name sites."""
        highest = {
            sample: [self.motifs[row].named for row in self.top_motifs(number, 1, MOTIFS_IN_MODEL)]
            for number, sample in enumerate(self.table.samples)
        }
        return replace(self, model=self.model.with_motifs(highest)) if self.model else self

    def top_motifs(self, sample: int, sign: int, count: int) -> list[int]:
        """The rows of the significant motifs that are highest in a sample, or lowest for −1."""
        z = sign * self.activities.z[:, sample] * self.activities.is_significant[:, sample]
        return [row for row in (-z).argsort(kind="stable")[:count].tolist() if z[row] > 0]
