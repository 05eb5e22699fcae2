"""Sample sheets from a folder of files, or from ENCODE's metadata.tsv."""

import logging
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from cknseq.errors import DataError, OptionError
from cknseq.files.naming import safe_name, stem
from cknseq.files.reading import PathLike
from cknseq.formats.table import key_of
from cknseq.workflow.sheet import Sample, titled_rows, titled_table

log = logging.getLogger(__name__)

_DEEPBIND = re.compile(r"(.+)_(AC|B)(\.seq(?:\.gz)?)")
_INPUT = re.compile(
    r".+\.(fa|fasta|fna|seq|bed|(narrow|broad|gapped)peak)(\.(gz|bgz|bz2|xz))?", re.I
)
_COLUMNS = (
    *("File accession", "File format", "Output type", "File assembly", "Experiment accession"),
    *("Assay", "Biosample term name", "Experiment target", "md5sum", "File download URL"),
    "File Status",
)
_OUTPUT_TYPES = [
    f"{kind}idr thresholded peaks"
    for kind in ("optimal ", "", "conservative ", "pseudoreplicated ")
]


class Download(NamedTuple):
    url: str
    md5: str
    path: Path


def samples_in_folder(folder: Path) -> list[Sample]:
    """A row for each of DeepBind's pairs of files, and for any other of sequences or peaks."""
    try:
        files = sorted(file for file in folder.iterdir() if file.is_file() and file.name[0] != ".")
    except OSError as error:
        raise DataError(f"cannot read {folder}: {error.strerror}") from error
    samples = []
    for file in files:
        if (match := _DEEPBIND.fullmatch(file.name)) and match[2] == "AC":
            sample = {"experiment": match[1], "path": str(file), "factor": match[1].split("_")[0]}
            if (test := folder / f"{match[1]}_B{match[3]}").is_file():
                sample["test"] = str(test)
            samples.append(sample)
        elif not match and _INPUT.fullmatch(file.name):
            samples.append({"experiment": stem(file.name), "path": str(file)})
    used = {Path(sample[key]) for sample in samples for key in ("path", "test") if key in sample}
    if others := [file.name for file in files if file not in used]:
        log.info(f"{folder}: {len(others):,} other file(s) are not listed, such as {others[0]}")
    if not samples:
        raise DataError(f"{folder} holds no DeepBind *_AC.seq.gz, FASTA or peak file")
    counts = Counter(sample["experiment"] for sample in samples)
    for sample in samples:
        if counts[sample["experiment"]] > 1:
            sample["experiment"] = Path(sample["path"]).name
    return samples


def samples_in_metadata(
    path: PathLike, assembly: str | None, folder: Path
) -> tuple[list[Sample], list[Download]]:
    """One file of IDR peaks for each TF ChIP-seq experiment, to be downloaded into `folder`."""
    rows = [row for _, row in titled_rows(titled_table(path, _COLUMNS))]
    usable = _of_assembly([row for row in rows if _is_usable(row)], assembly, path)
    best = {_cell(row, "Experiment accession"): row for row in sorted(usable, key=_merit)}
    experiments = {_cell(row, "Experiment accession") for row in rows}
    log.info(
        f"{path}: {len(best):,} of {len(experiments):,} experiments have released IDR peaks in "
        f"{_cell(usable[0], 'File assembly')}; {len(rows) - len(best):,} other files are not listed"
    )
    samples, downloads = [], []
    for accession, row in sorted(best.items()):
        factor = re.sub(r"-[a-z]{3,}$", "", _cell(row, "Experiment target"))
        file = folder / f"{safe_name(_cell(row, 'File accession'))}.bed.gz"
        name = "_".join(filter(None, (factor, _cell(row, "Biosample term name"), accession)))
        samples.append({"experiment": name, "path": str(file), "factor": factor})
        downloads.append(
            Download(_cell(row, "File download URL"), _cell(row, "md5sum").lower(), file)
        )
    return samples, downloads


def _cell(row: Sample, column: str) -> str:
    return row.get(key_of(column), "")


def _is_usable(row: Sample) -> bool:
    wanted = {"File format": "bed narrowpeak", "File Status": "released", "Assay": "tf chip-seq"}
    fits = all(_cell(row, column).lower() == value for column, value in wanted.items())
    return fits and _cell(row, "Output type").lower() in _OUTPUT_TYPES


def _of_assembly(rows: list[Sample], assembly: str | None, path: PathLike) -> list[Sample]:
    present = sorted({_cell(row, "File assembly") for row in rows})
    if not present:
        raise DataError(f"{path} lists no released IDR narrowPeak file of a TF ChIP-seq experiment")
    if assembly is None and len(present) > 1:
        raise OptionError(f"{path} has peaks for {', '.join(present)}; choose one with --assembly")
    wanted = (assembly or present[0]).lower()
    if chosen := [row for row in rows if _cell(row, "File assembly").lower() == wanted]:
        return chosen
    raise DataError(f"{path} has no peaks for {assembly}, only for {', '.join(present)}")


def _merit(row: Sample) -> tuple[bool, list[int], int, int, str]:
    """A file's rank: by released analysis, newest pipeline, replicates, and kind of peaks."""
    pipelines = re.findall(r"ENCODE(\d+)(?: v([\d.]+))?", _cell(row, "File analysis title"))
    versions = (list(map(int, re.findall(r"\d{1,9}", " ".join(parts)))) for parts in pipelines)
    replicates = len(re.findall(r"\d+", _cell(row, "Biological replicate(s)")))
    kind = _OUTPUT_TYPES.index(_cell(row, "Output type").lower())
    is_released = "released" in _cell(row, "File analysis status").lower()
    return is_released, max(versions, default=[]), replicates, -kind, _cell(row, "File accession")
