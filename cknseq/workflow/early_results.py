"""What has changed for a result of release 950f55a or 96cd472, whose status holds no basis.

The evidence is in the status, in metrics.json, and in the record that Snakemake kept of the job.
"""

import ast
import json
from base64 import urlsafe_b64encode
from pathlib import Path
from typing import Any

from cknseq.workflow.basis import Settings, content_digest, is_path, read_json
from cknseq.workflow.isolation import Status
from cknseq.workflow.layout import FAULTS_FILE, STATUS_FILE, experiment_folder
from cknseq.workflow.sheet import Sample


class EarlyResult:
    """The folder of an experiment or a factor, as an early release left it.

    Attributes:
        settings: Those that the user gave, or `None` if Snakemake's record is gone.
    """

    def __init__(self, folder: str, status: Status, results: Path) -> None:
        self._folder = results / folder
        self._status = status
        self._results = results
        record = _snakemake_record(f"{folder}/{STATUS_FILE}", results)
        self._inputs: list[str] = record.get("input", [])
        self._digests = _recorded_digests(record)
        parameters = [ast.literal_eval(text) for text in record.get("params", [])]
        objects = [json.loads(text) for text in parameters if str(text).startswith("{")]
        settings = (given for given in objects if "experiment" not in given)
        self.settings: Settings | None = next(settings, None)
        sizes = next((value for value in parameters if isinstance(value, list)), [])
        row = status.get("sample", {})
        files = [row[key] for key in ("path", "test", "negatives") if is_path(key, row.get(key))]
        self._sizes = dict(zip(files, sizes, strict=False))

    def experiment_changes(
        self, sample: Sample, settings: Settings, genome: str | None
    ) -> set[str]:
        """The names of the columns and settings that differ now."""
        before = self._status.get("sample", {})
        # 950f55a did not store the factor.
        now = {key: cell for key, cell in sample.items() if key != "factor" or key in before}
        if self.settings is not None:
            before, now = before | self.settings, now | settings
        changes = {
            key
            for key in (before.keys() | now.keys()) - {"genome"}
            if not self._is_same(key, before.get(key), now.get(key))
        }
        if self.settings is not None and not self._is_same_genome(before.get("genome"), genome):
            changes.add("genome")
        return changes | self._faults()

    def factor_changes(self, names: list[str], statuses: list[Status]) -> set[str]:
        """What has changed for a multitask model, given its experiments, which are current."""
        files = [f"{experiment_folder(name)}/{STATUS_FILE}" for name in names]
        if self._inputs:
            digests = {file: content_digest(self._results / file, self._results) for file in files}
            is_same = digests == self._digests
        else:
            pairs = zip(names, statuses, strict=True)
            usable = {name for name, status in pairs if status["status"] != "failed"}
            is_same = usable == set(self._status.get("tasks", usable))
            is_same &= not any("basis" in status for status in statuses)
        return self._faults() | (set() if is_same else {"experiments"})

    def _is_same(self, key: str, before: Any, now: Any) -> bool:
        if before and now and is_path(key, before) and is_path(key, now):
            recorded = self._digests.get(before)
            return self._is_in_metrics(key, now) or self._is_same_file(before, now, recorded)
        return before == now

    def _is_same_genome(self, packed: str | None, genome: str | None) -> bool:
        if not packed or not genome:
            return packed == genome
        record = _snakemake_record(packed, self._results)
        (source,) = record.get("input") or [genome]
        return self._is_same_file(source, genome, _recorded_digests(record).get(source))

    def _is_same_file(self, before: str, now: str, recorded: str | None) -> bool:
        """Whether the checksums agree; for a large file, which has none, name, size and time."""
        digest = content_digest(Path(now), self._results)
        if digest is None:
            return Path(before).name == Path(now).name
        if recorded:
            return digest == recorded
        original = Path(before) if Path(before).exists() else Path(now)  # It may have moved.
        return (
            f"cannot read {before}" not in (self._status.get("reason") or "")
            and original.name == Path(before).name
            and original.stat().st_size == self._sizes.get(before, original.stat().st_size)
            and original.stat().st_mtime <= (self._folder / STATUS_FILE).stat().st_mtime
            and content_digest(original, self._results) == digest
        )

    def _is_in_metrics(self, key: str, file: str) -> bool:
        """Whether metrics.json has this file's checksum, in the role of this column."""
        if self._status["status"] == "failed":  # Any metrics are from an earlier success.
            return False
        sources = read_json(self._folder / "metrics.json").get("inputs", [])
        wanted = {"path": "input"}.get(key, key), content_digest(Path(file), self._results)
        return wanted in [(source["role"], source["sha256"]) for source in sources]

    def _faults(self) -> set[str]:
        file, reason = self._folder / FAULTS_FILE, self._status.get("reason")
        is_fault = reason and file.is_file() and reason in file.read_text("utf-8", "replace")
        return {FAULTS_FILE} if is_fault else set()


def _snakemake_record(output: str, results: Path) -> dict[str, Any]:
    return read_json(results / ".snakemake/metadata" / urlsafe_b64encode(output.encode()).decode())


def _recorded_digests(record: dict[str, Any]) -> dict[str, str]:
    checksums = record.get("input_checksums") or {}
    return {file: checksum.removeprefix("sha256:") for file, checksum in checksums.items()}
