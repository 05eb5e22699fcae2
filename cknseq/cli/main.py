"""The `cknseq` command, and the one place where errors become messages and exit codes."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from cknseq import progress
from cknseq.cli import features, inference, motifs, samples, training, utilities, workflow
from cknseq.cli.options import DEBUG, reporting
from cknseq.cli.process import own_process
from cknseq.errors import CknseqError, OptionError
from cknseq.options import flag_of
from cknseq.version import __version__

BAD_DATA, BAD_USAGE, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141

_MAX_MESSAGE_LENGTH = 2000
_SETTING = re.compile(r"^[a-z_]+(?= must be| has no effect)")  # As Python spells an option.
_NO_MEMORY = re.compile(  # As torch, the loader of libraries and threading say it.
    "allocate|out of memory|bad_alloc|failed to map segment|can't start new thread"
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _messages_to_stderr(), progress.shown():
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except BrokenPipeError:  # The reader has what it wanted.
            ctx.exit(CLOSED_PIPE)
        except (Exception, KeyboardInterrupt) as error:
            if ctx.meta.get(DEBUG):
                raise
            message, status = _explain(error)
            _say(message)
            ctx.exit(status)


def _explain(error: BaseException) -> tuple[str, int]:
    # Inside an import, either of these two arrives wrapped in another error.
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, KeyboardInterrupt):
            return "Interrupted.", INTERRUPTED
        is_foreign = not isinstance(cause, CknseqError)  # Ours may quote a user's text.
        if isinstance(cause, MemoryError) or (is_foreign and _NO_MEMORY.search(str(cause))):
            return "Error: out of memory; allow more, or try fewer sequences or filters", BAD_DATA
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, OptionError):
        return f"Error: {_with_flag(str(error))}", BAD_USAGE
    if isinstance(error, CknseqError | OSError):
        return f"Error: {error}", BAD_DATA
    summary = f"{type(error).__name__}: {error}".splitlines()[0]
    return f"Error: a fault in cknseq ({summary}); --debug shows where", BAD_DATA


def _with_flag(message: str) -> str:
    return _SETTING.sub(lambda name: flag_of(name[0]), message)


def _say(message: str) -> None:
    """Print to stderr. No name from a file may steer the terminal, nor a failure end the work."""
    if len(message) > _MAX_MESSAGE_LENGTH:
        message = f"{message[: _MAX_MESSAGE_LENGTH // 2]} … {message[-_MAX_MESSAGE_LENGTH // 2 :]}"
    try:
        with progress.bars_hidden():
            click.echo(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], message), err=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        _say(prefix + _with_flag(record.getMessage()))


@contextmanager
def _messages_to_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("cknseq"), _Messages()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cknseq")
@reporting
def cli() -> None:
    """Find the DNA motifs that a protein binds, with convolutional kernel networks.

    \b
    Example:
      cknseq discover peaks.fa -o out
    """


for _command in (
    *(training.discover, samples.activity, motifs.enrich, motifs.sites),
    *(training.train, motifs.logos, inference.predict, inference.evaluate),
    *(inference.scan, inference.variants, inference.explain, inference.kmers, features.embed),
    *(features.kernel, motifs.compare, utilities.shuffle, workflow.sheet, workflow.batch),
    *(utilities.index, utilities.info, utilities.example, workflow.job),
):
    cli.add_command(reporting(_command))


def main() -> None:
    with own_process():
        cli(prog_name="cknseq")
