"""The checked configuration and sheet, and the functions that the rules use."""

import json
import os
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile

import jsonschema
import yaml
from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

from cknseq.errors import CknseqError
from cknseq.files.naming import SAFE_NAME, safe_name
from cknseq.files.writing import exclusive, write_text
from cknseq.formats.genome_checksums import is_intact
from cknseq.formats.taxa import PARTS
from cknseq.workflow.basis import packed_genome, split_choice
from cknseq.workflow.layout import (
    STATE_FOLDER,
    STATUS_FILE,
    SUMMARY_FILES,
    TARGET_FILES,
    WORKFLOW,
    experiment_folder,
    shared_factors,
)
from cknseq.workflow.review import Review
from cknseq.workflow.sheet import read_sheet

USAGE = "run with --config samples=SHEET results=DIR, and genome=FASTA for peaks"

# A cluster job reads all this again from within the results, where relative paths mean others.
os.chdir(os.environ.setdefault("CKNSEQ_LAUNCH_FOLDER", os.getcwd()))


def cancel_timers_at_exit():
    """Cancel the timers of Snakemake's rate limit, which Python would wait for."""
    threading.main_thread().join()
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()


threading.Thread(target=cancel_timers_at_exit, daemon=True).start()


def checked(items, schema_name):
    """Stop at once if any of these dictionaries, given by where they stand, breaks a schema."""
    schema = yaml.safe_load((WORKFLOW / "schemas" / schema_name).read_text())
    validator = jsonschema.Draft202012Validator(schema)
    problems = [
        f"{place}: {''.join(f'{key}: ' for key in error.path)}{error.message}"
        for place, item in items.items()
        for error in validator.iter_errors(item)
    ]
    if problems:
        raise WorkflowError("\n".join(problems[:20]))
    return list(items.values())


def config_path(key):
    return str(Path(str(config[key])).expanduser().absolute())


def load_samples():
    if not config:  # As for --lint.
        return []
    checked({"--config": config}, "config.schema.yaml")
    for key in {"genome", "exclude"} & set(config):
        if not Path(config_path(key)).is_file():
            raise WorkflowError(f"--config: {key}: {config[key]} is no file")
    outputs = [Path(config_path("results"), name).resolve() for name in SUMMARY_FILES]
    if Path(config_path("samples")).resolve() in outputs:
        raise WorkflowError(f"the results would replace {config['samples']}; rename that sheet")
    try:
        rows = read_sheet(config_path("samples"))
    except CknseqError as error:
        raise WorkflowError(str(error)) from None
    places = {f"{config['samples']}, line {line}": row for line, row in rows.items()}
    return checked(places, "samples.schema.yaml")


def load_settings():
    settings = {key: config[key] for key in ("window", "top", "filters", "seed") if key in config}
    if "genome" in config:
        settings["genome"] = PACKED_GENOME
    if "exclude" in config:
        settings["exclude"] = config_path("exclude")
    if "database" in config:
        given = config["database"]
        is_list = isinstance(given, list)
        settings["database"] = list(map(located, given)) if is_list else located(given)
    return settings


def located(database):
    """The database with an absolute path, unless it is a name."""
    path, choice = split_choice(str(Path(database).expanduser().absolute()))
    is_taxon = database.removesuffix(choice) in PARTS
    return f"{path}{choice}" if path.is_file() or (path.is_dir() and not is_taxon) else database


def lock_results():
    """Keep other runs out. The system lifts this lock when the process ends, however it ends."""
    Path(RESULTS, STATE_FOLDER).mkdir(parents=True, exist_ok=True)
    if not UNTIL_EXIT.enter_context(exclusive(Path(RESULTS, STATE_FOLDER, "lock"), wait=False)):
        raise WorkflowError(
            f"another run is at work in {RESULTS}; wait for it, or choose another folder"
        )


def review_results():
    """The finished outputs that must be made again."""
    review = Review(list(SAMPLES.values()), SHARED_FACTORS, SETTINGS, GENOME, Path(RESULTS))
    for remark in review.remarks():
        print(remark, file=sys.stderr)
    if IS_AT_WORK:
        review.adopt_early_results()
    return set(review.outdated)


def new_stamp():
    """A file that is newer than every result, even one from a machine whose clock is ahead."""
    files = (Path(RESULTS, name) for name in (*STATUSES, *SUMMARY_FILES, PACKED_GENOME))
    times = {file: file.stat().st_mtime for file in files if file.exists()}
    if not IS_AT_WORK:
        stamp = UNTIL_EXIT.enter_context(NamedTemporaryFile(prefix="outdated-")).name
        os.utime(stamp, (max(times.values()) + 2,) * 2)
        return stamp
    stamp = Path(RESULTS, STATE_FOLDER, "outdated")
    # New content too, since Snakemake passes over a file whose checksum it knows.
    write_text(stamp, [f"{time.time_ns()}\n"])
    now = stamp.stat().st_mtime
    for file in times:
        if times[file] >= now:  # Also a kept one, since Snakemake fails a job with a future input.
            os.utime(file, (now - 2, now - 2))
    return str(stamp.relative_to(RESULTS))


def is_kept(output):
    return output not in OUTDATED and Path(RESULTS, output).exists()


def must_restore_genome():
    """Whether `onstart` packs the genome: after the rule, Snakemake would redo all kept results."""
    packed = Path(RESULTS, PACKED_GENOME)
    return not is_intact(packed) if packed.exists() else any(map(is_kept, STATUSES))


def statuses(names):
    return [f"{experiment_folder(name)}/{STATUS_FILE}" for name in names]


SAMPLES = {safe_name(sample["experiment"]): sample for sample in load_samples()}
SHEET, RESULTS, GENOME = (
    config_path(key) if key in config else None for key in ("samples", "results", "genome")
)
IS_PLANNING = bool(SAMPLES) and workflow.is_main_process
IS_AT_WORK = IS_PLANNING and not workflow.output_settings.dryrun
UNTIL_EXIT = ExitStack()
if IS_AT_WORK:
    lock_results()
PACKED_GENOME = packed_genome(GENOME, Path(RESULTS)) if GENOME else "genome.2bit"
SETTINGS = load_settings()
MULTITASK = config.get("multitask", True)
SHARED_FACTORS = shared_factors(SAMPLES.values() if MULTITASK else ())
FACTORS = {safe_name(factor): names for factor, names in SHARED_FACTORS.items()}
THREADS = config.get("threads", 1)
STATUSES = statuses(sample["experiment"] for sample in SAMPLES.values())
STATUSES += [f"factors/{factor}/{STATUS_FILE}" for factor in FACTORS]
OUTDATED = review_results() if IS_PLANNING else set()
STAMP = new_stamp() if OUTDATED else None
MUST_RESTORE_GENOME = IS_PLANNING and GENOME and must_restore_genome()
os.environ.setdefault("CKNSEQ_SOURCE", str(WORKFLOW.parents[2]))


def targets(wildcards):
    if not SAMPLES:
        raise WorkflowError(USAGE)
    return list(TARGET_FILES)


def program(wildcards):
    """The jobs' Python. The one that runs Snakemake has cknseq, even if that is not on PATH."""
    uses_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    return "python" if uses_conda else sys.executable


def if_outdated(output):
    """An input that is newer than an outdated output, so that Snakemake makes that again."""
    return [STAMP] if output in OUTDATED else []


def genome_inputs():
    """The packed genome. It is named for its content, so its time does not count."""
    return [ancient(PACKED_GENOME)] if GENOME and not MUST_RESTORE_GENOME else []


def experiment_inputs(wildcards):
    """Not the files of its row, since a missing one is the job's to report."""
    output = f"experiments/{wildcards.experiment}/{STATUS_FILE}"
    return genome_inputs() + if_outdated(output)


def factor_inputs(wildcards):
    """A kept model runs when one of its experiments does, but not because a status was touched."""
    members = statuses(FACTORS[wildcards.factor])
    output = f"factors/{wildcards.factor}/{STATUS_FILE}"
    if IS_PLANNING and is_kept(output):
        newest = max(os.stat(member).st_mtime_ns for member in members)
        try:
            if newest > os.stat(output).st_mtime_ns:
                os.utime(output, ns=(newest, newest))
        except OSError:  # After a forced experiment, it is then the next run that follows.
            members = list(map(ancient, members))
    return members + genome_inputs() + if_outdated(output)


def factor_rows(wildcards):
    return [SAMPLES[safe_name(name)] for name in FACTORS[wildcards.factor]]


def summary_inputs(wildcards):
    return STATUSES + genome_inputs() + if_outdated(SUMMARY_FILES[0])


def megabytes(samples, attempt):
    files = [sample.get(key, "") for sample in samples for key in ("path", "test", "negatives")]
    size = sum(map(os.path.getsize, filter(os.path.isfile, files)))
    return int(attempt * (2000 + 100 * len(samples) + size / 10_000))


def experiment_memory(wildcards, attempt):
    return megabytes([SAMPLES[wildcards.experiment]], attempt)


def factor_memory(wildcards, attempt):
    return megabytes(factor_rows(wildcards), attempt)


def summary_memory(wildcards, attempt):
    """It reads the experiments one at a time."""
    return 2000 + max((megabytes([sample], attempt) for sample in SAMPLES.values()), default=0)


def closing_words():
    log = Path(RESULTS, "logs", "summary.log")
    lines = log.read_text("utf-8").splitlines()[-11:] if log.is_file() else []
    return "\n".join([*lines, f"open {Path(RESULTS, 'index.html')}"])
