"""The work for one experiment, and for the experiments of one factor."""

from pathlib import Path
from typing import Any

import cknseq
from cknseq.api.arguments import for_search
from cknseq.api.motifs import DiscoverArguments, run_discovery
from cknseq.api.training import plan_training, read_tasks
from cknseq.datasets.dataset import Dataset
from cknseq.enrichment.contrast import MIN_KNOWN
from cknseq.errors import DataError
from cknseq.files.writing import write_file
from cknseq.formats.sequence_file import Reader, Source, holds_peaks
from cknseq.model.storage import serialise
from cknseq.model.weights import Weights
from cknseq.options import TrainingOptions
from cknseq.training.fit import fit
from cknseq.workflow.basis import Settings
from cknseq.workflow.isolation import Status
from cknseq.workflow.sheet import NEGATIVE_KINDS, Sample

_TEST_SETTINGS = {"genome", "exclude", "seed", "threads"}


def analyse_experiment(sample: Sample, settings: Settings, folder: Path) -> Status:
    """Run `discover` on a row into `folder`, and test the model on the row's test file."""
    negatives, options = _negatives_and_options(sample, settings)
    options |= {"name": sample["experiment"], "expect": sample.get("expect", sample.get("factor"))}
    arguments = DiscoverArguments(Path(sample["path"]), folder, negatives=negatives, **options)
    model, _, metrics, _ = run_discovery(arguments)
    (held_out,) = metrics["tasks"].values()
    positives = model.metadata.history["data"][sample["experiment"]]["positives"]
    status = {"positives": positives, "held_out": held_out}
    try:
        return status | {"test": _test(model, sample, settings)}
    except DataError as error:
        return status | {"status": "partial", "reason": f"the test failed: {error}"}


def searched_dataset(sample: Sample, settings: Settings) -> Dataset:
    """An experiment's sequences, read again as its search for motifs saw them."""
    negatives, given = _negatives_and_options(sample, settings)
    options = _training_options(given)
    sources: dict[str, Source] = {sample["experiment"]: Path(sample["path"])}
    datasets, _, reader = read_tasks(sources, negatives, options, None)
    (dataset,) = datasets.values()
    return for_search(dataset.trainable(MIN_KNOWN), reader, options.window)


def analyse_factor(members: list[Status], settings: Settings, folder: Path) -> Status:
    """Train a multitask model on the experiments that worked by themselves."""
    usable = [member for member in members if member["status"] != "failed"]
    if len(usable) < 2:
        return {"status": "skipped", "reason": "fewer than two of its experiments worked"}
    samples = {member["sample"]["experiment"]: member["sample"] for member in usable}
    negatives = {name: _negatives(sample, settings) for name, sample in samples.items()}
    options = _options(settings, list(samples.values()), "genomic" in negatives.values())
    sources: dict[str, Source] = {name: Path(sample["path"]) for name, sample in samples.items()}
    given = {name: kind for name, kind in negatives.items() if kind}
    plan = plan_training(sources, given, _training_options(options), None, is_discovery=True)
    model = fit(plan).model
    write_file(folder / "model.ckn", [serialise(model)])
    data = model.metadata.history["data"]
    tasks = {name: {"held_out": data[name]["held_out"]} for name in samples}
    for sample in (member["sample"] for member in usable if member["status"] == "ok"):
        tasks[sample["experiment"]]["test"] = _test(model, sample, settings)
    return {"tasks": tasks}


def _training_options(options: Settings) -> TrainingOptions:
    return TrainingOptions(**{key: value for key, value in options.items() if key != "database"})


def _negatives_and_options(sample: Sample, settings: Settings) -> tuple[Any, Settings]:
    negatives = sample.get("negatives") if "values" in sample else _negatives(sample, settings)
    options = _options(settings, [sample], negatives == "genomic")
    options |= {"values": sample.get("values"), "log_values": sample.get("log_values") == "yes"}
    return negatives, options


def _negatives(sample: Sample, settings: Settings) -> Any:
    """A row's negatives. Its sequences may be from another genome, so they get shuffles."""
    if given := sample.get("negatives"):
        return given if given in NEGATIVE_KINDS else Path(given)
    return _default_negatives(sample["path"], settings)


def _default_negatives(path: str, settings: Settings) -> str | None:
    """The kind of negatives for a file, or `None` for its own records with label 0."""
    are_peaks = holds_peaks(path)
    if are_peaks and "genome" not in settings:
        raise DataError(
            f"{path} holds peaks, which need a genome; add --genome, or genome=FASTA to --config"
        )
    reader = Reader.of(settings["genome"] if are_peaks else None, settings.get("window"))
    if (labels := reader.read(path).labels) is None or labels.all():
        return "genomic" if are_peaks else "shuffle"
    return None


def _options(settings: Settings, samples: list[Sample], is_genomic: bool) -> Settings:
    files = [sample[key] for sample in samples for key in ("path", "negatives") if key in sample]
    peaks = (holds_peaks(file) for file in files if file not in NEGATIVE_KINDS)
    unused = () if is_genomic else ("exclude",) if any(peaks) else ("exclude", "genome")
    return {key: value for key, value in settings.items() if key not in unused}


def _test(model: Weights, sample: Sample, settings: Settings) -> dict[str, Any] | None:
    if "test" not in sample:
        return None
    negatives = None if "values" in sample else _default_negatives(sample["test"], settings)
    if negatives and sample.get("negatives") in NEGATIVE_KINDS:
        negatives = sample["negatives"]
    options = _options(settings, [{"path": sample["test"]}], negatives == "genomic")
    shared = {key: options[key] for key in options.keys() & _TEST_SETTINGS}
    if negatives is None:  # Nothing is drawn, and `evaluate` would warn of the seed.
        shared.pop("seed", None)
    task = sample["experiment"]
    result = cknseq.evaluate(model, Path(sample["test"]), negatives, task=task, **shared)
    return dict(result["tasks"][task])
