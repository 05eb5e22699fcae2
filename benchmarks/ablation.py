"""What each rule of the motif search earns: the search without it, from the same model and data."""

import logging
import tempfile
from collections import Counter, defaultdict
from contextlib import chdir
from copy import deepcopy
from unittest.mock import patch

import motif_sets as sets
import numpy as np
from common import print_header, print_row

import cknseq
from cknseq.discovery import search

# What stands in for each rule, by its name in `cknseq.discovery`.
ABLATIONS = {
    "nothing": ("search.SPARE_MOTIFS", search.SPARE_MOTIFS),
    "the large network's seeds": ("search.seed_preimages", lambda *_: []),
    "words as seeds": ("growth.enriched_words", lambda *_: []),
    "the generative term": ("network.KNEE", 1e6),
    "the prior on columns": ("network.COLUMN_COST", 0.01),
    "distance from the summit": ("occupancy.Layout.densities", np.ones((4, 125))),
    "tied palindromes": ("growth._tied", lambda network: network),
    "splitting blends": ("growth._unblended", lambda network: network),
    "variants": ("growth._joined", lambda old, _: old),
    "cutting off the context": ("occupancy.Filter.motif", property(lambda one: one.preimage)),
    "known matrices' evidence": ("verdicts.TESTED_MATCHES", 0),
    "the order of peaks": ("ranking.HALF_WEIGHT_RANK", np.inf),
}


def motifs_without_each_rule(one: sets.MotifSet) -> dict[str, list]:
    with patch.object(search.MotifSearch, "tested", autospec=True) as spy:
        spy.side_effect = InterruptedError
        try:
            cknseq.discover(**one.arguments, threads=1)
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


def measures(source, one: sets.MotifSet, motifs: list) -> dict[str, float]:
    if one.tests:
        return {"DAP-seq auROC": sets.occupancy_auroc(motifs, *one.tests)}
    if not one.known:
        return {"DNase panel": len(sets.panel_names(motifs))}
    is_own = [sets.best_r(one.known, [motif]) >= sets.OWN_R for motif in motifs]
    if source is not sets.human:
        return {source.__name__: any(is_own)}
    return {
        "human": any(is_own),
        "first": any(is_own[:1]),
        "its panel motifs": len(sets.panel_names(motifs)),
        "without a match": sum(not motif.match for motif in motifs),
    }


def main() -> None:
    totals, dimont = defaultdict(Counter), sets.matrices_in("peers/dimont.meme")
    dap = [one for one in sets.dap() if one.name in dimont]
    for source in sets.human, sets.open_chromatin, sets.yeast, sets.regulons, sets.dap:
        for one in dap if source is sets.dap else source():
            for rule, motifs in motifs_without_each_rule(one).items():
                totals[rule].update(measures(source, one, motifs))
    print_header("without", *totals["nothing"])
    for rule, row in totals.items():
        row["DAP-seq auROC"] /= len(dap)
        print_row(rule, *(cell if isinstance(cell, float) else int(cell) for cell in row.values()))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main()
