"""The effects of variants."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from cknseq.analysis.alleles import OK, UNKNOWN_LETTERS, AlleleCutter
from cknseq.analysis.discovery import MotifSearch
from cknseq.analysis.effects import Effects
from cknseq.api.arguments import as_model, genome_for, one_task, window_for
from cknseq.api.comparing import database_for
from cknseq.files.reading import PathLike, TextFile
from cknseq.formats.vcf import Variant, read_variants
from cknseq.fused.backend import Backend, choose_backend
from cknseq.model.network import Model
from cknseq.model.scoring import on_device, score
from cknseq.options import MotifOptions

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_RANDOM_VARIANTS = 20_000
_LETTERS_AT_ONCE = 5_000_000
_CELLS_AT_ONCE = 500_000


def variants(
    model: Model | PathLike, vcf: PathLike, genome: PathLike, **options: Any
) -> "pd.DataFrame":
    """A row for each ALT allele, with score(ALT) − score(REF) for each task.

    Args:
        options: `task`, `window`, `database`, `seed`, `threads`, `device` and `backend`.
    """
    import pandas as pd

    return pd.concat(list(variant_tables(model, vcf, genome, **options)), ignore_index=True)


def variant_tables(
    model: Model | PathLike,
    vcf: PathLike,
    genome: PathLike,
    *,
    task: str | None = None,
    window: int | None = None,
    database: PathLike = MotifOptions.database,
    seed: int = 0,
    **compute: Any,
) -> Iterator["pd.DataFrame"]:
    """The table of `variants` in parts, of which there is at least one."""
    model = as_model(model) if task is None else one_task(as_model(model), task)
    file, window = TextFile(vcf), window_for(model, window)
    size = max(1, min(_LETTERS_AT_ONCE // window, _CELLS_AT_ONCE // len(model.tasks)))
    unread = read_variants(file)
    batch = list(islice(unread, size))
    cutter = AlleleCutter(genome_for(model, genome), window, model.masks_lowercase, file.name)
    backend = choose_backend(model.first_layer, **compute)
    model = on_device(model, backend)
    effects = _effects(model, cutter, database, backend, seed)
    counts: Counter[str] = Counter()
    while True:
        table, statuses = _table(batch, cutter, model, effects, backend)
        counts.update(statuses)
        if not (batch := list(islice(unread, size))):
            break
        yield table
    cutter.refuse_if_none_is_placed()
    yield table
    _report(counts, cutter)


def _effects(
    model: Model, cutter: AlleleCutter, database: PathLike, backend: Backend, seed: int
) -> list[Effects]:
    count = min(_RANDOM_VARIANTS, 4 * _LETTERS_AT_ONCE // cutter.window)
    refs, alts = cutter.random_snvs(count, np.random.default_rng(seed))
    with backend.active():
        changes = score(model, alts, backend) - score(model, refs, backend)
    named = database_for(model.architecture.alphabet, database)
    return [
        Effects.of(MotifSearch(model.only(task), named, MotifOptions()), column)
        for task, column in zip(model.tasks, changes.T, strict=True)
    ]


def _table(
    batch: list[Variant],
    cutter: AlleleCutter,
    model: Model,
    effects: list[Effects],
    backend: Backend,
) -> tuple["pd.DataFrame", list[str]]:
    import pandas as pd

    alleles = cutter.cut(batch)
    with backend.active():
        before, after = (score(model, one.windows, backend) for one in (alleles.ref, alleles.alt))
    changes, rows = after - before, np.flatnonzero(alleles.statuses == OK)
    alleles.statuses[rows[np.isnan(changes[:, 0])]] = UNKNOWN_LETTERS
    scored = [pd.DataFrame(changes, rows, list(model.tasks))]
    for number, (task, own) in enumerate(zip(model.tasks, effects, strict=True)):
        details = {"ref_score": before[:, number], **own.describe(alleles, changes[:, number])}
        scored.append(pd.DataFrame(details, rows).add_prefix(f"{task}_"))
    given = pd.DataFrame(batch, columns=["chrom", "pos", "id", "ref", "alt"])
    table = pd.concat([given.assign(status=alleles.statuses), *scored], axis=1)
    return table, alleles.statuses.tolist()


def _report(counts: Counter[str], cutter: AlleleCutter) -> None:
    log.info(f"{cutter.source}: {counts[OK]:,} of {counts.total():,} alleles are scored")
    if others := [f"{count:,} {status}" for status, count in counts.most_common() if status != OK]:
        example = f" ({cutter.example})" if cutter.example else ""
        log.warning(f"{cutter.source}: no score for {', '.join(others)}{example}")
