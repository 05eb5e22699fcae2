"""The commands for the workflow. Those under `job` are private to its rules."""

import json
import logging
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import click

from cknseq.cli import options
from cknseq.cli.options import COUNT, PATH, option
from cknseq.cli.output import check_output, emit
from cknseq.errors import DataError, OptionError
from cknseq.options import DATABASE

log = logging.getLogger(__name__)


@click.command()
@click.argument("source", metavar="FOLDER|METADATA", type=PATH)
@options.output
@option("--assembly", "Of ENCODE's files, such as GRCh38.  [default: the only one]")
@option("--downloads DIR", "For ENCODE's files.  [default: peaks/, by the sheet]", PATH)
def sheet(source: str, output: str, assembly: str | None, downloads: str | None) -> None:
    """Make a sample sheet for the workflow.

    FOLDER holds DeepBind's files, FASTA or peak files. METADATA is ENCODE's metadata.tsv, whose
    peak files are downloaded and checked; a second run fetches only what is missing.

    \b
    Examples:
      cknseq sheet deepbind/encode -o samples.tsv
      cknseq sheet metadata.tsv --assembly GRCh38 -o samples.tsv
    """
    from cknseq.workflow.collections import samples_in_folder, samples_in_metadata
    from cknseq.workflow.download import download_all
    from cknseq.workflow.sheet import format_sheet

    check_output(output, source)
    folder, failures = Path(output).absolute().parent, []
    if Path(source).is_dir():
        for name in compress(("assembly", "downloads"), (assembly, downloads)):
            log.warning(f"{name} has no effect on a folder")
        samples = samples_in_folder(Path(source))
    else:
        samples, wanted = samples_in_metadata(source, assembly, Path(downloads or folder / "peaks"))
        failures = download_all(wanted)
    emit(output, format_sheet(samples, None if output == "-" else folder))
    log.info(f"the sheet lists {len(samples):,} experiment(s)")
    for failure in failures:
        log.warning(failure)
    if failures:
        raise DataError(f"{len(failures):,} download(s) failed; run this again to fetch them")


@click.command()
@click.argument("samples", metavar="SHEET", type=PATH)
@click.argument("further", metavar="[-- SNAKEMAKE_OPTIONS]", nargs=-1)
@options.folder
@option("--genome FASTA", "As FASTA or 2bit, for the rows that are peaks.", PATH)
@option("--exclude BED", "Regions to keep out of genomic negatives.", PATH)
@options.database
@option("--cores N", "How many experiments run at once.  [default: every core]", COUNT)
@option("--profile slurm|DIR", "Run the jobs on a cluster, with this Snakemake profile.")
def batch(
    samples: str,
    further: list[str],
    output: str,
    cores: int | None,
    profile: str | None,
    **given: Any,
) -> None:
    """Run `discover` on every experiment of a sample sheet, with Snakemake.

    SHEET is a table with the columns experiment and path, and optionally factor, expect, test,
    negatives, values and log_values. Open DIR/index.html to see the result. The same command
    resumes an interrupted run, and runs only what is new or has changed; -- --forceall runs all.

    \b
    Examples:
      cknseq batch samples.tsv -o results --genome hg38.fa --cores 8
      cknseq batch samples.tsv -o results -- --dry-run --config top=500
    """
    from cknseq.api.arguments import check_output_folder
    from cknseq.workflow.launch import run_snakemake
    from cknseq.workflow.layout import ENRICHMENT_FILE, SUMMARY_FILES

    if further and not further[0].startswith("-"):
        raise OptionError("give one sheet; Snakemake's own options follow --")
    if samples == "-":
        raise OptionError("every job reads the sheet, so it cannot be standard input")
    check_output_folder(output, SUMMARY_FILES, samples)
    if (database := given.pop("database")) == DATABASE:
        database = None
    config = {key: path for key, path in (given | {"samples": samples}).items() if path}
    for path in config.values():
        if not Path(path).is_file():
            raise DataError(f"cannot read {path}: it is no file")
    config = {
        key: str(Path(path).absolute()) for key, path in (config | {"results": output}).items()
    }
    if run_snakemake(
        config | ({"database": database} if database else {}), cores, profile, further
    ):
        raise DataError("the workflow stopped; Snakemake's messages above say why")
    if Path(output, SUMMARY_FILES[0]).exists() and not Path(output, ENRICHMENT_FILE).exists():
        log.info(f"{output} has no {ENRICHMENT_FILE}; -- --forcerun summary writes it")


_FOLDER = click.Path(path_type=Path)
_settings_option = click.option("--settings", type=json.loads, required=True)
_threads_option = click.option("--threads", type=int, required=True)


@click.group(hidden=True)
def job() -> None:
    """Run one job of the workflow."""


@job.command()
@click.argument("folder", type=_FOLDER)
@click.option("--sample", type=json.loads, required=True)
@_settings_option
@_threads_option
def experiment(
    folder: Path, sample: dict[str, str], settings: dict[str, Any], threads: int
) -> None:
    from cknseq.workflow.basis import experiment_basis
    from cknseq.workflow.isolation import run_isolated
    from cknseq.workflow.jobs import analyse_experiment

    work = partial(analyse_experiment, sample, settings | {"threads": threads}, folder)
    run_isolated(
        work, folder, {"sample": sample, "basis": experiment_basis(sample, settings, Path())}
    )


@job.command()
@click.argument("folder", type=_FOLDER)
@click.argument("samples", type=json.loads, nargs=-1)
@_settings_option
@_threads_option
def factor(
    folder: Path, samples: list[dict[str, str]], settings: dict[str, Any], threads: int
) -> None:
    from cknseq.workflow.basis import factor_basis
    from cknseq.workflow.isolation import read_status, run_isolated
    from cknseq.workflow.jobs import analyse_factor
    from cknseq.workflow.layout import STATUS_FILE, experiment_folder

    names = [sample["experiment"] for sample in samples]
    # The rows come from the sheet, since their files may have moved after a status was written.
    members = [
        read_status(Path(experiment_folder(name), STATUS_FILE)) | {"sample": sample}
        for name, sample in zip(names, samples, strict=True)
    ]
    work = partial(analyse_factor, members, settings | {"threads": threads}, folder)
    run_isolated(work, folder, {"basis": factor_basis(str(folder), names, Path())})


@job.command()
@click.argument("source", type=_FOLDER)
@click.argument("target", type=_FOLDER)
def genome(source: Path, target: Path) -> None:
    from cknseq.formats.genome import pack_genome

    pack_genome(source, target, with_checksums=True)


@job.command()
@click.argument("sheet", type=_FOLDER)
@click.option("--multitask", type=bool, required=True)
@_settings_option
def summary(sheet: Path, multitask: bool, settings: dict[str, Any]) -> None:
    from cknseq.workflow.layout import shared_factors
    from cknseq.workflow.sheet import read_sheet
    from cknseq.workflow.summary import summarise

    samples = list(read_sheet(sheet).values())
    entries = summarise(samples, list(shared_factors(samples)) if multitask else [], ".", settings)
    failed = [entry for entry in entries if entry.facts["status"] != "ok"]
    for entry in failed:
        log.warning(f"{entry.name}: {entry.facts['reason']}")
    log.info(f"{len(entries) - len(failed):,} of {len(entries):,} experiments worked")
