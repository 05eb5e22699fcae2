"""Writing the motifs that were found, and summing them up in messages."""

import logging
from pathlib import Path

from cknseq.analysis.results import Results
from cknseq.api.arguments import check_output_folder
from cknseq.errors import OutputError
from cknseq.files.reading import PathLike
from cknseq.files.writing import paths_among, write_folder
from cknseq.report import folder
from cknseq.report.tables import summary_line
from cknseq.report.tasks import TaskResults

log = logging.getLogger(__name__)

_FEW_HELD_OUT = 20


def check_task_outputs(output: PathLike | None, *inputs: object) -> None:
    check_output_folder(output, [folder.USAGE_FILE], *inputs)
    for path in paths_among(inputs) if output is not None else ():
        if Path(path).resolve().is_relative_to(Path(output or "", "tasks").resolve()):
            raise OutputError(
                f"cannot write {output}/tasks: it holds the input {path}; choose another folder"
            )


def holds_tested_motifs(output: PathLike) -> bool:
    return all(Path(output, name).exists() for name in folder.TRIAL_FILES)


def deliver(
    results: Results, output: PathLike | None, command: str | None, extras: dict[str, bytes]
) -> None:
    if output is not None:
        write_folder(
            output,
            folder.render_files(results, command) | extras,
            folder.stale_files(output, has_tasks=False),
        )
        Path(output, "logos").mkdir(exist_ok=True)
    if not results.findings:
        reason = "passed the held-out test" if results.trial else "raises the model's score"
        log.warning(f"no motif was found: no candidate {reason}")
    if results.trial and (held := results.trial.ranking.summary()["positives"]) < _FEW_HELD_OUT:
        log.warning(
            f"{held} held-out positives give the test little power, so real motifs may be "
            "missed; more sequences or a larger --holdout would help"
        )
    for finding in results.findings[: results.options.max_motifs]:
        log.info(summary_line(finding))
    if results.findings and not results.trial:
        log.info("these motifs are untested, and weak ones may be noise; --sequences tests them")
    if output is not None:
        log.info(f"wrote {Path(output, 'report.html') if results.trial else output}")


def deliver_tasks(
    results: list[Results], output: PathLike | None, command: str | None, extras: dict[str, bytes]
) -> TaskResults:
    together = TaskResults(results)
    if output is not None:
        write_folder(
            output, together.files(command) | extras, folder.stale_files(output, has_tasks=True)
        )
        Path(output, "logos").mkdir(exist_ok=True)
    for one in results:
        first = summary_line(one.findings[0]) if one.findings else "no motif"
        log.info(f"{one.model.tasks[0]}: {first}")
    log.info(
        f"{len(together.motifs):,} distinct motif(s)" + (f"; wrote {output}" if output else "")
    )
    return together
