"""Which motifs drive which samples."""

import logging
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cknseq.api.arguments import Sources, check_output_folder, check_peak_options, open_reader
from cknseq.api.comparing import KnownOptions, matching_database, uses_both_strands
from cknseq.api.public import public
from cknseq.api.samples import Prepared, SampleOptions, read_table
from cknseq.api.training import named_sources
from cknseq.backends.choice import choose_backend
from cknseq.checks import WHOLE_PEAKS, thread_count
from cknseq.datasets.background import composition
from cknseq.datasets.dataset import HELD_OUT, Dataset
from cknseq.datasets.grouping import hold_out, related_groups
from cknseq.datasets.kinds import Measured
from cknseq.datasets.reading import provenance
from cknseq.datasets.splitting import random_streams, split_tasks
from cknseq.files.ownership import write_results
from cknseq.files.reading import PathLike
from cknseq.formats.motif_file import motif_files
from cknseq.formats.sequence_file import Reader
from cknseq.limits import WINDOW_RANGE
from cknseq.model.weights import Metadata, Weights
from cknseq.motifs.matrix import Motif
from cknseq.options import (
    ACTIVITY_WINDOW,
    DISCOVERY_HOLDOUT,
    ComputeOptions,
    EvalueOptions,
    InputOptions,
    WholeSeedOptions,
)
from cknseq.report import activity as report
from cknseq.samples.adjustment import Adjustment
from cknseq.samples.measuring import measure
from cknseq.samples.regression import AdjustedScores
from cknseq.samples.results import ActivityResults, MeasuredMotif
from cknseq.samples.scores import MotifScores
from cknseq.samples.search import TableSearch
from cknseq.sequences import Floats, Indices, Records
from cknseq.sequences.hashing import fingerprints
from cknseq.version import __version__

if TYPE_CHECKING:
    from cknseq.model.network import Model

log = logging.getLogger(__name__)

MAX_COMPOSITION_BASES = 1000  # Of a peak. Its reads depend on the GC of all of it.


@dataclass(frozen=True)
class Activity:
    """What `activity` gives.

    Attributes:
        table: activity.tsv, with a row for each motif and sample.
        motifs: The discovered and known motifs of that table, in its order.
        model: `None` with `known_only`.
        metrics: The content of metrics.json.
        deviations: For single cells, a row for each cell and a column for each motif.
    """

    table: pd.DataFrame = field(repr=False)
    motifs: list[Motif] = field(repr=False)
    model: "Model | None" = field(repr=False)
    metrics: dict[str, Any]
    deviations: pd.DataFrame | None = field(repr=False)


class ActivityArguments(
    ComputeOptions,
    EvalueOptions,
    KnownOptions,
    WholeSeedOptions,
    InputOptions,
    SampleOptions,
    kw_only=False,
):
    source: Sources
    output: PathLike | None = None
    _: KW_ONLY
    name: Sequence[str] | None = None
    known_only: bool = False
    command: str | None = None


@public(
    ActivityArguments,
    order="genome layout gtf name groups known_only database expressed evalue strands "
    "mask_lowercase threads command",
)
def activity(given: ActivityArguments) -> Activity:
    """Measure discovered and known motifs in every sample, and write them to the folder `output`.

    The options are those of `cknseq activity`.

    Args:
        source: A table as a path or a data frame, an .h5ad file or a 10x folder; or several
            files, as a list of `Path` or a dictionary by sample.
        sheet: A path or a data frame.
        command: Shown in the report as what made it.
    """
    output = given.output
    sources = named_sources(given.source, given.name)
    tables = given.sheet, given.gtf, given.expressed, given.factor_table
    check_output_folder(
        output, report.FILES, sources, given.genome, motif_files(given.database), *tables
    )
    if given.known_only:
        given.ignore("evalue seed device backend", "where no model is trained")
    if len(sources) == 1:
        given.ignore("name", "on a single table, whose columns name the samples")
    if output is None:
        given.ignore("command", "without output")
    reader = open_reader(given, ACTIVITY_WINDOW)
    known = given.known_motifs()
    both_strands = uses_both_strands(given.strands, known)
    prepared = read_table(sources, reader, given)
    check_peak_options(given, prepared.records)

    analysis = _Analysis(prepared, reader, both_strands, given.seed, thread_count(given.threads))
    with threadpool_limits(1, "blas"):  # Their number would change the rounding.
        weights = None if given.known_only else analysis.train(given.backend, given.device)
        found = analysis.discover(weights, known, given.evalue) if weights else []
        results = analysis.measure(found, known, weights)
    if output is not None:
        files = report.render_files(results, given.command)
        write_results(output, files, "activity", report.LOOKALIKES)
    for line in report.summary_lines(results):
        log.info(line)
    if output is not None:
        log.info(f"wrote {Path(output, 'report.html')}")

    motifs = [measured.motif for measured in results.motifs]
    table = pd.DataFrame(report.activity_rows(results), columns=report.ACTIVITY_COLUMNS)
    deviations = None
    if results.deviations is not None:
        deviations = pd.DataFrame(
            results.deviations, results.cells, [motif.name for motif in motifs]
        )
    model = None
    if results.model:
        from cknseq.model.network import Model

        model = Model.from_weights(results.model)
    return Activity(table, motifs, model, report.metrics(results), deviations)


class _Analysis:
    """The steps on one table: train, discover, measure."""

    def __init__(
        self, prepared: Prepared, reader: Reader, both_strands: bool, seed: int, threads: int
    ) -> None:
        self._records, self._table, self._cells = prepared
        self._reader = reader
        self._both_strands = both_strands
        self._seed = seed
        self._threads = threads
        self._composition = _composition(self._records, reader)
        signal = self._table.signal
        covariates = self._composition if signal is None else np.c_[self._composition, signal]
        related = related_groups(self._records.sequences)
        self._adjustment = Adjustment.of(covariates, 1 / np.bincount(related)[related])
        self._residuals: Floats = self._adjustment.residuals(self._table.values)

    def train(self, backend_name: str, device: str) -> Weights:
        from cknseq.training.multi_output import fit_table, table_architecture

        sequences, table = self._records.sequences, self._table
        architecture = table_architecture(sequences, self._both_strands)
        backend = choose_backend(architecture, backend_name, device, self._threads, trains=True)
        split_rng, rng, _ = random_streams(self._seed)
        folds, unit = _folds(self._records, split_rng)
        untrained = Weights.untrained(architecture, tuple(table.samples))
        model, tests = fit_table(
            untrained, sequences, table.values, self._residuals, folds, backend, rng
        )
        data: dict[str, dict[str, Any]] = {
            sample: {
                "inputs": [provenance(self._records, "input")],
                "positives": len(sequences),
                "negatives_kind": Measured.name,
            }
            for sample in table.samples
        }
        for entry, test in zip(data.values(), tests, strict=False):
            points = test.points[:, :: 1 + len(tests) // 10].round(4).tolist()
            entry |= {"held_out": test.summary, "held_out_unit": unit, "held_out_points": points}
        training = {
            "window": min(int(np.median(sequences.lengths)), WINDOW_RANGE[1]),
            "mask_lowercase": self._reader.mask_lowercase,
            "normalisation": table.steps,
            "backend": backend.name,
            "device": backend.device,
        }
        history = {"package_version": __version__, "seed": self._seed, "training": training}
        history |= {"genome": self._reader.genome.summary()} if self._reader.genome else {}
        seen = np.unique(fingerprints(sequences).astype(np.uint32))
        return replace(model, seen=seen, metadata=Metadata.of(history | {"data": data}))

    def discover(self, model: Weights, known: list[Motif], evalue: float) -> list[MeasuredMotif]:
        database = matching_database(known, self._both_strands)
        search = TableSearch(model, self._records.sequences, database, evalue)
        return search.run(self._residuals, self._table.signal is None, self._seed, self._threads)

    def measure(
        self, found: list[MeasuredMotif], known: list[Motif], model: Weights | None
    ) -> ActivityResults:
        candidates = [*found, *(MeasuredMotif(motif, []) for motif in known)]
        motifs = [candidate.motif for candidate in candidates]
        scores = MotifScores.of(motifs, self._records.sequences, self._both_strands, self._threads)
        adjusted = AdjustedScores(scores, self._adjustment)
        activities = measure(motifs, len(found), adjusted, self._residuals)
        measured = []
        for number, (leader, relatives) in enumerate(activities.groups, 1):
            head = candidates[leader]
            motif = replace(head.motif, name=f"motif_{number}") if head.found_in else head.motif
            members = [motifs[at] for at in relatives if at >= len(found)]
            measured.append(replace(head, motif=motif).with_relatives(members))
        origin = provenance(self._records, "input")
        results = ActivityResults(
            self._table, origin, measured, activities, self._both_strands, model
        ).with_motifs_in_model()
        if self._cells is None:
            return results
        from cknseq.samples.deviations import deviations

        leaders = scores.of_motifs([group.leader for group in activities.groups])
        by_cell = deviations(self._cells.blocks, leaders, self._composition)
        return replace(results, cells=self._cells.names, deviations=by_cell)


def _composition(records: Records, reader: Reader) -> np.ndarray:
    """Each row's known length, GC and CpG; and the GC and CpG of its whole peak."""
    sequences = records.sequences
    columns = [np.log(sequences.window_counts(1))[:, None], composition(sequences)]
    if reader.genome and reader.window != WHOLE_PEAKS and records.peaks and records.coordinates:
        reach = (min(records.peaks.width, MAX_COMPOSITION_BASES) - int(reader.window)) // 2
        if reach > 0 and not records.coordinates.introns:
            whole = reader.genome.flanked(records.coordinates.starts, sequences.lengths, reach)
            columns.append(composition(whole))
    return np.concatenate(columns, axis=1)


def _folds(
    records: Records, rng: np.random.Generator
) -> tuple[tuple[Indices, Indices, Indices], str]:
    """The rows for training, validation and the test, and what is held out whole."""
    (split,) = split_tasks([Dataset.of(records)], DISCOVERY_HOLDOUT, rng)
    held = np.flatnonzero(split.folds == HELD_OUT)
    is_test = hold_out(split.groups[held], np.zeros_like(held), np.array([len(held) // 2]), rng)
    training = np.flatnonzero(split.folds != HELD_OUT)
    return (training, held[~is_test], held[is_test]), split.split_unit
