"""The effects of variants."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from cknseq.api.arguments import check_output_folder
from cknseq.api.comparing import Motifs
from cknseq.api.public import public
from cknseq.api.variant_scorers import Scorer, ScorerOptions, model_scorer, models_in, motif_scorer
from cknseq.errors import OptionError
from cknseq.files.ownership import write_results
from cknseq.files.reading import PathLike
from cknseq.formats.objects import as_table
from cknseq.formats.tsv import Numeral
from cknseq.formats.variants import read_variants
from cknseq.inference.alleles import OK, UNKNOWN_LETTERS
from cknseq.inference.effects import ModelEffects
from cknseq.inference.known_effects import KnownEffects
from cknseq.inference.top_variants import TopVariants
from cknseq.options import (
    DRAWN_VARIANTS,
    ColumnOptions,
    ImageOptions,
    ModelOrPath,
    as_tuple,
    within,
)
from cknseq.progress import progress
from cknseq.report.variant_tables import long_table, wide_table

log = logging.getLogger(__name__)

REPORT_FILES = "report.html", "top.tsv"


class VariantArguments(ImageOptions, ScorerOptions, ColumnOptions, kw_only=False):
    model: "ModelOrPath | Motifs"
    vcf: "PathLike | pd.DataFrame"
    genome: PathLike
    _: KW_ONLY
    keep: str | Sequence[str | int] = ()
    lookup: PathLike | None = None
    long: bool = False
    all_alleles: bool = False
    report: PathLike | None = None
    top: int = within(DRAWN_VARIANTS, (1, 1000))


@public(VariantArguments, order="window seed keep p_value strands all_alleles formats")
def variants(given: VariantArguments) -> pd.DataFrame:
    """What each ALT allele does to a model's scores, or to the sites of known motifs.

    Args:
        model: A model or a results folder, also of `batch`: a row for each allele. Or motifs, as
            `sites` takes them: a row for each allele and motif that has a site over it.
        keep: Columns of the input to carry along: titles, numbers, or fields such as INFO/AF.
        lookup: A VCF in which the input's identifiers are looked up.
        long: With a model, a row for each allele and task.
        p_value: With motifs, as in `sites`, and so are `background` and `strands`.
        all_alleles: With motifs, also a row for each allele that has no site or no score.
        report: A folder for a page that draws the `top` alleles, as SVG and in `formats`.
    """
    tables = list(variant_tables(given))
    table = pd.concat([part for part in tables if len(part)] or tables[:1], ignore_index=True)
    for title in table.columns[len(table.columns) - len(as_tuple(given.keep)) :]:
        if all(type(cell) is Numeral or cell in (None, ".", "NA") for cell in table[title]):
            with suppress(ValueError):  # Decimal commas stay text.
                table[title] = pd.to_numeric(table[title].replace([".", "NA"], None))
    return table


def variant_tables(given: VariantArguments) -> Iterator[pd.DataFrame]:
    """The table of `variants` in parts, of which there is at least one."""
    _check_report(given)
    models = models_in(given.model, given.task)
    file = as_table(given.vcf)
    keep = as_tuple(given.keep)
    unread = read_variants(file, given.choices, keep, given.lookup)
    batch = list(islice(unread, 1))  # A bad file fails before the work.
    if batch and batch[0].columns:
        log.info(f"{file.name} does not say which allele is REF, so the genome does: see alt_from")
    scorer: Scorer[ModelEffects] | Scorer[KnownEffects]
    if models:
        given.ignore("all_alleles", "with a model, whose table has every allele")
        scorer = model_scorer(models, given.genome, file.name, given)
    else:
        given.ignore("long seed device backend", "with motifs in place of a model")
        scorer = motif_scorer(given.model, given.genome, file.name, given)
    effects, cutter, size = scorer.effects, scorer.cutter, scorer.batch_size
    batch += islice(unread, size - 1)
    kept = [f"column_{title}" if title.isdecimal() else title for title in map(str, keep)]
    counts = Counter[str]()
    top = TopVariants(0 if given.report is None else given.top)
    with progress("scoring", None, " alleles") as advance:
        while True:
            alleles = cutter.cut(batch)
            columns = effects.describe(alleles.pair)
            unscored = columns["allele"][np.isnan(columns["change"])]
            alleles.statuses[alleles.rows[unscored]] = UNKNOWN_LETTERS
            if isinstance(effects, ModelEffects) and not given.long:
                table = wide_table(alleles, columns, [task.task for task in effects.tasks], kept)
            else:
                table = long_table(alleles, columns, kept, given.all_alleles or bool(models))
            top.add(alleles, columns)
            counts.update(alleles.statuses.tolist())
            advance(len(batch))
            if not (batch := list(islice(unread, size))):
                break
            yield table
    unscored_words = cutter.sum_up(counts)
    if given.report is not None:
        from cknseq.report.variants import LOOKALIKES, Run, render_files

        name = Path(given.model).name if isinstance(given.model, str | os.PathLike) else ""
        run = Run(Path(file.name).name, name, counts[OK], counts.total(), unscored_words, kept)
        files = render_files(top.ranked, effects, run, given.formats)
        write_results(given.report, files, "variants", LOOKALIKES)
        log.info(f"wrote {Path(given.report, 'report.html')}")
    yield table


def _check_report(given: VariantArguments) -> None:
    report = given.report
    check_output_folder(report, REPORT_FILES, given.model, given.vcf, given.genome, given.lookup)
    if report is None:
        given.refuse("top formats", "--report DIR")
    elif Path(report, "motifs.meme").exists():
        raise OptionError(f"{report} has the report of another command; give --report a new folder")
