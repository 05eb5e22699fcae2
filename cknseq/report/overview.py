"""The page over many experiments or tasks: a sortable table, a heat map and the catalogue."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

from cknseq.enrichment.known import KNOWN_Q
from cknseq.motifs.matrix import LETTERS
from cknseq.report.catalogue import CatalogueMotif, Entry, ranks_of
from cknseq.report.templating import render

MAX_HEAT_MAP_MOTIFS = 40  # As many columns as fit a screen.
MAX_CATALOGUE_LOGOS = 300  # More would make the page slow to open.

_TITLES = {
    "factor": "Factor",
    "expected_motif": "Expected motif",
    "expected_central": "Central",
    "status": "Status",
    "positives": "Positives",
    "negatives_kind": "Negatives",
    "shuffled": "Unmatched, so shuffled",
    "auroc": "Held-out auROC",
    "pearson": "Held-out r",
    "test_auroc": "Test auROC",
    "test_pearson": "Test r",
    "multitask_auroc": "Multitask held-out",
    "multitask_test_auroc": "Multitask test",
    "motifs": "Motifs",
    "seconds": "Seconds",
}


def render_overview(
    entries: Sequence[Entry], catalogue: Sequence[CatalogueMotif], noun: str, motif_file: str
) -> str:
    script = (files("cknseq.report") / "templates/sorting.js").read_text("utf-8")
    facts = [pair for entry in entries for pair in entry.facts.items()]
    shown = {key for key, fact in facts if fact is not None}
    if not any(entry.facts.get("shuffled") for entry in entries):
        shown.discard("shuffled")
    numeric = {key for key, fact in facts if isinstance(fact, int | float)}
    titles = _TITLES | ({"positives": "Sequences"} if "pearson" in shown else {})
    ranks = ranks_of(catalogue)
    found = [entry for entry in entries if entry.members]
    found.sort(key=lambda entry: (ranks[entry.members[0]], -entry.members[0].support))
    others = [entry for entry in entries if not entry.members]
    others.sort(key=lambda entry: entry.measured is None)
    return render(
        "overview.html",
        catalogue[0].best.motif.letters if catalogue else LETTERS,
        entries=entries,
        catalogue=catalogue,
        by_first_motif=found + others,
        max_q=KNOWN_Q,
        noun=noun,
        motif_file=motif_file,
        titles={key: title for key, title in titles.items() if key in shown},
        numeric=numeric,
        columns=catalogue[:MAX_HEAT_MAP_MOTIFS],
        max_logos=MAX_CATALOGUE_LOGOS,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
