"""A VCF as the input of `explain`."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from cknseq.api.arguments import window_for
from cknseq.api.variant_scorers import Models, ScorerOptions, model_scorer
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike, TextFile
from cknseq.formats.variants import read_variants
from cknseq.inference.alleles import Alleles
from cknseq.inference.effects import ModelEffects
from cknseq.inference.top_variants import TopVariants
from cknseq.model.weights import Weights
from cknseq.sequences import Records, Sequences

if TYPE_CHECKING:
    from cknseq.api.explaining import ExplainArguments


class ExplainedVariants(NamedTuple):
    """A VCF's alleles that can be scored, with REF and then ALT of each as `records`."""

    effects: ModelEffects
    alleles: Alleles
    records: Records

    @classmethod
    def of(cls, model: Weights, vcf: PathLike, given: "ExplainArguments", max_bases: int) -> Self:
        file = TextFile(vcf)
        if given.genome is None:
            raise OptionError(f"{file.name} holds variants, not sequences; add --genome")
        options = ScorerOptions(
            window=window_for(model, given.window),
            threads=given.threads,
            device=given.device,
            backend=given.backend,
        )
        scorer = model_scorer(
            Models([model]), given.genome, file.name, options, given.mask_lowercase
        )
        cutter = scorer.cutter
        unread = read_variants(file, given.choices)
        variants = list(islice(unread, limit := max_bases // (2 * cutter.window)))
        if next(unread, None):
            raise DataError(f"{file.name} has over {limit:,} alleles; explain them in parts")
        alleles = cutter.cut(variants)
        cutter.sum_up(Counter(alleles.statuses.tolist()))
        if not (count := len(alleles.rows)):
            raise DataError(f"{file.name} has no allele that can be explained")
        names = [
            "{0}:{1}:{3}:{4} {side}".format(*alleles.variants[row], side=side)
            for row in alleles.rows.tolist()
            for side in ("REF", "ALT")
        ]
        both = Sequences.join([allele.windows for allele in alleles.pair])
        interleaved = both[np.arange(2 * count).reshape(2, count).T.ravel()]
        records = Records(names, interleaved, None, file.name, file.digest.hexdigest())
        return cls(scorer.effects, alleles, records)

    def pictures(self, count: int, formats: Sequence[str]) -> dict[str, bytes]:
        """The pictures of the alleles with the largest impact, named after their REF's row."""
        from cknseq.report.variants import draw

        effects, top = self.effects, TopVariants(count)
        top.add(self.alleles, effects.describe(self.alleles.pair))
        return {
            f"logos/variant_{2 * ranked.effects[0]['allele']}.{suffix}": image
            for ranked in top.ranked
            for suffix, image in draw(ranked, effects, formats).items()
        }
