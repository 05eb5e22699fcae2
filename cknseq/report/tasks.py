"""A multitask model's output folder: one list of motifs, and a folder for each task."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from cknseq.discovery.findings import Results
from cknseq.discovery.measuring import measure
from cknseq.enrichment.prevalence import Panel
from cknseq.files.naming import safe_name
from cknseq.files.writing import Content
from cknseq.formats.tsv import ResultTable, RowTable
from cknseq.report import catalogue, folder
from cknseq.report.answer import answer
from cknseq.report.catalogue import Entry, Member
from cknseq.report.known import KNOWN_COLUMNS, SPACING_COLUMNS, known_rows, spacing_rows
from cknseq.report.overview import render_overview
from cknseq.report.site_blocks import SiteBlock, sorted_bed
from cknseq.report.sites import SiteTable, list_sites
from cknseq.report.tables import candidate_table, metrics, motif_rows, versions


class TaskResults:
    """The results of all tasks, with the catalogue of their motifs."""

    def __init__(self, results: Sequence[Results], seed: int = 0) -> None:
        self._results = results
        self._seed = seed
        self._both_strands = results[0].model.has_unstranded_motifs
        self._tested = {task.model.tasks[0]: task.evaluation for task in results if task.evaluation}
        self._entries = list(map(_entry, results))
        self._catalogue = catalogue.make_catalogue(self._entries, self._both_strands)
        self.motifs = [listed.best.motif for listed in self._catalogue]

    def metrics(self) -> dict[str, Any]:
        parts = [metrics(task, task.evaluation) for task in self._results if task.evaluation]
        return {
            "tasks": {task: scores for part in parts for task, scores in part["tasks"].items()},
            "motifs_tried": sum(part["motifs_tried"] for part in parts),
            "evalue_limit": self._results[0].options.evalue,
            "motifs": [listed.best.row | {"tasks": [*listed.uses]} for listed in self._catalogue],
            "inputs": [source for part in parts for source in part["inputs"]],
            "versions": versions(),
        }

    def tables(self) -> dict[str, ResultTable]:
        """The tables of all tasks together, by their files' names.

        In known.tsv and spacings.tsv, each task's rows keep its own names for its motifs.
        """
        tables: dict[str, ResultTable] = {
            "motifs.tsv": catalogue.catalogue_table(self._catalogue),
            folder.USAGE_FILE: catalogue.usage_table(self._catalogue, self._entries, "task"),
        }
        if not self._tested:
            return tables
        known = (
            [*row, task, label]  # The column `task` is older, and keeps its place.
            for task, evaluation in self._tested.items()
            for *row, label in known_rows(evaluation.known, evaluation.depleted)
        )
        spacings = (
            [*row, task, composite]
            for task, evaluation in self._tested.items()
            for *row, composite in spacing_rows(evaluation.spacings)
        )
        return tables | {
            "sites.tsv": SiteTable(self._sites),
            folder.CANDIDATES_FILE: candidate_table(self._results),
            folder.KNOWN_FILE: RowTable((*KNOWN_COLUMNS[:-1], "task", "label"), known),
            folder.SPACINGS_FILE: RowTable((*SPACING_COLUMNS[:-1], "task", "composite"), spacings),
            folder.ENRICHMENT_FILE: catalogue.enrichment_table(self._catalogue, self._measured),
        }

    def other_files(self, command: str | None) -> dict[str, Content]:
        """The content of each file that is not among `tables`, with the folders of the tasks."""
        files = folder.matrix_files(self.motifs, self._results[0].model)
        if self._tested:
            if all(tested.dataset.positives.coordinates for tested in self._tested.values()):
                files[folder.SITES_BED] = sorted_bed(self._sites())
            files["metrics.json"] = json.dumps(self.metrics(), indent=2) + "\n"
            page = render_overview(self._measured, self._catalogue, "task", "motifs.meme")
            files["report.html"] = page
        for best in (listed.best for listed in self._catalogue):
            flags = best.row["flags"].replace(",", ", ")
            files |= folder.logo_files(best.motif, flags, self._results[0].options.formats)
        for task in self._results:
            contents = folder.other_files(task, command) | folder.result_tables(task)
            files |= {f"{_folder(task)}/{name}": content for name, content in contents.items()}
        return files

    @cached_property
    def _measured(self) -> list[Entry]:
        """The entries, with every motif of the catalogue measured in each."""
        panel = Panel(self.motifs, self._both_strands)
        return [
            replace(entry, measured=measure(panel, self._tested[entry.name].dataset, self._seed))
            if entry.name in self._tested
            else entry
            for entry in self._entries
        ]

    def _sites(self) -> Iterator[SiteBlock]:
        """All sites, under their motif's name in the catalogue and with their task as its label."""
        ranks = catalogue.ranks_of(self._catalogue)
        for results, entry in zip(self._results, self._entries, strict=True):
            names = {member.motif.name: f"motif_{ranks[member]}" for member in entry.members}
            for block in list_sites(results):
                motif = replace(block.motif, name=names[block.motif.name], label=entry.name)
                yield block._replace(motif=motif)


def _folder(results: Results) -> str:
    return f"tasks/{safe_name(results.model.tasks[0])}"


def _entry(results: Results) -> Entry:
    pairs = zip(results.findings, motif_rows(results.findings, results), strict=True)
    members = [Member(finding.motif, row) for finding, row in pairs]
    name, evaluation = results.model.tasks[0], results.evaluation
    if evaluation is None:
        return Entry(name, {"status": "untested", "reason": "nothing could be held out"}, members)
    expected = answer(results)
    facts = {
        "status": "ok",
        "reason": None,
        "positives": len(evaluation.dataset.positives),
        **{
            key: evaluation.assessment.scores.get(key)
            for key in ("negatives_kind", "auroc", "pearson")
        },
        "shuffled": evaluation.matching.shuffled,
        "motifs": len(members),
        "expected_motif": expected and expected.status,
    }
    return Entry(name, facts, members, f"{_folder(results)}/report.html")
