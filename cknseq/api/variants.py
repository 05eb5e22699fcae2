"""The effects of variants."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from cknseq.api.arguments import ModelOrPath, as_weights, genome_for, window_for
from cknseq.api.comparing import database_for
from cknseq.backends.choice import choose_backend
from cknseq.backends.protocol import Backend
from cknseq.discovery.naming import close_matches, named
from cknseq.discovery.search import MotifSearch
from cknseq.files.reading import PathLike
from cknseq.formats.layouts import Choices, Columns
from cknseq.formats.objects import as_table
from cknseq.formats.tsv import distinct
from cknseq.formats.variants import Variant, read_variants
from cknseq.inference import settings
from cknseq.inference.alleles import OK, UNKNOWN_LETTERS, AlleleCutter
from cknseq.inference.effects import Effects
from cknseq.inference.scoring import score
from cknseq.model.weights import Weights
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Motif
from cknseq.options import Databases, MotifOptions
from cknseq.progress import progress

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_GIVEN = ["chrom", "pos", "id", "ref", "alt"]


def variants(
    model: ModelOrPath,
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
) -> "pd.DataFrame":
    """A row for each ALT allele, with score(ALT) − score(REF) for each task."""
    import pandas as pd

    arguments = layout, columns, task, window, database, seed, threads, device, backend
    return pd.concat(list(variant_tables(model, vcf, genome, *arguments)), ignore_index=True)


def variant_tables(
    model: ModelOrPath,
    vcf: "PathLike | pd.DataFrame",
    genome: PathLike,
    layout: str | None,
    columns: Columns | None,
    task: str | None,
    window: int | None,
    database: Databases,
    seed: int,
    threads: int | None,
    device: str,
    backend: str,
) -> Iterator["pd.DataFrame"]:
    """The table of `variants` in parts, of which there is at least one."""
    weights = as_weights(model, task)
    file, window = as_table(vcf), window_for(weights, window)
    size = max(
        1, min(settings.WINDOW_BASES // window, settings.VARIANT_SCORES // len(weights.tasks))
    )
    unread = read_variants(file, Choices(layout, columns))
    batch = list(islice(unread, size))
    if batch and batch[0].columns:
        log.info(f"{file.name} does not say which allele is REF, so the genome does: see alt_from")
    opened = genome_for(weights, genome)
    cutter = AlleleCutter(opened, window, weights.metadata.mask_lowercase, file.name)
    chosen = choose_backend(weights.architecture, backend, device, threads)
    effects = _effects(weights, cutter, database, chosen, seed)
    counts: Counter[str] = Counter()
    with progress("scoring", None, " alleles") as advance:
        while True:
            table, statuses = _table(batch, cutter, weights, effects, chosen)
            counts.update(statuses)
            advance(len(statuses))
            if not (batch := list(islice(unread, size))):
                break
            yield table
    cutter.refuse_if_none_is_placed()
    yield table
    _report(counts, cutter)


def _effects(
    model: Weights, cutter: AlleleCutter, database: Databases, backend: Backend, seed: int
) -> list[Effects]:
    count = min(settings.RANDOM_VARIANTS, 4 * settings.WINDOW_BASES // cutter.window)
    refs, alts = cutter.random_snvs(count, np.random.default_rng(seed))
    changes = score(model, alts, backend) - score(model, refs, backend)
    known = database_for(model.architecture.alphabet, database)
    keeps_names = database == MotifOptions.database
    return [
        Effects.of(
            _motifs(model.only(task), known, keeps_names), model.has_unstranded_motifs, column
        )
        for task, column in zip(model.tasks, changes.T, strict=True)
    ]


def _motifs(model: Weights, known: Database | None, keeps_names: bool) -> list[Motif]:
    """Those of the model's report. Without one, as from `train`, its untested motifs."""
    if (reported := model.metadata.motifs.get(model.tasks[0])) is None:
        return [finding.motif for finding in MotifSearch(model, known, MotifOptions()).raising()]
    if keeps_names:
        return reported
    bare = (Motif(motif.name, motif.probabilities, letters=motif.letters) for motif in reported)
    return [named(m, close_matches(m.probabilities, known), known, False)[0] for m in bare]


def _table(
    batch: list[Variant],
    cutter: AlleleCutter,
    model: Weights,
    effects: list[Effects],
    backend: Backend,
) -> tuple["pd.DataFrame", list[str]]:
    import pandas as pd

    alleles = cutter.cut(batch)
    before, after = (score(model, one.windows, backend) for one in (alleles.ref, alleles.alt))
    changes, rows = after - before, np.flatnonzero(alleles.statuses == OK)
    alleles.statuses[rows[np.isnan(changes[:, 0])]] = UNKNOWN_LETTERS
    scored, labels = [pd.DataFrame(changes, rows, list(model.tasks))], {}
    for number, (task, own) in enumerate(zip(model.tasks, effects, strict=True)):
        details = {"ref_score": before[:, number], **own.describe(alleles, changes[:, number])}
        labels[f"{task}_label"] = details.pop("label")
        scored.append(pd.DataFrame(details, rows).add_prefix(f"{task}_"))
    given = pd.DataFrame([one[:5] for one in alleles.variants], columns=_GIVEN)
    table = pd.concat([given.assign(status=alleles.statuses), *scored], axis=1)
    if batch and batch[0].columns:
        sources = pd.Series([one.columns[1] for one in alleles.variants], name="alt_from")
        table = pd.concat([table, sources.where(alleles.statuses == OK)], axis=1)
    table = pd.concat([table, pd.DataFrame(labels, rows)], axis=1)  # Later columns go last.
    table.columns = pd.Index(distinct(list(table.columns)))
    return table, alleles.statuses.tolist()


def _report(counts: Counter[str], cutter: AlleleCutter) -> None:
    log.info(f"{cutter.source}: {counts[OK]:,} of {counts.total():,} alleles are scored")
    if others := [f"{count:,} {status}" for status, count in counts.most_common() if status != OK]:
        example = f" ({cutter.example})" if cutter.example else ""
        log.warning(f"{cutter.source}: no score for {', '.join(others)}{example}")
