"""Tables of differential tests: which rows went up, went down, or did not change."""

import logging
import re

import numpy as np

from cknseq.errors import DataError
from cknseq.formats.clusters import cluster_rows
from cknseq.formats.columns import checked_columns
from cknseq.formats.layouts import CHANGE_TITLES, CLUSTER_TITLES, PLACEHOLDER, Choices
from cknseq.formats.table import Table
from cknseq.formats.values import checked_numbers
from cknseq.sequences import Indices, Mask

log = logging.getLogger(__name__)

UNCHANGED = 0.5  # In log₂. A larger change that is not significant is no evidence of none.
_NO_NUMBER = f"{PLACEHOLDER}|[-+]?(?i:inf)"


def for_other_columns(choices: Choices) -> Choices:
    """The choices without the roles that `split_rows` reads. A split gives the labels."""
    others = choices.without(CLUSTER_TITLES | (CHANGE_TITLES if choices.split else {}))
    return others._replace(reads_labels=choices.reads_labels and not choices.split)


def split_rows(table: Table, choices: Choices) -> tuple[Indices, Mask | None] | None:
    """The rows that `--cluster` and `--contrast` take, and which of them are positives.

    Without a contrast there are no labels, and without either option the result is `None`.
    """
    in_cluster = cluster_rows(table, choices)
    if in_cluster is None:
        return _contrasted(table, choices)
    rows = np.flatnonzero(in_cluster)
    sides = _contrasted(table.select(in_cluster), choices)
    return (rows, None) if sides is None else (rows[sides[0]], sides[1])


def _contrasted(table: Table, choices: Choices) -> tuple[Indices, Mask] | None:
    """The rows of both sides, the most significant first, and which of them are positives."""
    roles = checked_columns(table, CHANGE_TITLES, choices.only(CHANGE_TITLES))
    if (split := choices.split) is None:
        may_split = choices.reads_labels and not (choices.values or choices.are_negatives)
        if len(roles) == len(CHANGE_TITLES) and may_split:
            log.warning(
                f"{table.source}: {table.name(roles['change'])} is not used; to split the rows by "
                "it, add --contrast up:unchanged or the like"
            )
        return None
    if lacking := [role for role in CHANGE_TITLES if role not in roles]:
        meaning = {"change": "log2 fold changes", "fdr": "adjusted p-values"}[lacking[0]]
        raise DataError(
            f"{table.source} has no column of {meaning} that cknseq knows; add --column "
            f"{lacking[0]}=TITLE"
        )
    changes, fdrs = (checked_numbers(table, roles[role], _NO_NUMBER) for role in CHANGE_TITLES)
    if (is_odd := (fdrs < 0) | (fdrs > 1)).any():
        raise table.error(int(is_odd.argmax()), f"{table.name(roles['fdr'])} is no p-value here")
    _check_logarithms(table, roles["change"], changes, "change" in choices.roles)
    if table.keys[roles["change"]] == "avglogfc":  # Seurat's, before version 4.
        log.info(f"{table.source}: {table.name(roles['change'])} is read as natural logarithms")
        changes = changes / np.log(2)
    is_changed = (fdrs <= split.fdr) & (np.abs(changes) >= split.min_change)
    sides = {
        "up": is_changed & (changes > 0),
        "down": is_changed & (changes < 0),
        "unchanged": (fdrs > split.fdr) & (np.abs(changes) < UNCHANGED),
    }
    counts = ", ".join(f"{rows.sum():,} {side}" for side, rows in sides.items())
    by = f"by {table.name(roles['change'])} and {table.name(roles['fdr'])} ≤ {split.fdr:g}"
    positives, negatives = (sides[side] for side in split.contrast.split(":"))
    if not (positives.any() and negatives.any()):
        raise DataError(f"{table.source} has {counts} {by}, so {split.contrast} lacks a side")
    neither = len(fdrs) - sum(rows.sum() for rows in sides.values())
    log.info(f"{table.source}: {counts} and {neither:,} undecided, {by}; taking {split.contrast}")
    rows = np.flatnonzero(positives | negatives)
    rows = rows[np.argsort(fdrs[rows], kind="stable")]
    return rows, positives[rows]


def _check_logarithms(table: Table, column: int, changes: np.ndarray, is_chosen: bool) -> None:
    """Refuse what may be plain ratios, of which those below 1 would count as up."""
    if (changes < 0).any() or re.search("(?i)log|l2?fc", table.title(column)):
        return
    problem = (
        f"{table.source}: {table.name(column)} has no negative value, so it may be no logarithm; "
        "if it holds plain fold changes, replace them by their log2"
    )
    if not is_chosen:
        raise DataError(f"{problem}, and otherwise add --column change={table.title(column)}")
    log.warning(problem)
