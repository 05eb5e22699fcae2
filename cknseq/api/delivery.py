"""Writing the motifs that were found, and summing them up in messages."""

import logging
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from cknseq.api.arguments import check_output_folder
from cknseq.discovery.findings import Results
from cknseq.errors import OutputError
from cknseq.files.ownership import read_record, write_results
from cknseq.files.reading import PathLike
from cknseq.files.writing import Content, paths_among
from cknseq.formats.tsv import ResultTable
from cknseq.report import folder
from cknseq.report.answer import answer
from cknseq.report.mutations import mutation_sentences
from cknseq.report.remarks import matching_remarks, reasons_for_no_motif
from cknseq.report.tables import summary_line
from cknseq.report.tasks import TaskResults

log = logging.getLogger(__name__)


def check_task_outputs(output: PathLike | None, is_multitask: bool, *inputs: object) -> None:
    """Refuse an output whose folders of tasks, which a run writes or removes, hold an input."""
    if output is None:
        return
    recorded = (name for files in (read_record(output) or {}).values() for name in files)
    if not is_multitask and not any(name.startswith("tasks/") for name in recorded):
        return
    check_output_folder(output, [folder.USAGE_FILE, folder.ENRICHMENT_FILE], *inputs)
    for path in paths_among(inputs):
        if Path(path).resolve().is_relative_to(Path(output, "tasks").resolve()):
            raise OutputError(
                f"cannot write {output}/tasks: it holds the input {path}; choose another folder"
            )


def holds_tested_motifs(output: PathLike) -> bool:
    return all(Path(output, name).exists() for name in folder.EVALUATION_FILES)


def deliver(
    results: Results, output: PathLike | None, command: str | None, extras: dict[str, bytes]
) -> dict[str, ResultTable]:
    """Write one task's results and the files `extras`, log a summary, and return the tables."""
    tables = folder.result_tables(results)
    if output is not None:
        others = folder.other_files(results, command, folder.MODEL_FILE in extras)
        _write(output, tables | others | extras)
    evaluation = results.evaluation
    for remark in matching_remarks(evaluation.matching, evaluation.dataset) if evaluation else ():
        log.info(remark)
    if not results.findings:
        untested = ["no filter raises the model's score"]
        reasons = reasons_for_no_motif(results, evaluation) if evaluation else untested
        log.warning(f"no motif was found: {'; '.join(reasons) or 'no candidate is significant'}")
    tested_against = [finding for finding in results.against if finding.evidence]
    for finding in results.findings[: results.options.max_motifs] + tested_against:
        log.info(summary_line(finding, results))
    if expected := answer(results):
        log.info(expected.text)
    for sentence in mutation_sentences(results.mutations, expected.text if expected else ""):
        log.info(sentence)
    for remark in results.taxon_remarks:
        log.warning(remark)
    if results.findings and not results.evaluation:
        log.info("these motifs are untested, and weak ones may be noise; --sequences tests them")
    if output is not None:
        log.info(f"wrote {Path(output, 'report.html') if results.evaluation else output}")
    return tables


def deliver_tasks(
    results: list[Results],
    output: PathLike | None,
    command: str | None,
    extras: dict[str, bytes],
    seed: int = 0,
) -> tuple[TaskResults, dict[str, ResultTable]]:
    """`deliver` for several tasks, which also gives their joint results."""
    together = TaskResults(results, seed)
    tables = together.tables()
    if output is not None:
        _write(output, tables | together.other_files(command) | extras)
    for task in results:
        first = summary_line(task.findings[0], task) if task.findings else "no motif"
        tested = task.evaluation
        remarks = matching_remarks(tested.matching, tested.dataset) if tested else []
        log.info(f"{task.model.tasks[0]}: {'; '.join([first, *remarks])}")
        for sentence in mutation_sentences(task.mutations)[:1]:
            log.info(f"{task.model.tasks[0]}: {sentence}")
    for remark in islice((hint for task in results for hint in task.taxon_remarks), 1):
        log.warning(remark)
    written = f"; wrote {output}" if output else ""
    log.info(f"{len(together.motifs):,} distinct motif(s){written}")
    return together, tables


def _write(output: PathLike, files: Mapping[str, Content]) -> None:
    command = "discover" if folder.MODEL_FILE in files else "logos"  # Only one trains a model.
    write_results(output, files, command, folder.LOOKALIKES)
    Path(output, "logos").mkdir(exist_ok=True)
