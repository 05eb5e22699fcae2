"""The work for one experiment, and for the experiments of one factor."""

from pathlib import Path
from typing import Any

import cknseq
from cknseq.api.arguments import for_search
from cknseq.api.motifs import discovered
from cknseq.api.training import plan_training, read_tasks
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.values import resolved
from cknseq.enrichment.contrast import MIN_KNOWN
from cknseq.errors import DataError
from cknseq.files.writing import write_file
from cknseq.formats.sequence_file import Reader, Source, holds_peaks
from cknseq.model.storage import serialise
from cknseq.model.weights import Weights
from cknseq.options import TrainingOptions, options_from
from cknseq.training.fit import fit
from cknseq.workflow.basis import Settings
from cknseq.workflow.isolation import Status
from cknseq.workflow.sheet import NEGATIVE_KINDS, Sample


def analyse_experiment(sample: Sample, settings: Settings, folder: Path) -> Status:
    negatives, options = _negatives_and_options(sample, settings)
    given = {"source": Path(sample["path"]), "output": folder, "name": sample["experiment"]}
    expect = sample.get("expect", sample.get("factor"))
    model, _, metrics, _ = discovered(options | given | {"negatives": negatives, "expect": expect})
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
    options = options_from(TrainingOptions, given | {"values": resolved(given["values"])})
    sources: dict[str, Source] = {sample["experiment"]: Path(sample["path"])}
    datasets, _, reader = read_tasks(sources, negatives, options, None)
    (dataset,) = datasets.values()
    return for_search(dataset.trainable(MIN_KNOWN), reader, options.window)


def analyse_factor(members: list[Status], settings: Settings, folder: Path) -> Status:
    """A multitask model of the experiments that worked by themselves."""
    usable = [one for one in members if one["status"] != "failed"]
    if len(usable) < 2:
        return {"status": "skipped", "reason": "fewer than two of its experiments worked"}
    samples = {one["sample"]["experiment"]: one["sample"] for one in usable}
    negatives = {name: _negatives(sample, settings) for name, sample in samples.items()}
    options = _options(settings, list(samples.values()), "genomic" in negatives.values())
    options.pop("database", None)
    sources: dict[str, Source] = {name: Path(sample["path"]) for name, sample in samples.items()}
    given = {name: kind for name, kind in negatives.items() if kind}
    model = fit(
        plan_training(sources, given, TrainingOptions(**options), None, is_discovery=True)
    ).model
    write_file(folder / "model.ckn", [serialise(model)])
    tasks = {
        name: {"held_out": model.metadata.history["data"][name]["held_out"]} for name in samples
    }
    for sample in (one["sample"] for one in usable if one["status"] == "ok"):
        tasks[sample["experiment"]]["test"] = _test(model, sample, settings)
    return {"tasks": tasks}


def _negatives_and_options(sample: Sample, settings: Settings) -> tuple[Any, Settings]:
    negatives = sample.get("negatives") if "values" in sample else _negatives(sample, settings)
    options = _options(settings, [sample], negatives == "genomic")
    options |= {"values": sample.get("values"), "log_values": sample.get("log_values") == "yes"}
    return negatives, options


def _negatives(sample: Sample, settings: Settings) -> Any:
    """The genome is for rows of peaks: sequences may be from another, and get shuffles."""
    if given := sample.get("negatives"):
        return given if given in NEGATIVE_KINDS else Path(given)
    return _default_negatives(sample["path"], settings)


def _default_negatives(path: str, settings: Settings) -> str | None:
    """`None` stands for the file's own records with label 0."""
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
    files = [one[key] for one in samples for key in ("path", "negatives") if key in one]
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
    shared = {
        key: options[key] for key in ("genome", "exclude", "seed", "threads") if key in options
    }
    result = cknseq.evaluate(
        model, Path(sample["test"]), negatives, task=sample["experiment"], **shared
    )
    scores: dict[str, Any] = result["tasks"][sample["experiment"]]
    return scores
