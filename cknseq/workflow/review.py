"""Which of the finished results in a folder are outdated, and why."""

import csv
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cknseq.files.writing import write_text
from cknseq.formats.tsv import format_tsv
from cknseq.workflow import layout
from cknseq.workflow.basis import (
    Basis,
    Settings,
    absence,
    content_digest,
    experiment_basis,
    factor_basis,
    read_json,
    text_digest,
)
from cknseq.workflow.early_results import EarlyResult
from cknseq.workflow.isolation import Status, read_status
from cknseq.workflow.layout import STATUS_FILE, SUMMARY_FILES, experiment_folder, factor_folder
from cknseq.workflow.sheet import Sample

_OUTDATED = "outdated by a change in "
_UNKNOWN_SETTINGS = "its settings are not on record; if you have changed one, add --forceall"
_FILE_AWAY = "a file of its row cannot be read"


class Review:
    """A comparison of a results folder with the sheet and the settings. It changes nothing.

    Attributes:
        outdated: For each output that exists and must be made again, what has changed.
        doubts: For each result that is kept although it could not be checked, why not.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        factors: Mapping[str, list[str]],
        settings: Settings,
        genome: str | None,
        results: Path,
    ) -> None:
        self._settings = settings
        self._genome = genome
        self._results = results
        self.outdated: dict[str, set[str]] = {}
        self.doubts: dict[str, str] = {}
        self._adoptable: dict[Path, Basis] = {}
        self._summary = self._read_summary()
        for sample in samples:
            self._review_experiment(sample)
        for factor, names in factors.items():
            self._review_factor(factor_folder(factor), names)
        if (results / SUMMARY_FILES[0]).exists() and not self._is_summed_up(samples, factors):
            self.outdated[SUMMARY_FILES[0]] = {"experiments"}

    def remarks(self) -> list[str]:
        """A line for each reason why results are replaced, or kept unchecked."""
        reasons = {
            output.removesuffix(f"/{STATUS_FILE}"): _OUTDATED + ", ".join(sorted(keys))
            for output, keys in self.outdated.items()
        }
        reasons |= {folder: f"kept, although {doubt}" for folder, doubt in self.doubts.items()}
        alike: dict[str, list[str]] = {}
        for result, reason in reasons.items():
            alike.setdefault(reason, []).append(result)
        return [
            f"{first}{f' (and {len(others):,} more)' if others else ''} is {reason}"
            for reason, (first, *others) in alike.items()
        ]

    def adopt_early_results(self) -> None:
        """Note a basis for the current results that have none, and so treat them as any other."""
        for file, basis in self._adoptable.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_text(file, [json.dumps(basis)])

    def _review_experiment(self, sample: Sample) -> None:
        folder = experiment_folder(sample["experiment"])
        if "sample" not in (status := self._status(folder)):
            return
        basis = experiment_basis(sample, self._settings, self._results)
        # A file that is only away, as on a disk that is not mounted, has not changed.
        away = {
            key
            for key, cell in status["sample"].items()
            if basis["row"].get(key) == absence(cell) and status["status"] != "failed"
        }
        if recorded := self._recorded_basis(folder, status):
            changes = _differences(recorded, basis) - away
        else:
            early = EarlyResult(folder, status, self._results)
            changes = early.experiment_changes(sample, self._settings, self._genome)
            if "factor" not in status["sample"] and self._has_other_factor(sample):
                changes.add("factor")
            if not changes and not away:
                self._adoptable[self._adoption_file(folder)] = basis
            if not changes and early.settings is None:
                self.doubts[folder] = _UNKNOWN_SETTINGS
        if changes:
            self.outdated[f"{folder}/{STATUS_FILE}"] = changes
        elif away:
            self.doubts[folder] = _FILE_AWAY

    def _has_other_factor(self, sample: Sample) -> bool:
        """Whether the summary has another factor. Release 950f55a stored it only there."""
        name, factor = _as_shown(sample)
        return self._summary.get(name, {}).get("factor", factor) != factor

    def _review_factor(self, folder: str, names: list[str]) -> None:
        if not (status := self._status(folder)):
            return
        members = list(map(experiment_folder, names))
        statuses = list(map(self._status, members))
        basis = factor_basis(folder, names, self._results)
        if not all(statuses) or any(f"{path}/{STATUS_FILE}" in self.outdated for path in members):
            changes = {"experiments"}
        elif recorded := self._recorded_basis(folder, status):
            causes = {"experiments": "experiments", "faults": layout.FAULTS_FILE}
            changes = {cause for part, cause in causes.items() if recorded[part] != basis[part]}
        else:
            changes = EarlyResult(folder, status, self._results).factor_changes(names, statuses)
            if not changes:
                self._adoptable[self._adoption_file(folder)] = basis
        if changes:
            self.outdated[f"{folder}/{STATUS_FILE}"] = changes

    def _status(self, folder: str) -> Status:
        file = self._results / folder / STATUS_FILE
        return read_status(file) if file.exists() else {}

    def _recorded_basis(self, folder: str, status: Status) -> Basis:
        return status.get("basis") or read_json(self._adoption_file(folder))

    def _adoption_file(self, folder: str) -> Path:
        """Where an early result's basis is noted: under the status's digest, so for no other."""
        digest = content_digest(self._results / folder / STATUS_FILE, self._results)
        name = text_digest([folder, digest])
        return self._results / layout.STATE_FOLDER / "adopted" / f"{name}.json"

    def _read_summary(self) -> dict[str, dict[str, str]]:
        """The rows of summary.tsv, by their experiments."""
        file = self._results / SUMMARY_FILES[0]
        with (
            suppress(OSError, csv.Error),
            file.open(encoding="utf-8", errors="replace", newline="") as lines,
        ):
            return {row.get("experiment", ""): row for row in csv.DictReader(lines, delimiter="\t")}
        return {}

    def _is_summed_up(self, samples: Sequence[Sample], factors: Mapping[str, list[str]]) -> bool:
        """Whether all results are there, and the summary has these rows and multitask models."""
        folders = [experiment_folder(sample["experiment"]) for sample in samples]
        folders += map(factor_folder, factors)
        if not all((self._results / folder / STATUS_FILE).exists() for folder in folders):
            return False
        listed = [(name, row.get("factor")) for name, row in self._summary.items()]
        joint = {name for names in factors.values() for name in names}
        return listed == list(map(_as_shown, samples)) and all(
            (row.get("multitask_status") != "NA") == (sample["experiment"] in joint)
            for sample, row in zip(samples, self._summary.values(), strict=True)
            if row.get("status") != "failed"
        )


def _differences(before: Basis, now: Basis) -> set[str]:
    return {
        key
        for part in before
        for key in before[part].keys() | now[part].keys()
        if before[part].get(key) != now[part].get(key)
    }


def _as_shown(sample: Sample) -> tuple[str, str]:
    """A row's experiment and factor, as they are read back from the summary."""
    _, line = format_tsv(["experiment", "factor"], [[sample["experiment"], sample.get("factor")]])
    name, factor = next(csv.reader([line], delimiter="\t"))
    return name, factor
