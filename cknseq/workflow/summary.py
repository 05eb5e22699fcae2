"""The results across experiments."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from cknseq.discovery.measuring import measure
from cknseq.enrichment.prevalence import Panel
from cknseq.errors import CknseqError, DataError
from cknseq.files.reading import PathLike
from cknseq.files.writing import write_folder
from cknseq.formats.meme import format_meme
from cknseq.formats.motif_file import read_motifs
from cknseq.formats.tsv import format_tsv
from cknseq.report.catalogue import (
    Entry,
    Member,
    catalogue_table,
    enrichment_table,
    make_catalogue,
    usage_table,
)
from cknseq.report.overview import render_overview
from cknseq.workflow import layout
from cknseq.workflow.basis import Settings
from cknseq.workflow.isolation import Status, read_status
from cknseq.workflow.jobs import searched_dataset
from cknseq.workflow.layout import STATUS_FILE, experiment_folder, factor_folder
from cknseq.workflow.sheet import NEGATIVE_KINDS, Sample

log = logging.getLogger(__name__)

SUMMARY_COLUMNS = (
    *("experiment", "factor", "status", "reason", "positives", "negatives_kind"),
    *("auroc", "auprc", "test_auroc", "test_auprc"),
    *("multitask_status", "multitask_auroc", "multitask_test_auroc"),
    *("motifs", "first_motif", "best_match", "best_match_id", "seconds", "report"),
    *("family", "expected", "expected_motif", "expected_share", "expected_central"),
    *("pearson", "spearman", "test_pearson", "test_spearman"),
    *("shuffled", "label"),
)


def summarise(
    samples: list[Sample], factors: list[str], results: PathLike, settings: Settings
) -> list[Entry]:
    """Write the tables, the catalogue and the page over all experiments."""
    root = Path(results)
    joint = {name: read_status(root / factor_folder(name) / STATUS_FILE) for name in factors}
    entries = [
        _entry(sample, {} if "values" in sample else joint.get(sample.get("factor", ""), {}), root)
        for sample in samples
    ]
    catalogue = make_catalogue(entries)
    panel = Panel([listed.best.motif for listed in catalogue], both_strands=True)
    entries = [
        _measured(entry, panel, sample, settings)
        for entry, sample in zip(entries, samples, strict=True)
    ]
    texts = (
        format_tsv(SUMMARY_COLUMNS, (list(map(row.facts.get, SUMMARY_COLUMNS)) for row in entries)),
        format_meme(panel.motifs),
        catalogue_table(catalogue),
        usage_table(catalogue, entries, "experiment"),
        render_overview(entries, catalogue, "experiment", "catalogue.meme"),
        enrichment_table(catalogue, entries),
    )
    write_folder(results, dict(zip(layout.SUMMARY_FILES, texts, strict=True)))
    return entries


def _measured(entry: Entry, panel: Panel, sample: Sample, settings: Settings) -> Entry:
    if entry.facts["status"] == "failed" or not panel.motifs:
        return entry
    if entry.facts["negatives_kind"] in NEGATIVE_KINDS:  # This spares one reading of the input.
        sample = sample | {"negatives": entry.facts["negatives_kind"]}
    try:
        with _without_messages():
            measured = measure(panel, searched_dataset(sample, settings), settings.get("seed", 0))
    except (CknseqError, MemoryError) as error:
        log.warning(
            f"{entry.name} has NA in {layout.ENRICHMENT_FILE}: {str(error) or 'out of memory'}; "
            "once that is mended, add --forcerun summary to Snakemake's options"
        )
        return entry
    return replace(entry, measured=measured)


@contextmanager
def _without_messages() -> Iterator[None]:
    """Silence the log, since an input's messages are in its experiment's log already."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)


def _entry(sample: Sample, joint: Status, results: Path) -> Entry:
    name, folder = sample["experiment"], experiment_folder(sample["experiment"])
    status = read_status(results / folder / STATUS_FILE)
    facts: dict[str, Any] = {"experiment": name, "factor": sample.get("factor")}
    facts |= {key: status.get(key) for key in ("status", "reason", "positives", "seconds")}
    if status["status"] == "failed":
        return Entry(name, facts)
    try:
        metrics = json.loads((results / folder / "metrics.json").read_text("utf-8"))
        rows, motifs = metrics["motifs"], read_motifs(results / folder / "motifs.meme")
        members = [Member(*pair) for pair in zip(motifs, rows, strict=True)]
    except (OSError, ValueError, DataError):
        reason = f"its results are missing or damaged; delete {folder}, and run again"
        return Entry(name, facts | {"status": "failed", "reason": reason})
    in_joint = joint.get("tasks", {}).get(name, {})
    first = rows[0] if rows else {}
    scores = {"": status["held_out"], "test_": status.get("test")}
    scores |= {"multitask_": in_joint.get("held_out"), "multitask_test_": in_joint.get("test")}
    facts |= {
        prefix + key: measures.get(key)
        for prefix, measures in scores.items()
        if measures
        for key in ("auroc", "auprc", "pearson", "spearman")
    }
    facts |= {
        "negatives_kind": status["held_out"].get("negatives_kind"),
        "multitask_status": ": ".join(filter(None, map(joint.get, ("status", "reason")))) or None,
        "motifs": len(rows),
        "first_motif": first.get("consensus"),
        "best_match": first.get("match"),
        "best_match_id": first.get("match_id"),
        "report": f"{folder}/report.html",
        "family": first.get("family"),
        "label": members[0].name if members else None,
        "shuffled": metrics.get("matching", {}).get("shuffled"),
    }
    if expected := metrics.get("expected"):
        facts |= {
            "expected": expected["factor"],
            "expected_motif": expected["status"],
            "expected_share": expected["positives_share"],
            "expected_central": {True: "yes", False: "no"}.get(expected["central"]),
        }
    return Entry(name, facts, members, facts["report"])
