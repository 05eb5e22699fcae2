"""Motifs that were found anywhere, measured in one task's sequences."""

from cknseq.datasets.dataset import Dataset
from cknseq.datasets.splitting import random_streams
from cknseq.discovery.values import highest_against_lowest
from cknseq.enrichment.known import Known
from cknseq.enrichment.preparation import prepare
from cknseq.enrichment.prevalence import Panel

NEGATIVE_BASES = 1_000_000  # A quarter of what the search has. The negatives take most of the time.


def measure(panel: Panel, dataset: Dataset, seed: int) -> list[Known] | None:
    """Each motif's enrichment in strata as for the search; `None` if none holds both classes.

    A motif may raise values or lower them, so there the test is two-sided.
    """
    classes = highest_against_lowest(dataset) if dataset.has_values else dataset
    contrast, _ = prepare(classes, panel.both_strands, random_streams(seed)[1], NEGATIVE_BASES)
    return panel.measure(contrast, dataset.has_values) if contrast.count else None
