"""The effects of variants."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cknseq.api.arguments import ModelOrPath, check_output_folder
from cknseq.api.comparing import Motifs
from cknseq.api.variant_scorers import model_scorer, models_in, motif_scorer
from cknseq.errors import OptionError
from cknseq.files.ownership import write_results
from cknseq.files.reading import PathLike
from cknseq.formats.layouts import Choices, Columns
from cknseq.formats.objects import as_table
from cknseq.formats.tsv import Numeral
from cknseq.formats.variants import read_variants
from cknseq.inference.alleles import OK, UNKNOWN_LETTERS, AlleleCutter
from cknseq.inference.effects import ModelEffects
from cknseq.inference.top_variants import TopVariants
from cknseq.options import (
    DRAWN_VARIANTS,
    Databases,
    MotifOptions,
    VariantOptions,
    as_tuple,
    options_from,
)
from cknseq.progress import progress

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

REPORT_FILES = "report.html", "top.tsv"


def variants(
    model: "ModelOrPath | Motifs",
    vcf: "PathLike | pd.DataFrame",
    genome: PathLike,
    *,
    layout: str | None = None,
    columns: Columns | None = None,
    task: str | None = None,
    window: int | None = None,
    database: Databases = MotifOptions.database,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    backend: str = "auto",
    keep: str | Sequence[str | int] = (),
    lookup: PathLike | None = None,
    long: bool = False,
    p_value: float | None = None,
    background: str | float = "uniform",
    strands: str | None = None,
    all_alleles: bool = False,
    report: PathLike | None = None,
    top: int = DRAWN_VARIANTS,
    formats: Sequence[str] = (),
) -> "pd.DataFrame":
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
    options = options_from(VariantOptions, locals())
    import pandas as pd

    tables = list(variant_tables(model, vcf, genome, options))
    table = pd.concat([part for part in tables if len(part)] or tables[:1], ignore_index=True)
    for title in table.columns[len(table.columns) - len(as_tuple(keep)) :]:
        if all(type(cell) is Numeral or cell in (None, ".", "NA") for cell in table[title]):
            with suppress(ValueError):  # Decimal commas stay text.
                table[title] = pd.to_numeric(table[title].replace([".", "NA"], None))
    return table


def variant_tables(
    model: "ModelOrPath | Motifs",
    vcf: "PathLike | pd.DataFrame",
    genome: PathLike,
    options: VariantOptions,
) -> Iterator["pd.DataFrame"]:
    """The table of `variants` in parts, of which there is at least one."""
    from cknseq.report.variant_tables import long_table, wide_table

    _check_report(options.report, model, vcf, genome, options.lookup)
    models, file, keep = models_in(model, options.task), as_table(vcf), as_tuple(options.keep)
    unread = read_variants(file, Choices(options.layout, options.columns), keep, options.lookup)
    batch = list(islice(unread, 1))  # A bad file fails before the work.
    if batch and batch[0].columns:
        log.info(f"{file.name} does not say which allele is REF, so the genome does: see alt_from")
    scorer = (
        model_scorer(models, genome, file.name, options)
        if models
        else motif_scorer(model, genome, file.name, options)
    )
    effects, cutter, size = scorer.effects, scorer.cutter, scorer.batch_size
    batch += islice(unread, size - 1)
    kept = [f"column_{one}" if str(one).isdecimal() else str(one) for one in keep]
    counts, top = Counter[str](), TopVariants(0 if options.report is None else options.top)
    with progress("scoring", None, " alleles") as advance:
        while True:
            alleles = cutter.cut(batch)
            columns = effects.describe(alleles.pair)
            unscored = columns["allele"][np.isnan(columns["change"])]
            alleles.statuses[alleles.rows[unscored]] = UNKNOWN_LETTERS
            if isinstance(effects, ModelEffects) and not options.long:
                table = wide_table(alleles, columns, [one.task for one in effects.tasks], kept)
            else:
                table = long_table(alleles, columns, kept, options.all_alleles or bool(models))
            top.add(alleles, columns)
            counts.update(alleles.statuses.tolist())
            advance(len(batch))
            if not (batch := list(islice(unread, size))):
                break
            yield table
    cutter.refuse_if_none_is_placed()
    unscored_words = log_statuses(counts, cutter)
    if options.report is not None:
        from cknseq.report.variants import LOOKALIKES, Run, render_files

        name = Path(model).name if isinstance(model, str | os.PathLike) else ""
        run = Run(Path(file.name).name, name, counts[OK], counts.total(), unscored_words, kept)
        files = render_files(top.ranked, effects, run, options.formats)
        write_results(options.report, files, "variants", LOOKALIKES)
        log.info(f"wrote {Path(options.report, 'report.html')}")
    yield table


def log_statuses(counts: Counter[str], cutter: AlleleCutter) -> str:
    """Also gives the counts of those without a score, in words."""
    log.info(f"{cutter.source}: {counts[OK]:,} of {counts.total():,} alleles are scored")
    if insertions := cutter.checks["insertions"]:
        log.info(f"{cutter.source}: {insertions:,} with REF '-' are inserted after their position")
    others = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common() if kind != OK)
    if others:
        example = f" ({cutter.example})" if cutter.example else ""
        log.warning(f"{cutter.source}: no score for {others}{example}")
    return others


def _check_report(report: PathLike | None, *inputs: object) -> None:
    check_output_folder(report, REPORT_FILES, *inputs)
    if report is not None and Path(report, "motifs.meme").exists():
        raise OptionError(f"{report} has the report of another command; give --report a new folder")
