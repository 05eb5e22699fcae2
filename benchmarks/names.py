"""Whether a factor's own motif has the right label, and when another taxon is suggested.

The names that count as right are model-labelled, and are kept apart from the package's tables.
"""

import logging
import re
import sys
import tempfile
from contextlib import chdir

import motif_sets as sets
from common import print_header, print_row

import cknseq
from cknseq.discovery.taxon import better_taxon
from cknseq.formats.motif_file import read_database

# Besides the factor's own name. For plants, these are the families of the published motifs.
USUAL_NAMES = {
    "AP-1|CREB|ATF": "ATF[1-7]|CREB1|FOS|JUN|JUND",
    "AP-2": "AP2.",
    "C/EBP": "CEBPB",
    "E-box": "MAX|MYC|MYCN|USF.",
    "E2F": "E2F.",
    "ERR|ESRR": "ERR.",
    "ETS": "GABPA",
    "FOX": "FOXA.",
    "GATA": "GATA.",
    "GRE|Steroid": "GCR",
    "HNF4": "HNF4A",
    "HSF": "HSF1?",
    "MAF|NFE2": "MAFK|NFE2",
    "NFY": "NFY.",
    "OCT|SOX": "PO5F1|NANOG|SOX2",
    "PPAR": "PPARG",
    "PU.1": "SPI1",
    "EGR": "EGR1",
    "RFX": "RFX5",
    "SREBP": "SRBP2",
    "STAT": "STAT.",
    "TCF": "TF7L2|TCF7L2",
    "E2A|E-box": "TCF12",
    "TEAD": "TEAD4",
    "SCB|MCB": "Stb1",  # It binds through SBF and MBF.
    "B3|ABI3": "ABI3VP1",
    "AP2|ERF": "AP2EREBP",
    "DOF": "C2C2dof",
    "G2-like": "G2like",
    "homeobox|HD-ZIP": "HB|Homeobox",
    "LBD|LOB": "LOBAS2",
    "MYB": "MYBrelated",
    "ZF-HD": "ZFHD",
    "E2F|DEL": "E2FDP",
}
SOURCES = {
    "human": (sets.human, "vertebrates"),
    "factors": (sets.factors, "vertebrates"),
    "yeast": (sets.yeast, "fungi"),
    "dap": (sets.dap_peaks, "plants"),
}


def is_right(factor: str, label: str) -> bool:
    usual = (names for names, factors in USUAL_NAMES.items() if re.fullmatch(factors, factor))
    return bool(re.search("|".join([re.escape(factor), *usual]), label, re.IGNORECASE))


def main(names: list[str]) -> None:
    vertebrates, totals = read_database("vertebrates"), []
    print_header("set", "own motif", "wrong label")
    for name in names or SOURCES:
        source, database = SOURCES[name]
        runs = found = right = hints = right_hints = 0
        for experiment in source():
            motifs = cknseq.discover(**experiment.arguments, database=database, threads=1).motifs
            hint = better_taxon(motifs[0], vertebrates, "vertebrates") if motifs else None
            runs, hints = runs + 1, hints + bool(hint)
            right_hints += bool(hint and f"--database {database}" in hint)
            own = (m for m in motifs if sets.best_r(experiment.known, [m]) >= sets.OWN_R)
            if motif := next(own, None):
                found, right = found + 1, right + is_right(experiment.group, motif.printed_name)
                if not is_right(experiment.group, motif.printed_name):
                    print_row(experiment.name, motif.core, motif.printed_name)
        totals.append((name, runs, found, right, hints, right_hints))
    print_header("sets", "runs", "own motifs", "right label", "hints", "at the right taxon")
    for row in totals:
        print_row(*row)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(sys.argv[1:])
