"""A multitask model's output folder: one list of motifs, and a folder for each task."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cknseq.discovery.findings import Results
from cknseq.discovery.measuring import measure
from cknseq.enrichment.prevalence import Panel
from cknseq.files.naming import safe_name
from cknseq.formats.tsv import format_tsv
from cknseq.report import catalogue, folder
from cknseq.report.answer import answer
from cknseq.report.catalogue import Entry, Member
from cknseq.report.known import KNOWN_COLUMNS, SPACING_COLUMNS, known_rows, spacing_rows
from cknseq.report.overview import render_overview
from cknseq.report.site_blocks import SiteBlock
from cknseq.report.sites import list_sites, site_bed, site_table
from cknseq.report.tables import candidate_table, metrics, motif_rows, versions


class TaskResults:
    def __init__(self, results: Sequence[Results], seed: int = 0) -> None:
        self._seed = seed
        self._results, self._strands = results, 1 + results[0].model.has_unstranded_motifs
        self._entries = [_entry(one) for one in results]
        self._catalogue = catalogue.make_catalogue(self._entries, self._strands == 2)
        self.motifs = [one.best.motif for one in self._catalogue]

    def metrics(self) -> dict[str, Any]:
        each = [metrics(one, one.evaluation) for one in self._results if one.evaluation]
        return {
            "tasks": {task: scores for one in each for task, scores in one["tasks"].items()},
            "motifs_tried": sum(one["motifs_tried"] for one in each),
            "evalue_limit": self._results[0].options.evalue,
            "motifs": [one.best.row | {"tasks": list(one.uses)} for one in self._catalogue],
            "inputs": [source for one in each for source in one["inputs"]],
            "versions": versions(),
        }

    def files(self, command: str | None) -> dict[str, bytes]:
        texts = folder.matrix_files(self.motifs, self._results[0].model) | {
            "motifs.tsv": "".join(catalogue.catalogue_table(self._catalogue)),
            folder.USAGE_FILE: "".join(
                catalogue.usage_table(self._catalogue, self._entries, "task")
            ),
        }
        if evaluations := [one.evaluation for one in self._results if one.evaluation]:
            sites = self._sites()
            texts["sites.tsv"] = "".join(site_table(sites))
            if all(one.dataset.positives.coordinates for one in evaluations):
                texts[folder.SITES_BED] = "".join(site_bed(sites))
            texts[folder.CANDIDATES_FILE] = "".join(candidate_table(self._results))
            texts |= self._of_all_tasks()
            texts["metrics.json"] = json.dumps(self.metrics(), indent=2) + "\n"
            entries = self._measured_entries()
            texts[folder.ENRICHMENT_FILE] = "".join(
                catalogue.enrichment_table(self._catalogue, entries)
            )
            texts["report.html"] = render_overview(entries, self._catalogue, "task", "motifs.meme")
        files = {name: text.encode(errors="replace") for name, text in texts.items()}
        for listed in self._catalogue:
            best, formats = listed.best, self._results[0].options.formats
            files |= folder.logo_files(best.motif, best.row["flags"].replace(",", ", "), formats)
        for one in self._results:
            own = folder.render_files(one, command)
            files |= {f"{_folder(one)}/{name}": content for name, content in own.items()}
        return files

    def _measured_entries(self) -> list[Entry]:
        panel = Panel(self.motifs, self._strands == 2)
        return [
            replace(entry, measured=measure(panel, results.evaluation.dataset, self._seed))
            if results.evaluation
            else entry
            for results, entry in zip(self._results, self._entries, strict=True)
        ]

    def _of_all_tasks(self) -> dict[str, str]:
        """Each task's rows, under its own names for its motifs."""
        tested = {one.model.tasks[0]: one.evaluation for one in self._results if one.evaluation}
        known = (
            [*row, task, label]  # The column `task` is older, and keeps its place.
            for task, one in tested.items()
            for *row, label in known_rows(one.known, one.depleted)
        )
        spacings = (
            [*row, task, composite]
            for task, one in tested.items()
            for *row, composite in spacing_rows(one.spacings)
        )
        return {
            folder.KNOWN_FILE: "".join(format_tsv((*KNOWN_COLUMNS[:-1], "task", "label"), known)),
            folder.SPACINGS_FILE: "".join(
                format_tsv((*SPACING_COLUMNS[:-1], "task", "composite"), spacings)
            ),
        }

    def _sites(self) -> list[SiteBlock]:
        """Under the motif's name in the whole list, with the task as the second name."""
        ranks = catalogue.ranks_of(self._catalogue)
        names = {
            (entry.name, member.motif.name): f"motif_{ranks[member]}"
            for entry in self._entries
            for member in entry.members
        }
        return [
            block._replace(
                motif=replace(
                    block.motif, name=names[entry.name, block.motif.name], label=entry.name
                )
            )
            for one, entry in zip(self._results, self._entries, strict=True)
            if one.evaluation
            for block in list_sites(one.findings, one.evaluation.dataset.positives, self._strands)
        ]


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
