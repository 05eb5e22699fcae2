"""How far long work has come. Bars are drawn only within `shown`, which the command line enters."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

_DELAY = 1.0  # In seconds. Quicker work needs no bar.
_is_shown = ContextVar("is_shown", default=False)


@contextmanager
def shown() -> Iterator[None]:
    """Where standard error is a terminal, and messages are wanted."""
    token = _is_shown.set(sys.stderr is not None and sys.stderr.isatty())
    try:
        yield
    finally:
        _is_shown.reset(token)


@contextmanager
def progress(title: str, total: float | None, unit: str) -> Iterator[Callable[[float], object]]:
    """Gives a function that takes each further amount of work that is done."""
    if not (_is_shown.get() and logging.getLogger("cknseq").isEnabledFor(logging.INFO)):
        yield lambda _: None
        return
    from tqdm import tqdm

    style = {"unit": unit, "unit_scale": (total or 1000) >= 1000, "leave": False, "delay": _DELAY}
    with tqdm(desc=title, total=total, **style) as bar:  # type: ignore[call-overload]
        yield bar.update


def tracked(items: Iterable[Item], title: str, total: int, unit: str) -> Iterator[Item]:
    with progress(title, total, unit) as advance:
        for item in items:
            yield item
            advance(1)


def bars_hidden() -> AbstractContextManager[None]:
    """While something else is written to the terminal."""
    if not _is_shown.get():
        return nullcontext()
    from tqdm import tqdm

    return tqdm.external_write_mode(sys.stderr)
