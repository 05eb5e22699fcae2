"""Runs a job so that its failure becomes a status, and stops no other."""

import json
import logging
import multiprocessing
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from cknseq.errors import CknseqError, DataError, OptionError
from cknseq.files.writing import exclusive, write_text
from cknseq.workflow.layout import FAULTS_FILE, STATUS_FILE

log = logging.getLogger(__name__)

Status = dict[str, Any]

# A fork spares each job its imports. It is safe only on Linux.
_START_METHOD: Any = "fork" if sys.platform == "linux" else "spawn"


def run_isolated(work: Callable[[], Status], folder: Path, known: Status) -> None:
    """Run `work` in another process, and write its outcome and `known` as the folder's status.

    The status is written last and in one step, so it vouches for the rest of the folder. A fault
    that is not the input's also adds a line to a file whose growth makes the next run try again.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with exclusive(folder / ".lock"):  # A job can outlive the run that started it.
        (folder / STATUS_FILE).unlink(missing_ok=True)
        start = time.perf_counter()
        status = _status_of(work)
        if status.get("reason"):
            log.warning(status["reason"])
        if status.pop("is_fault", False):
            with (folder / FAULTS_FILE).open("a", encoding="utf-8") as faults:
                faults.write(status["reason"] + "\n")
        status = known | status | {"seconds": round(time.perf_counter() - start, 1)}
        write_text(folder / STATUS_FILE, [json.dumps(status, indent=2), "\n"])


def _status_of(work: Callable[[], Status]) -> Status:
    context = multiprocessing.get_context(_START_METHOD)
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_work_and_send, args=(work, sender), daemon=True)
    child.start()
    sender.close()
    try:
        status = receiver.recv()
    except EOFError:
        child.join()
        reason = f"the job was killed (status {child.exitcode}), perhaps for its memory"
        status = _failure(reason, True)
    child.join()
    return status


def read_status(path: Path) -> Status:
    try:
        status: Status = json.loads(path.read_text("utf-8"))
    except (OSError, ValueError) as error:
        return _failure(f"{path} cannot be read ({error}); delete it, and run again", False)
    return status


def _work_and_send(work: Callable[[], Status], sender: Connection) -> None:
    try:
        status = {"status": "ok", "reason": None} | work()
    except CknseqError as error:
        status = _failure(str(error), not isinstance(error, DataError | OptionError))
    except MemoryError:
        status = _failure("the job ran out of memory", True)
    except Exception as error:
        log.exception("a fault in cknseq")
        status = _failure(f"a fault in cknseq ({type(error).__name__}: {error})", True)
    sender.send(status)


def _failure(reason: str, is_fault: bool) -> Status:
    return {"status": "failed", "reason": " ".join(reason.split()), "is_fault": is_fault}
