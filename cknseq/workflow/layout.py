"""Where the workflow's results lie, and which experiments train together."""

from collections.abc import Iterable
from pathlib import Path

from cknseq.files.naming import safe_name
from cknseq.workflow.sheet import Sample

WORKFLOW = Path(__file__).with_name("snakemake")
STATUS_FILE = "status.json"
FAULTS_FILE = "faults.txt"
STATE_FOLDER = ".cknseq"  # The lock, and notes about the results.
# With these a project is finished. Earlier releases wrote no others, so this list must not grow.
TARGET_FILES = ("summary.tsv", "catalogue.meme", "catalogue.tsv", "usage.tsv", "index.html")
ENRICHMENT_FILE = "enrichment.tsv"
SUMMARY_FILES = (*TARGET_FILES, ENRICHMENT_FILE)


def experiment_folder(name: str) -> str:
    return f"experiments/{safe_name(name)}"


def factor_folder(name: str) -> str:
    return f"factors/{safe_name(name)}"


def shared_factors(samples: Iterable[Sample]) -> dict[str, list[str]]:
    """The experiments of each factor that has several, in an order that rows cannot change.

    Rows of values stay alone, since one model cannot learn both classes and values.
    """
    names: dict[str, list[str]] = {}
    for sample in samples:
        if "factor" in sample and "values" not in sample:
            names.setdefault(sample["factor"], []).append(sample["experiment"])
    return {factor: sorted(members) for factor, members in names.items() if len(members) > 1}
