"""What each rule earns: `ablation.py [search|training]`.

`search` repeats the motif search without each rule, from the same model and data. `training`
repeats the trainings of `validation.py` without each device, and so never opens a test file.
"""

import logging
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import chdir, nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import motif_sets as sets
import numpy as np
from common import experiments, print_header, print_row
from validation import HARD, validate

import cknseq
from cknseq.api import training
from cknseq.datasets.kinds import Kind
from cknseq.discovery import search
from cknseq.training.hyperparameters import Hyperparameters

SIZES, SEEDS = (None, 500), (0, 1)  # Of the trainings: all peaks, and the first 500.
# What stands in for each rule, by its name in `cknseq.discovery`.
ABLATIONS = {
    "nothing": ("search.SPARE_MOTIFS", search.SPARE_MOTIFS),
    "the large network's seeds": ("search.seed_preimages", lambda *_: []),
    "words as seeds": ("forward_selection.enriched_words", lambda *_: []),
    "the generative term": ("network.KNEE", 1e6),
    "the prior on columns": ("network.COLUMN_COST", 0.01),
    "distance from the summit": ("occupancy.NetworkInputs.densities", np.ones((4, 125))),
    "tied palindromes": ("forward_selection._tied", lambda network: network),
    "splitting blends": ("forward_selection._unblended", lambda network: network),
    "variants": ("forward_selection._joined", lambda old, _: old),
    "cutting off the context": ("occupancy.Filter.motif", property(lambda fitted: fitted.preimage)),
    "known matrices' evidence": ("motif_tests.TESTED_MATCHES", 0),
    "the order of peaks": ("ranking.HALF_WEIGHT_RANK", np.inf),
}


def motifs_without_each_rule(case: sets.MotifSet) -> dict[str, list]:
    with patch.object(search.MotifSearch, "tested", autospec=True) as spy:
        spy.side_effect = InterruptedError
        try:
            cknseq.discover(**case.arguments, threads=1)
        except InterruptedError:
            searcher, dataset, *arguments = spy.call_args.args
    rng = search.random_streams(0)[1]
    prepared, motifs = search.prepare(dataset, searcher.model.has_unstranded_motifs, rng), {}
    for rule, (name, replacement) in ABLATIONS.items():
        with (
            patch(f"cknseq.discovery.{name}", replacement),
            patch.multiple(  # What no rule changes is not done again.
                search,
                random_streams=lambda _: (None, deepcopy(rng)),
                prepare=lambda *_: prepared,
                known_motifs=lambda *_: [],
                spacings_among=lambda *_: [],
            ),
        ):
            motifs[rule] = [found.motif for found in searcher.tested(dataset, *arguments).findings]
    return motifs


def measures(source, case: sets.MotifSet, motifs: list) -> dict[str, float]:
    if case.tests:
        return {"DAP-seq auROC": sets.occupancy_auroc(motifs, *case.tests)}
    if not case.known:
        return {"DNase panel": len(sets.panel_names(motifs))}
    is_own = [sets.best_r(case.known, [motif]) >= sets.OWN_R for motif in motifs]
    if source is not sets.human:
        return {source.__name__: any(is_own)}
    return {
        "human": any(is_own),
        "first": any(is_own[:1]),
        "its panel motifs": len(sets.panel_names(motifs)),
        "without a match": sum(not motif.match for motif in motifs),
    }


def search_table() -> None:
    totals, dimont = defaultdict(Counter), sets.matrices_in("peers/dimont.meme")
    dap = [case for case in sets.dap() if case.name in dimont]
    for source in sets.human, sets.open_chromatin, sets.yeast, sets.regulons, sets.dap:
        for case in dap if source is sets.dap else source():
            for rule, motifs in motifs_without_each_rule(case).items():
                totals[rule].update(measures(source, case, motifs))
    print_header("without", *totals["nothing"])
    for rule, row in totals.items():
        row["DAP-seq auROC"] /= len(dap)
        print_row(rule, *(cell if isinstance(cell, float) else int(cell) for cell in row.values()))


def overridden(**values):
    usual = Hyperparameters.for_data
    return patch.object(Hyperparameters, "for_data", lambda *data: replace(usual(*data), **values))


def training_table() -> None:
    """Changes from the defaults: their mean over the experiments, and its standard error."""
    smaller = partial(training.plan_training, is_discovery=True)
    changes = {  # A patch, options of `train`, and the numbers of peaks that it applies to.
        "defaults": (nullcontext(), {}, SIZES),
        "no pairs": (patch.object(Kind, "suits_pairs", False), {"filters": 256}, SIZES),
        "one width": (nullcontext(), {"width": 12}, SIZES[1:]),
        "no preference for strong peaks": (overridden(strong_ranks=None), {}, SIZES[:1]),
        "no subsampled errors": (overridden(subsampling_threshold=0.0), {}, SIZES),
        "no refit": (nullcontext(), {"holdout": 0.1}, SIZES),
        "no cropping": (patch("cknseq.training.sampling.CROPPED_FRACTION", 0), {}, SIZES),
        "no mutations": (overridden(mutation_rate=0.0), {}, SIZES),
        "the model of `discover`": (patch.object(training, "plan_training", smaller), {}, SIZES),
    }
    paths = [experiment.train for experiment in experiments(*HARD)]
    validate(paths[0], {"top": 500})  # Compiles.
    print_header("peaks", "training", "strong peaks", "other peaks", "CPU s")
    for top in SIZES:
        usual = 0
        for name, (change, options, sizes) in changes.items():
            if top not in sizes:
                continue
            with change:
                runs = [{**options, "top": top, "seed": seed} for seed in SEEDS]
                figures = np.mean([[validate(path, run) for run in runs] for path in paths], axis=1)
            areas = figures[:, :2] - usual
            pairs = zip(areas.mean(0), areas.std(0, ddof=1) / len(paths) ** 0.5, strict=True)
            cells = [f"{mean:+.4f} ± {error:.4f}" for mean, error in pairs]
            if name == "defaults":
                usual, cells = areas, [f"{mean:.4f}" for mean in areas.mean(0)]
            print_row(top or "all", name, *cells, f"{figures[:, 2].mean():.1f}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        {"search": search_table, "training": training_table}[(sys.argv[1:] or ["search"])[0]]()
