"""The checked configuration and sheet, and the functions that the rules use."""

import hashlib
import json
import os
import sys
from pathlib import Path

import jsonschema
import yaml
from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

from cknseq.errors import CknseqError
from cknseq.files.naming import SAFE_NAME, safe_name
from cknseq.workflow.layout import (
    FAULTS_FILE,
    STATUS_FILE,
    SUMMARY_FILES,
    WORKFLOW,
    experiment_folder,
    shared_factors,
)
from cknseq.workflow.sheet import NEGATIVE_KINDS, read_sheet

USAGE = "run with --config samples=SHEET results=DIR, and genome=FASTA for peaks"

# A cluster job reads all this again from within the results, where relative paths mean others.
os.chdir(os.environ.setdefault("CKNSEQ_LAUNCH_FOLDER", os.getcwd()))


def lift_rate_limit():
    """Snakemake's default limit on the rate of jobs leaves a timer behind for each finished job,
    which then wakes the scheduler every second. No job here is short enough to need it."""
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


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
        is_file = Path(config_path("database")).is_file()
        settings["database"] = config_path("database") if is_file else config["database"]
    return settings


SAMPLES = {safe_name(sample["experiment"]): sample for sample in load_samples()}
SHEET, RESULTS, GENOME = (
    config_path(key) if key in config else None for key in ("samples", "results", "genome")
)
# Named for its source, so that no other file is taken for it or replaced by it.
PACKED_GENOME = f"genome-{hashlib.sha256(os.fsencode(GENOME or '')).hexdigest()[:8]}.2bit"
SETTINGS = load_settings()
MULTITASK = config.get("multitask", True)
FACTORS = {
    safe_name(factor): names
    for factor, names in shared_factors(SAMPLES.values() if MULTITASK else ()).items()
}
THREADS = config.get("threads", 1)
os.environ.setdefault("CKNSEQ_SOURCE", str(WORKFLOW.parents[2]))


def targets(wildcards):
    if not SAMPLES:
        raise WorkflowError(USAGE)
    return list(SUMMARY_FILES)


def program(wildcards):
    """The Python that runs Snakemake has cknseq, also where it is not on PATH."""
    uses_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    return "python" if uses_conda else sys.executable


def as_inputs(paths):
    """A missing file is its job's to report. Snakemake would read braces as wildcards."""
    return [one for one in paths if Path(one).is_file() and not {"{", "}"} & set(one)]


def own_files(sample):
    files = (sample.get(key) for key in ("path", "test", "negatives"))
    return [one for one in files if one and one not in NEGATIVE_KINDS]


def experiment_inputs(wildcards):
    shared = [SETTINGS[key] for key in ("exclude", "database") if key in SETTINGS]
    files = as_inputs(own_files(SAMPLES[wildcards.experiment]) + shared)
    return files + ([PACKED_GENOME] if GENOME else [])


def sample_argument(wildcards):
    return json.dumps(SAMPLES[wildcards.experiment])


def sizes(paths):
    return [Path(one).stat().st_size if Path(one).is_file() else None for one in paths]


def experiment_state(wildcards):
    """A change of this reruns the job: a file comes, goes or is replaced, or a fault is noted."""
    sample = SAMPLES[wildcards.experiment]
    faults = Path(experiment_folder(sample["experiment"]), FAULTS_FILE)
    return sizes([*own_files(sample), faults])


def factor_state(wildcards):
    return sizes([Path("factors", wildcards.factor, FAULTS_FILE)])


def statuses(names):
    return [str(Path(experiment_folder(name), STATUS_FILE)) for name in names]


def factor_inputs(wildcards):
    return statuses(FACTORS[wildcards.factor])


def summary_inputs(wildcards):
    joint = [str(Path("factors", factor, STATUS_FILE)) for factor in FACTORS]
    return statuses(one["experiment"] for one in SAMPLES.values()) + joint + as_inputs([SHEET])


def megabytes(samples, attempt):
    size = sum(filter(None, sizes(file for one in samples for file in own_files(one))))
    return int(attempt * (2000 + 100 * len(samples) + size / 10_000))


def experiment_memory(wildcards, attempt):
    return megabytes([SAMPLES[wildcards.experiment]], attempt)


def factor_memory(wildcards, attempt):
    return megabytes([SAMPLES[safe_name(name)] for name in FACTORS[wildcards.factor]], attempt)


def closing_words():
    log = Path(RESULTS, "logs", "summary.log")
    lines = log.read_text("utf-8").splitlines()[-11:] if log.is_file() else []
    return "\n".join([*lines, f"open {Path(RESULTS, 'index.html')}"])
