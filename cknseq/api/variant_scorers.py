"""From the first argument of `variants` to what scores the alleles: models, or known motifs."""

import csv
import logging
import os
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from cknseq.api.arguments import as_weights, backend_for, genome_for, one_task, window_for
from cknseq.api.comparing import as_motifs, database_for
from cknseq.api.finding_sites import known_search
from cknseq.checks import WINDOW
from cknseq.discovery.naming import close_matches, named
from cknseq.discovery.search import MotifSearch
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike, TextFile
from cknseq.formats.genome import Genome
from cknseq.formats.tsv import unmarked
from cknseq.inference.alleles import AlleleCutter
from cknseq.inference.effects import ModelEffects, Predictor, TaskEffects
from cknseq.inference.known_effects import KnownEffects
from cknseq.inference.scoring import WINDOW_BASES
from cknseq.model.storage import is_model_file
from cknseq.model.weights import Weights
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Motif
from cknseq.options import (
    DATABASE,
    ComputeOptions,
    Databases,
    MotifOptions,
    SeedOptions,
    SiteOptions,
    TaskOptions,
)
from cknseq.progress import tracked
from cknseq.report.folder import MODEL_FILE
from cknseq.sequences.regions import some_names
from cknseq.site_search.target import Target

log = logging.getLogger(__name__)

Effects = TypeVar("Effects", ModelEffects, KnownEffects)

VARIANT_SCORES = 100_000  # Variants × their tasks or sites, in one part of the table.

_RANDOM_VARIANTS = 20_000  # Resolve a percentile to 0.005.
_SUMMARY_FILE = "summary.tsv"


class ScorerOptions(SiteOptions, ComputeOptions, SeedOptions, TaskOptions):
    """The options of `variants` that say how alleles are scored."""

    window: int | None = None
    database: Databases = DATABASE


class Models(NamedTuple):
    """Some models, with the factor of each if they are the experiments of a batch."""

    weights: list[Weights]
    factors: list[str | None] | None = None


class Scorer(NamedTuple, Generic[Effects]):
    effects: Effects
    cutter: AlleleCutter
    effects_per_allele: float

    @property
    def batch_size(self) -> int:
        by_effects = int(VARIANT_SCORES / self.effects_per_allele)
        return max(1, min(WINDOW_BASES // self.cutter.window, by_effects))


def model_files(given: Any) -> list[Path]:
    """What a results folder holds of the files that `models_in` reads."""
    if not isinstance(given, str | os.PathLike) or not Path(given).is_dir():
        return []
    patterns = MODEL_FILE, _SUMMARY_FILE, f"experiments/*/{MODEL_FILE}"
    return [path for pattern in patterns for path in Path(given).glob(pattern)]


def models_in(given: Any, task: str | None) -> Models | None:
    """The models of an object, a file or a results folder; `None` for what may be motifs."""
    if not isinstance(given, str | os.PathLike):
        is_model = isinstance(given, Weights) or hasattr(given, "to_weights")
        return Models([as_weights(given, task)]) if is_model else None
    if Path(given, _SUMMARY_FILE).is_file():
        return _batch(Path(given), task)
    path = Path(given, MODEL_FILE) if Path(given, MODEL_FILE).is_file() else Path(given)
    return Models([as_weights(path, task)]) if is_model_file(path) else None


def _batch(folder: Path, task: str | None) -> Models:
    lines = (text + "\n" for _, text in TextFile(folder / _SUMMARY_FILE).whole())
    rows = {
        unmarked(row.get("experiment") or ""): row for row in csv.DictReader(lines, delimiter="\t")
    }
    if task is not None and task not in rows:
        raise OptionError(f"the experiments are {some_names(rows)}; none is named {task!r}")
    models, factors, lacking = [], [], []
    for name, row in rows.items() if task is None else [(task, rows[task])]:
        path = (folder / unmarked(row.get("report") or "NA")).with_name(MODEL_FILE)
        if row.get("status") == "failed" or not path.is_file():
            lacking.append(name)
        else:
            models.append(one_task(as_weights(path), None))
            factors.append(
                None if row.get("factor") in ("NA", "", None) else unmarked(row["factor"])
            )
    if not models:
        wanted = "any experiment" if task is None else repr(task)
        raise DataError(f"{folder} holds no model of {wanted}; {_SUMMARY_FILE} says what failed")
    if lacking:
        log.warning(
            f"{folder}: {len(lacking):,} experiment(s) have no model: {some_names(lacking)}"
        )
    return Models(models, factors)


def model_scorer(
    models: Models, genome: PathLike, source: str, options: ScorerOptions, mask: bool = False
) -> Scorer[ModelEffects]:
    options.refuse("p_value background strands", "motifs in place of the model")
    backend = cache(partial(backend_for, options=options))
    predictors = [
        Predictor(model, window_for(model, options.window), backend(model.architecture))
        for model in models.weights
    ]
    windows = [predictor.window for predictor in predictors]
    first, window = models.weights[0], max(windows)
    mask = mask or any(model.metadata.mask_lowercase for model in models.weights)
    cutter = AlleleCutter(genome_for(first, genome), window, mask, source, min(windows))
    count = min(_RANDOM_VARIANTS, 4 * WINDOW_BASES // window)
    random = cutter.random_snvs(count, np.random.default_rng(options.seed))
    known = database_for(first.architecture.alphabet, options.database)
    keeps_names = options.database == DATABASE
    tasks = []
    for predictor in tracked(predictors, "scoring random variants", len(predictors), "model"):
        for task, scores in zip(predictor.model.tasks, predictor.scores(random), strict=True):
            motifs = _motifs(predictor.model.only(task), known, keeps_names)
            tasks.append(TaskEffects.of(task, predictor, motifs, *scores))
    return Scorer(ModelEffects(tasks, models.factors), cutter, len(tasks))


def _motifs(model: Weights, known: Database | None, keeps_names: bool) -> list[Motif]:
    """The motifs of the model's report; without one, as from `train`, its untested motifs."""
    if (reported := model.metadata.motifs.get(model.tasks[0])) is None:
        return [finding.motif for finding in MotifSearch(model, known, MotifOptions()).raising()]
    if keeps_names:
        return reported
    bare = (Motif(motif.name, motif.probabilities, letters=motif.letters) for motif in reported)
    return [named(m, close_matches(m.probabilities, known), known, False)[0] for m in bare]


def motif_scorer(
    given: Any, genome: PathLike, source: str, options: ScorerOptions
) -> Scorer[KnownEffects]:
    """The scorer for known motifs, whose sites are those of `sites`."""
    motifs = list(dict.fromkeys(as_motifs(given)))
    opened = Genome(genome)
    options.refuse("task window database", "a model in place of the motifs")
    search = known_search(motifs, Target(opened), options, options.threads)
    effects = KnownEffects.of(search)
    widths = [motif.width for motif in motifs]
    # The longest allele, and on each side as much of a repeat and a whole site.
    cutter = AlleleCutter(opened, WINDOW + 2 * (WINDOW + max(widths)), False, source, WINDOW)
    return Scorer(effects, cutter, 4 * sum(widths) * search.p_value)  # Two alleles and strands.
